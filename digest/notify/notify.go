// Package notify sends each destination what is new to it: a digest to a chat
// service or a command, and every row to an OTLP endpoint.
//
// [Pass] is `tripwire notify`, and [Deliver] is its share for one destination.
// No error from here holds a URL, a header, or anything that a receiver said.
package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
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
	// deliver sends what is new to a reader, and reports whether there was anything.
	deliver(ctx context.Context, inbox digest.Inbox, reader digest.Reader) (sent bool, err error)
	// announce sends a message that stands for no row, and uses no mark.
	announce(ctx context.Context, inbox digest.Inbox, text string) error
}

func open(home settings.Home, to settings.Destination) (receiver, error) {
	switch {
	case to.OTLP != "":
		return openCollector(home, to)
	case to.URL != "":
		return openService(home, to.URL)
	default:
		return openCommand(home, to.Command)
	}
}

// Pass tries every destination once, all at the same time, and then pings the
// heartbeat if all is well. With no destination it prints the digest to out.
// It returns one error for each thing that failed.
func Pass(ctx context.Context, inbox digest.Inbox, out io.Writer) []error {
	notePass(inbox.Settings)
	var (
		mu       sync.Mutex
		failures []error
		sends    sync.WaitGroup
	)
	try := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			failures = append(failures, err)
		}
	}
	if len(inbox.Settings.Notify) == 0 {
		try(Print(ctx, inbox, out))
	}
	for _, to := range inbox.Settings.Notify {
		sends.Go(func() { try(Deliver(ctx, inbox, to)) })
	}
	sends.Wait()
	if len(failures) == 0 {
		try(Heartbeat(ctx, inbox))
	}
	return failures
}

// Print stands in for a destination when there is none, so that cron's own mail works.
func Print(ctx context.Context, inbox digest.Inbox, out io.Writer) error {
	return inbox.Deliver(ctx, digest.Cron, func(d *digest.Digest) (err error) {
		if d.News() {
			_, err = fmt.Fprintln(out, d.Text())
		}
		return err
	})
}

// Deliver sends one destination what is new to it, and moves its mark if it
// accepts. With nothing new it sends nothing, but still checks its settings.
func Deliver(ctx context.Context, inbox digest.Inbox, to settings.Destination) error {
	err := attempt(ctx, inbox.Settings, to, func(r receiver) (bool, error) {
		return r.deliver(ctx, inbox, digest.Destination(to.Name))
	})
	if err != nil {
		return fmt.Errorf("destination %s: %w", events.Name(to.Name), err)
	}
	return nil
}

// Announce sends one destination a message of the drill's. It moves no mark.
// The first line of text is its title, and the last is the head.
func Announce(ctx context.Context, inbox digest.Inbox, to settings.Destination, text string) error {
	return attempt(ctx, inbox.Settings, to, func(r receiver) (bool, error) {
		return true, r.announce(ctx, inbox, text)
	})
}

// attempt runs send, and keeps the outcome for `status`.
func attempt(ctx context.Context, s *settings.Settings, to settings.Destination, send func(receiver) (bool, error)) error {
	sent := false
	r, err := open(s.Home, to)
	if err == nil {
		sent, err = send(r)
	}
	// Being stopped, or finding another pass at work, says nothing of the destination.
	if err == nil || ctx.Err() == nil && !errors.Is(err, store.ErrBusy) {
		noteOutcome(s, to, sent, err)
	}
	return err
}
