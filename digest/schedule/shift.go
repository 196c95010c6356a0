package schedule

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/notify"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	// lookEvery costs four stats. Unlike file notifications, that works on
	// every file system, and when the folder is replaced.
	lookEvery   = 250 * time.Millisecond
	glanceEvery = 500 * time.Millisecond
	sweepEvery  = 30 * time.Second
	verifyEvery = 24 * time.Hour
	// sweepPatience is how long a scheduled run waits for its sweep.
	sweepPatience = 5 * time.Second
	// stopPatience lets a send finish, so that it need not be repeated.
	stopPatience = 2 * time.Second
)

// shift is the watcher's work under one version of the settings.
type shift struct {
	Watcher
	settings *settings.Settings
	live     *settings.Live
	memory   *memory
	faults   *faults
	lock     store.Stamp

	couriers []*courier
	runs     atomic.Int64 // Scheduled runs so far.
	// The bells of a scheduled run, in the order in which they ring.
	sweepNow, swept, runNow, served bell
	sweptAt                         chan time.Time
	tasks                           sync.WaitGroup
}

// work returns when ctx ends or the settings change.
func (s *shift) work(ctx context.Context) error {
	timetable, err := Parse(s.settings.Schedule)
	if err != nil {
		return fmt.Errorf("schedule: %w", err)
	}
	s.sweepNow, s.swept, s.runNow, s.served, s.sweptAt = newBell(), newBell(), newBell(), newBell(), make(chan time.Time)
	ctx, stop := context.WithCancel(ctx)
	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSending()

	s.startCouriers(ctx, sending)
	s.tasks.Go(func() { s.doChores(ctx) })
	s.tasks.Go(func() { s.beat(ctx) })
	s.tasks.Go(func() {
		timetable.keep(ctx, wallClock, s.memory.snapshot().LastRun, func() { s.startRun(ctx) })
	})
	s.Say(s.greeting())
	s.follow(ctx)

	stop()
	defer time.AfterFunc(stopPatience, stopSending).Stop()
	s.tasks.Wait()
	return nil
}

func (s *shift) lostLock() bool { return store.StampOf(lockPath(s.Home)) != s.lock }

func (s *shift) greeting() string {
	to := "printing digests here, since no destination is configured"
	if count := len(s.settings.Notify); count > 0 {
		to = "for " + events.Plural(count, "destination")
	}
	return fmt.Sprintf("watching %s on the schedule %q, %s", s.settings.LogPath(), s.settings.Schedule, to)
}

// follow looks at the log and the settings, and sends the couriers out.
func (s *shift) follow(ctx context.Context) {
	lookout := newLookout(s.settings, s.memory)
	look := func() {
		alert, err := lookout.look()
		if s.faults.note("look", err); alert {
			s.dispatch(lookout.position.Seq, func(c *courier) { c.alert.ring() })
		}
	}
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for look(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if s.live.Current() != s.settings || s.lostLock() {
				return
			}
			look()
		case began := <-s.sweptAt:
			look()
			s.memory.with(func(state *State) { state.watchedUntil(began) })
		case <-s.runNow:
			look()
			s.memory.with(func(state *State) { state.LastRun = wallClock() })
			s.runs.Add(1)
			s.dispatch(lookout.position.Seq, func(c *courier) { c.routine.ring() })
		}
	}
}

// dispatch stores what is due along with the cool-downs, so that a later
// watcher either sees the burst again or knows that it is owed.
func (s *shift) dispatch(due uint64, ring func(*courier)) {
	s.memory.with(func(state *State) { state.Due = due })
	for _, c := range s.couriers {
		ring(c)
	}
	s.faults.note("state", s.memory.save())
}

// startRun sweeps first, so that the digest has what the sweep finds.
func (s *shift) startRun(ctx context.Context) {
	s.swept.clear()
	s.sweepNow.ring()
	select {
	case <-ctx.Done():
	case <-s.swept:
	case <-time.After(sweepPatience):
	}
	s.runNow.ring()
}

func (s *shift) startCouriers(ctx, sending context.Context) {
	start := func(reader digest.Reader, name string, deliver func(digest.Inbox) error) {
		c := newCourier()
		s.couriers = append(s.couriers, c)
		if s.Inbox(s.settings).Reached(reader) < s.memory.snapshot().Due {
			c.routine.ring()
		}
		s.tasks.Go(func() {
			c.run(ctx, func() error {
				run, err := s.runs.Load(), deliver(s.Inbox(s.settings))
				if s.faults.note(string(reader), err) {
					s.Say(name + " works again")
				}
				if err == nil {
					c.served.Store(run)
					s.served.ring()
				}
				return err
			})
		})
	}
	if len(s.settings.Notify) == 0 {
		start(digest.Cron, "the output", func(inbox digest.Inbox) error { return notify.Print(sending, inbox, s.Out) })
	}
	for _, to := range s.settings.Notify {
		start(digest.Destination(to.Name), "destination "+events.Name(to.Name), func(inbox digest.Inbox) error {
			return notify.Deliver(sending, inbox, to)
		})
	}
}

// beat pings the heartbeat once for each scheduled run that every courier has served.
func (s *shift) beat(ctx context.Context) {
	for beaten := int64(0); s.settings.HeartbeatURL != ""; {
		select {
		case <-ctx.Done():
			return
		case <-s.served:
		}
		served := int64(math.MaxInt64)
		for _, c := range s.couriers {
			served = min(served, c.served.Load())
		}
		if served == beaten {
			continue
		}
		beaten = served
		// With a broken config, the owner believes in settings that are not in force.
		if _, err := s.Home.Load(); err != nil {
			s.faults.note("heartbeat", fmt.Errorf("no heartbeat: %w", err))
		} else if err := notify.Heartbeat(ctx, s.Inbox(s.settings)); ctx.Err() == nil {
			s.faults.note("heartbeat", err)
		}
	}
}

// doChores does what may take long, out of the way of the alerts.
func (s *shift) doChores(ctx context.Context) {
	for ctx.Err() == nil {
		began := wallClock()
		if err := s.Sweep(ctx); ctx.Err() == nil {
			s.faults.note("sweep", err)
		}
		if ctx.Err() == nil && began.Sub(s.memory.snapshot().Verified).Abs() >= verifyEvery {
			s.verify()
		}
		select {
		case <-ctx.Done():
			return
		case s.sweptAt <- began:
			s.swept.ring()
		}
		s.awaitSweep(ctx)
	}
}

// awaitSweep glances at the hosts in the meantime, so that a burst in mid-turn is told at once.
func (s *shift) awaitSweep(ctx context.Context) {
	for due := time.After(sweepEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-s.sweepNow:
			return
		case <-due:
			debug.FreeOSMemory() // What a backlog took, an idle watcher need not keep.
			return
		case <-time.After(glanceEvery):
			s.Glance(ctx, s.settings)
		}
	}
}

// verify has nothing to report: the log itself tells every reader what was found.
func (s *shift) verify() {
	if _, err := events.Open(s.settings).Verify(); err != nil {
		s.faults.note("verify", fmt.Errorf("cannot verify the log: %w", err))
		return
	}
	s.memory.with(func(state *State) { state.Verified = wallClock() })
	s.faults.note("state", s.memory.save())
}
