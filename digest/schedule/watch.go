// Package schedule is the loop behind `tripwire watch`: a pass on the schedule,
// a pass at once when there is a burst, and the heartbeat.
//
// An alert is the digest sent early, with its bursts on top. So it has the
// digest's guarantee: it is owed until the destination's mark has moved.
package schedule

import (
	"context"
	"io"
	"sync"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/notify"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Watcher is the daemon of one folder.
type Watcher struct {
	Home settings.Home
	// Inbox returns the inbox under one version of the settings, with the drill as it stands.
	Inbox func(*settings.Settings) digest.Inbox
	// Sweep records the refusals in the hosts' transcripts after which no hook fired.
	Sweep func(context.Context) error
	// Glance is a Sweep of only the hosts that are at work. It is called twice a second.
	Glance func(context.Context, *settings.Settings)
	// Out gets the digests while there is no destination.
	Out io.Writer
	// Say gets what the watcher is doing, and each fault that it lives through.
	// It must be safe for concurrent use.
	Say func(string)
}

// Run watches until ctx ends. It fails on a mistake in the settings at the
// start, or if the folder has another watcher.
func (w Watcher) Run(ctx context.Context) error {
	if _, err := w.Home.Load(); err != nil {
		return err
	}
	release, err := claim(ctx, w.Home)
	if err != nil {
		return err
	}
	defer func() { release() }()

	memory, faults := recall(w.Home), &faults{say: w.Say, last: map[string]string{}}
	faults.note("state", memory.save())
	live := w.Home.Live(func(err error) { w.Say(err.Error()) })
	var drills sync.WaitGroup
	defer drills.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	drills.Go(func() { notify.AnswerDrills(ctx, func() digest.Inbox { return w.Inbox(live.Current()) }) })
	for ctx.Err() == nil {
		s := &shift{Watcher: w, settings: live.Current(), live: live, memory: memory, faults: faults, lock: store.StampOf(lockPath(w.Home))}
		if err := s.work(ctx); err != nil {
			return err
		}
		// A lock on a file that was deleted keeps no second watcher out.
		if s.lostLock() && ctx.Err() == nil {
			release()
			again, err := claim(ctx, w.Home)
			if err != nil {
				return err
			}
			release = again
			faults.note("state", memory.save())
		}
	}
	memory.with(func(s *State) { s.Stopped = wallClock() })
	faults.note("state", memory.save())
	return nil
}

// faults says each fault once, however long it lasts.
type faults struct {
	say func(string)

	mu   sync.Mutex
	last map[string]string
}

// note takes each outcome of a task, and reports whether it ended a fault.
func (f *faults) note(task string, err error) (mended bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	last, failing := f.last[task]
	if err == nil {
		delete(f.last, task)
		return failing
	}
	if f.last[task] = err.Error(); last != err.Error() {
		f.say(err.Error())
	}
	return false
}
