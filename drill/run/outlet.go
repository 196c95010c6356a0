package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/notify"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

const (
	// deliveryTimeout bounds the last delivery with its retries, and stopTimeout the same after a signal.
	deliveryTimeout, stopTimeout = 20 * time.Second, 3 * time.Second
	// lastTries is how often the last delivery is tried. An alert is tried until the run ends.
	lastTries                  = 3
	firstBackoff, longestPause = time.Second, time.Minute
)

// outlet serves one destination the run's rows, and no others.
type outlet struct {
	to    settings.Destination
	inbox digest.Inbox
	from  events.Position
	// marked means that `watch` and `notify` serve it too, from a mark.
	marked bool

	// turn is held for a delivery, and guards all below.
	turn   chan struct{}
	feed   *digest.Feed
	keep   func(*events.Row) bool
	told   map[string]bool
	behind bool // Whether its mark has taken a row of the run's, which may be waiting there.

	// endAlert stops the retries of the last alert. Only the run's loop uses it.
	endAlert chan struct{}
}

func (l *ledger) newOutlet(to settings.Destination, marked bool) *outlet {
	o := &outlet{to: to, inbox: l.inbox, from: l.from, marked: marked, turn: make(chan struct{}, 1), told: map[string]bool{}, endAlert: make(chan struct{})}
	o.feed = digest.NewFeedFrom(l.inbox, l.from, func(row *events.Row) bool { return o.keep(row) })
	return o
}

func (o *outlet) supersedeAlert() <-chan struct{} {
	close(o.endAlert)
	o.endAlert = make(chan struct{})
	return o.endAlert
}

// alert sends all that is known so far, in the background, if an urgent row has come.
func (l *ledger) alert() {
	if l == nil || !l.urgent {
		return
	}
	l.urgent = false
	rows := l.share()
	for _, o := range l.outlets {
		superseded := o.supersedeAlert()
		go func() {
			_ = retry(superseded, func(int) bool { return true }, func() error { return o.deliver(context.Background(), rows, nil) }) // The last delivery says what fails.
		}()
	}
}

// deliverAll sends each destination what it has not had, and returns what failed.
func (l *ledger) deliverAll(stopping <-chan struct{}, warnings []events.Warning) []error {
	if l == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), deliveryTimeout)
	defer cancel()
	go func() {
		select {
		case <-stopping:
			time.AfterFunc(stopTimeout, cancel)
		case <-ctx.Done():
		}
	}()
	rows, failures := l.share(), make([]error, len(l.outlets))
	var sends sync.WaitGroup
	for i, o := range l.outlets {
		o.supersedeAlert()
		sends.Go(func() {
			failures[i] = retry(ctx.Done(), func(tries int) bool { return tries < lastTries }, func() error { return o.deliver(ctx, rows, warnings) })
		})
	}
	sent := make(chan struct{})
	go func() { sends.Wait(); close(sent) }()
	select {
	case <-sent:
	case <-ctx.Done():
		if !within(tempTimeout, func() { <-sent }) {
			return []error{errors.New("the destinations may not have been told, since the disk did not answer")}
		}
	}
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

// retry backs off between tries, and keeps to what the receiver has said of trying again.
func retry(done <-chan struct{}, again func(tries int) bool, try func() error) error {
	for tries, pause := 1, firstBackoff; ; tries, pause = tries+1, min(2*pause, longestPause) {
		err := try()
		status, answered := errors.AsType[*notify.StatusError](err)
		if err == nil || !again(tries) || answered && (status.Final || status.RetryAfter > deliveryTimeout) {
			return err
		}
		if answered {
			pause = max(pause, status.RetryAfter)
		}
		select {
		case <-time.After(pause):
		case <-done:
			return err
		}
	}
}

func (o *outlet) deliver(ctx context.Context, rows share, warnings []events.Warning) error {
	select {
	case o.turn <- struct{}{}:
		defer func() { <-o.turn }()
	case <-ctx.Done():
		return fmt.Errorf("destination %s: it has not answered", events.Name(o.to.Name))
	}
	send := func(taken func(*events.Row) bool) (rowIDs, warningIDs []string, err error) {
		o.keep = func(row *events.Row) bool {
			if !rows.has(row) || o.told[row.ID] {
				return false
			}
			if taken(row) {
				o.behind = true
				return false
			}
			rowIDs = append(rowIDs, strings.Clone(row.ID))
			return true
		}
		o.feed.Rewind(o.inbox, o.from, warnings)
		if err := notify.Deliver(ctx, o.inbox, o.to, o.feed, digest.LastChance); err != nil {
			return nil, nil, err
		}
		for _, id := range rowIDs {
			o.told[id] = true
		}
		for _, warning := range warnings {
			warningIDs = append(warningIDs, warning.ID)
		}
		return rowIDs, warningIDs, nil
	}
	if !o.marked {
		_, _, err := send(func(*events.Row) bool { return false })
		return err
	}
	reader := digest.Destination(o.to.Name)
	err := o.inbox.OutOfTurn(ctx, reader, send)
	if err == nil && o.behind {
		// The watcher may not outlive this run, so what it holds for the schedule goes now. That is the machine's news, and not the job's.
		machines := o.inbox
		machines.Job = digest.Job{}
		err = notify.Deliver(ctx, machines, o.to, digest.NewFeed(reader), digest.OnSchedule)
	}
	if _, unsaved := errors.AsType[*digest.UnsavedError](err); unsaved {
		return nil // The message has gone, and the log has a warning of it.
	}
	return err
}
