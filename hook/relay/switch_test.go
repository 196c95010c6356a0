package relay

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
)

func TestCallsDoNotWaitForADiskThatIsUnwell(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delay atomic.Int64
		var on atomic.Bool
		s := newDrillSwitch(func() hook.Drill {
			time.Sleep(time.Duration(delay.Load()))
			return hook.Drill{Tools: map[bool][]string{true: {"a"}}[on.Load()]}
		}, func() homeVersion { return homeVersion{} })
		for i, step := range []struct {
			pause, diskDelay time.Duration
			on, wantOn       bool
			wantWait         time.Duration
		}{
			{time.Second, 0, true, true, 0},
			{time.Second, time.Hour, true, false, readingTimeout}, // It hangs. In doubt the drill is off.
			{time.Second, time.Hour, false, false, 0},
			{time.Hour, 200 * time.Millisecond, false, false, 0}, // It is slow.
			{time.Second, 200 * time.Millisecond, false, false, 0},
			{time.Second, 0, false, false, 0}, // It is well again.
			{time.Second, 0, true, true, 0},
		} {
			time.Sleep(step.pause)
			delay.Store(int64(step.diskDelay))
			on.Store(step.on)
			start := time.Now()
			if got := s.state().On(); got != step.wantOn || time.Since(start) != step.wantWait {
				t.Errorf("step %d: on is %v after %v", i, got, time.Since(start))
			}
		}
	})
}

func TestTheSwitchIsReadAgainOnlyAfterAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		readings, current := 0, homeVersion{known: true}
		s := newDrillSwitch(func() hook.Drill { readings++; return hook.Drill{} }, func() homeVersion { return current })
		for _, step := range []struct {
			inode        uint64
			wantReadings int
		}{{0, 1}, {0, 1}, {1, 2}, {1, 2}} {
			time.Sleep(time.Second)
			current.folder.inode = step.inode
			if s.state(); readings != step.wantReadings {
				t.Errorf("%+v: %d readings", step, readings)
			}
		}
	})
}
