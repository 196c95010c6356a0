package watch

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-tripwire/tripwire/digest/schedule"
	"github.com/agent-tripwire/tripwire/hook/events"
)

const (
	sweepEvery  = 30 * time.Second
	verifyEvery = 24 * time.Hour
	// stallTimeout is how long a scan may go without progress before it counts as hung.
	stallTimeout = 10 * time.Second
)

// The keys of the warnings of a scan that hangs.
const sweepWarning, fastLookWarning = "watch sweep", "watch fast look"

// chore is work that may take long or hang, done out of the way of the alerts.
type chore struct {
	start, done signal
	// progress is when it last showed life, and nil while it rests.
	progress atomic.Pointer[time.Time]
	warned   bool // Whether checkStalls has warned that it hangs.
}

func (c *chore) stalled() bool {
	last := c.progress.Load()
	return last != nil && time.Since(*last) > stallTimeout
}

func (d *daemon) startChores(ctx context.Context, tasks *sync.WaitGroup) {
	begin := func(name string, work func(context.Context, func()) error) *chore {
		c := &chore{start: newSignal(), done: newSignal()}
		alive := func() { c.progress.Store(new(time.Now())) }
		tasks.Go(func() {
			for c.start.wait(ctx) {
				alive()
				err := work(ctx, alive)
				c.progress.Store(nil)
				if ctx.Err() == nil {
					d.journal.note(name, err)
				}
				c.done.raise()
			}
		})
		return c
	}
	retract(d.log())
	d.verify = begin("verify", d.verifyIfDue)
	d.fastLook = begin("fast look", func(ctx context.Context, _ func()) error {
		d.atWork.Store(d.ScanActive(ctx))
		return nil
	})
	d.sweep = begin("sweep", func(ctx context.Context, progress func()) error {
		defer d.verify.start.raise()
		defer freeMemory()
		return d.ScanAll(ctx, progress)
	})
}

// freeMemory gives back what a backlog took, which an idle watcher need not keep.
func freeMemory() {
	const plenty = 16 << 20
	var heap runtime.MemStats // Package runtime/metrics would be initialised in every hook.
	runtime.ReadMemStats(&heap)
	if heap.HeapSys-heap.HeapReleased > plenty {
		debug.FreeOSMemory()
	}
}

// verifyIfDue has nothing to report: the log itself tells every reader what was found.
func (d *daemon) verifyIfDue(context.Context, func()) error {
	if schedule.Now().Sub(d.state.get().Verified).Abs() < verifyEvery {
		return nil
	}
	if _, err := events.Open(d.live.Current()).Verify(); err != nil {
		return fmt.Errorf("cannot verify the log: %w", err)
	}
	d.state.update(func(s *State) { s.Verified = schedule.Now() })
	return nil
}

// checkStalls warns of a scan that has stopped making progress, until it goes on.
func (d *daemon) checkStalls() {
	d.checkStall(d.sweep, sweepWarning, "sweep of the hosts' transcripts")
	d.checkStall(d.fastLook, fastLookWarning, "look at the sessions that are at work")
}

func (d *daemon) checkStall(c *chore, key, name string) {
	stalled := c.stalled()
	if stalled == c.warned {
		return
	}
	c.warned = stalled
	if !stalled {
		d.log().Withdraw(key)
		d.Say("the " + name + " goes on again")
		return
	}
	warning := events.Warning{
		Key: key, Lasting: true,
		What: "the watcher's " + name + " hangs, so refusals may go unseen",
		Fix:  "look for a dead network mount under a host's folder, then restart the watcher",
	}
	d.Say(warning.String())
	d.journal.note("warning", d.log().Warn(warning))
}
