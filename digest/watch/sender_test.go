package watch

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/notify"
)

func TestRetries(t *testing.T) {
	down := errors.New("down")
	for name, test := range map[string]struct {
		err         error
		wake        func(*sender) // Called every 10 s.
		least, most int           // Tries in the first hour.
	}{
		"success is not repeated":            {nil, func(*sender) {}, 1, 1},
		"nor is one with an unsaved mark":    {&digest.UnsavedError{Cause: down}, func(*sender) {}, 1, 1},
		"failure backs off":                  {down, func(*sender) {}, 19, 25},
		"the schedule keeps to the back-off": {down, func(s *sender) { s.due.raise() }, 19, 25},
		"an alert tries at once":             {down, func(s *sender) { s.changed.raise() }, 360, 380},
		"Retry-After holds even an alert":    {&notify.StatusError{RetryAfter: 25 * time.Minute}, func(s *sender) { s.changed.raise() }, 3, 3},
		"a final answer waits":               {&notify.StatusError{Final: true}, func(*sender) {}, 12, 13},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				tries := 0
				s := &sender{
					changed: newSignal(), due: newSignal(), onServed: func() {},
					collect: func() bool { return true },
					deliver: func(digest.Occasion) error { tries++; return test.err },
				}
				s.due.raise()
				go func() {
					for time.Sleep(10 * time.Second); ctx.Err() == nil; time.Sleep(10 * time.Second) {
						test.wake(s)
					}
				}()
				s.run(ctx)
				time.Sleep(time.Minute) // Until the waking has ended.
				if tries < test.least || tries > test.most {
					t.Errorf("%d tries, want %d to %d", tries, test.least, test.most)
				}
			})
		})
	}
}
