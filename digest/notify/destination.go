package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// sendDeadline bounds one message, one batch or one run of a command.
const sendDeadline = 15 * time.Second

// receiver is a destination with its secrets looked up.
type receiver interface {
	// deliver sends what is due, and reports whether there was anything.
	deliver(ctx context.Context, inbox digest.Inbox, feed *digest.Feed, policy digest.Policy, occasion digest.Occasion) (sent bool, err error)
	// announce sends a message that stands for no row, and uses no mark.
	announce(ctx context.Context, inbox digest.Inbox, m Message) error
	// catchUp sends single recipients what they have missed.
	catchUp(ctx context.Context) error
}

func open(inbox digest.Inbox, to settings.Destination) (r receiver, err error) {
	s := inbox.Settings
	m := messenger{ownWords: []string{inbox.Program, events.Name(s.MachineName()), inbox.Job.URL}, outboxPath: outboxPath(s, to)}
	switch {
	case to.OTLP != "":
		return openCollector(s.Home, to)
	case to.URL != "":
		m.transport, err = openURL(s.Home, to.URL)
		m.recipients = slices.Compact(slices.Sorted(slices.Values(m.recipients)))
	default:
		m.transport, err = openCommand(s.Home, to.Command)
	}
	return m, err
}

// Announce sends one destination a message of the drill's. It moves no mark.
func Announce(ctx context.Context, inbox digest.Inbox, to settings.Destination, m Message) error {
	return attempt(ctx, inbox, to, func(r receiver) (bool, error) {
		return true, r.announce(ctx, inbox, m)
	})
}

// attempt runs send, unless the destination has asked for a pause, and keeps the outcome for `status`.
func attempt(ctx context.Context, inbox digest.Inbox, to settings.Destination, send func(receiver) (bool, error)) error {
	if err := paused(inbox.Settings, to); err != nil {
		return err
	}
	sent := false
	r, err := open(inbox, to)
	if err == nil {
		sent, err = send(r)
	}
	if err == nil && !sent {
		err = r.catchUp(ctx)
	}
	// Being stopped, or finding another pass at work, says nothing of the destination.
	if err == nil || ctx.Err() == nil && !errors.Is(err, store.ErrBusy) {
		noteOutcome(inbox.Settings, to, sent, err)
	}
	if missed := missedBy(inbox.Settings, to); err == nil && sent && len(missed) > 0 {
		return errors.New(strings.Join(missed, "; "))
	}
	return err
}

// paused returns the answer with which a destination asked to be left alone, while
// that lasts. An edit of the config ends it, since the URL may be another by now.
func paused(s *settings.Settings, to settings.Destination) error {
	state := loadState(s, to)
	wait := time.Until(state.RetryAt)
	if wait <= 0 || wait > maxRetryAfter || store.StampOf(s.Home.ConfigPath()).Modified().After(state.LastFailure) {
		return nil
	}
	return fmt.Errorf("%w, and asked for a pause until %s", &StatusError{Code: state.RetryCode, RetryAfter: wait}, state.RetryAt.Local().Format(time.TimeOnly))
}
