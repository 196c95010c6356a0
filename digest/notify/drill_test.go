package notify

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/settings"
)

func TestADrillThatNobodyTakesIsWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home, start := settings.Home(t.TempDir()), time.Now()
		err := AnnounceByWatcher(t.Context(), home, settings.Destination{Name: "phone"}, Message{})
		left, _ := os.ReadDir(drillsPath(home))
		if !errors.Is(err, ErrNoAnswer) || time.Since(start) != drillTakeTimeout || len(left) > 0 {
			t.Errorf("got %v after %s, and %v is left", err, time.Since(start), left)
		}
	})
}

func TestTheWatchersFailureReachesTheDrill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inbox := newInbox(t, settings.Destination{Name: "phone", URL: "env:TRIPWIRE_TEST_UNSET"})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		look := make(chan struct{}, 1)
		go AnswerDrills(ctx, func() digest.Inbox { return inbox }, look)
		go func() {
			for tick := time.Tick(time.Second); ; {
				select {
				case <-ctx.Done():
					return
				case <-tick:
				}
				if len(look) == 0 && DrillWaits(inbox.Settings.Home) {
					look <- struct{}{}
				}
			}
		}()
		for name, want := range map[string]string{"phone": "is not set", "pager": "no such destination"} {
			err := AnnounceByWatcher(ctx, inbox.Settings.Home, settings.Destination{Name: name}, Message{})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}
