// Package notify sends each destination what is due to it: a message to a chat
// service or a command, and every row to an OTLP endpoint.
//
// [Pass] is `tripwire notify`, and [Deliver] is its share for one destination.
// No error from here holds a URL, a header, or anything that a receiver said.
package notify

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// Pass tries every destination once, all at the same time, and then pings the
// heartbeat if all is well. With no destination it prints printer's digest to out.
// It returns one error for each thing that failed.
func Pass(ctx context.Context, inbox digest.Inbox, printer digest.Reader, out io.Writer) []error {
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
		try(Print(ctx, inbox, digest.NewFeed(printer), digest.OnSchedule, out))
	}
	for _, to := range inbox.Settings.Notify {
		sends.Go(func() { try(Deliver(ctx, inbox, to, digest.NewFeed(digest.Destination(to.Name)), digest.OnSchedule)) })
	}
	sends.Wait()
	if len(failures) == 0 {
		try(Heartbeat(ctx, inbox))
	}
	return failures
}

// Print stands in for a destination when there is none, so that cron's own mail
// works. It holds no row back for a summary.
func Print(ctx context.Context, inbox digest.Inbox, feed *digest.Feed, occasion digest.Occasion, out io.Writer) error {
	return feed.Send(ctx, inbox, digest.Policy{}, occasion, func(d *digest.Digest) error {
		_, err := fmt.Fprintln(out, d.Text())
		return err
	})
}

// Deliver sends one destination what is due from its feed, which counts it as told
// if it is accepted. With nothing due it sends nothing, but still checks its settings.
// To an OTLP endpoint every row is due on every occasion.
func Deliver(ctx context.Context, inbox digest.Inbox, to settings.Destination, feed *digest.Feed, occasion digest.Occasion) error {
	err := attempt(ctx, inbox, to, func(r receiver) (bool, error) {
		return r.deliver(ctx, inbox, feed, digest.PolicyOf(inbox.Settings, to), occasion)
	})
	if err != nil {
		return fmt.Errorf("destination %s: %w", events.Name(to.Name), err)
	}
	return nil
}
