package notify

import (
	"context"
	"errors"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// sendDeadline bounds one message, one batch or one run of a command.
const sendDeadline = 15 * time.Second

// receiver is a destination with its secrets looked up.
type receiver interface {
	// deliver sends what is new to a reader, and reports whether there was anything.
	deliver(ctx context.Context, inbox digest.Inbox, reader digest.Reader) (sent bool, err error)
	// announce sends a message that stands for no row, and uses no mark.
	announce(ctx context.Context, inbox digest.Inbox, m Message) error
}

func open(inbox digest.Inbox, to settings.Destination) (receiver, error) {
	switch {
	case to.OTLP != "":
		return openCollector(inbox.Settings.Home, to)
	case to.URL != "":
		return openService(inbox, to.URL)
	default:
		return openCommand(inbox, to.Command)
	}
}

// Announce sends one destination a message of the drill's. It moves no mark.
func Announce(ctx context.Context, inbox digest.Inbox, to settings.Destination, m Message) error {
	return attempt(ctx, inbox, to, func(r receiver) (bool, error) {
		return true, r.announce(ctx, inbox, m)
	})
}

// attempt runs send, and keeps the outcome for `status`.
func attempt(ctx context.Context, inbox digest.Inbox, to settings.Destination, send func(receiver) (bool, error)) error {
	sent := false
	r, err := open(inbox, to)
	if err == nil {
		sent, err = send(r)
	}
	// Being stopped, or finding another pass at work, says nothing of the destination.
	if err == nil || ctx.Err() == nil && !errors.Is(err, store.ErrBusy) {
		noteOutcome(inbox.Settings, to, sent, err)
	}
	return err
}
