package watch

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/notify"
)

// The wait before a retry doubles from the first to the longest.
const (
	firstBackoff   = time.Second
	longestBackoff = 5 * time.Minute
)

// sender serves one destination, so that a slow one delays no other.
type sender struct {
	// collect reads the new rows, and reports whether one calls for an alert. It
	// is nil for a destination that is sent each row as it comes.
	collect func() (alert bool)
	deliver func(digest.Occasion) error
	// onServed is called after each delivery that succeeds.
	onServed func()

	changed, due signal // The log has grown; a scheduled run or the summary has come.
	// asked counts the scheduled runs, and served is the last that was delivered.
	asked, served atomic.Int64
}

// run delivers whenever something may be due, and again until that succeeds.
func (s *sender) run(ctx context.Context) {
	for s.awaitWork(ctx) {
		for backoff := firstBackoff; ; backoff = min(2*backoff, longestBackoff) {
			err := s.deliverOnce()
			// With a mark that is only in memory the message has still gone, and must not go again.
			if _, unsaved := errors.AsType[*digest.UnsavedError](err); err == nil || unsaved {
				break
			}
			if !s.backOff(ctx, err, backoff) {
				return
			}
		}
	}
}

// awaitWork reports false if ctx has ended.
func (s *sender) awaitWork(ctx context.Context) bool {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-s.due:
			return true
		case <-s.changed:
			if s.collect == nil || s.collect() {
				return true
			}
		}
	}
	return false
}

func (s *sender) deliverOnce() error {
	s.due.clear()
	run, occasion := s.asked.Load(), digest.AnyTime
	if run > s.served.Load() {
		occasion = digest.OnSchedule
	}
	err := s.deliver(occasion)
	if err == nil {
		s.served.Store(run)
		s.onServed()
	}
	return err
}

// backOff waits for the next try, and reports false if ctx has ended. An alert
// cuts our own back-off short, but not a wait that the receiver asked for.
func (s *sender) backOff(ctx context.Context, err error, backoff time.Duration) bool {
	changed, due := s.changed, signal(nil)
	wait := backoff - rand.N(backoff/4) // The jitter keeps a fleet from coming back all at once.
	status, answered := errors.AsType[*notify.StatusError](err)
	switch {
	case answered && status.RetryAfter > 0:
		changed, wait = nil, max(status.RetryAfter, firstBackoff)
	case answered && status.Final:
		due, wait = s.due, longestBackoff // No retry, but the rows go with a later run.
	}
	for timeUp := time.After(wait); ; {
		select {
		case <-ctx.Done():
			return false
		case <-timeUp:
			return true
		case <-due:
			return true
		case <-changed:
			if s.collect != nil && s.collect() {
				return true
			}
		}
	}
}
