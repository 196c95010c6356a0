package watch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/notify"
	"github.com/agent-tripwire/tripwire/digest/schedule"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	// The watcher looks this often while a session is at work, or if it gets no
	// file notifications. Otherwise it rests, since each waking has its cost.
	lookEvery, restingLookEvery = 500 * time.Millisecond, 2 * time.Second
	// settleTime lets changes that come together count as one.
	settleTime = 50 * time.Millisecond
	// sweepTimeout is how long a scheduled run waits for its sweep.
	sweepTimeout = 5 * time.Second
)

// run is the watcher's work under one version of the settings.
type run struct {
	*daemon
	settings *settings.Settings
	lock     store.Stamp

	seen       events.Stamp // The log's, at the last look.
	lookedFast time.Time

	destinations []*destination
	served       signal // A sender has delivered.
	tasks        sync.WaitGroup
}

// destination is a sender, and when it must next be woken for the summary.
type destination struct {
	*sender
	summaryAt atomic.Pointer[time.Time]
}

// work returns when ctx ends or the settings change.
func (r *run) work(ctx context.Context) error {
	timetable, err := schedule.Parse(r.settings.Schedule)
	if err != nil {
		return fmt.Errorf("schedule: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSending()

	r.served = newSignal()
	r.startSenders(ctx, sending)
	r.tasks.Go(func() { r.finishRuns(ctx) })
	r.tasks.Go(func() { timetable.Keep(ctx, schedule.Now, r.state.get().LastRun, func() { r.startRun(ctx) }) })
	r.Say(r.greeting())
	r.follow(ctx)

	stop()
	defer time.AfterFunc(stopTimeout, stopSending).Stop()
	r.tasks.Wait()
	return nil
}

func (r *run) lostLock() bool { return store.StampOf(lockPath(r.Home)) != r.lock }

func (r *run) greeting() string {
	to := "printing digests here, since no destination is configured"
	if count := len(r.settings.Notify); count > 0 {
		to = "for " + events.Plural(count, "destination")
	}
	return fmt.Sprintf("watching %s on the schedule %q, %s", r.settings.LogPath(), r.settings.Schedule, to)
}

// follow looks at the log, the settings and the clock, and wakes whoever has work.
func (r *run) follow(ctx context.Context) {
	var changed signal
	if !r.pollOnly {
		changed = fileChanges(ctx, r.settings, &r.tasks)
	}
	var nextSweep time.Time
	for ctx.Err() == nil && r.live.Current() == r.settings && !r.lostLock() {
		if !time.Now().Before(nextSweep) {
			nextSweep = time.Now().Add(sweepEvery)
			r.sweep.start.raise()
		}
		if notify.DrillWaits(r.Home) {
			r.drill.raise()
		}
		r.checkStalls()
		r.wakeForSummary()
		r.lookFast()
		r.lookAtLog()

		wait := restingLookEvery
		if changed == nil || r.atWork.Load() {
			wait = lookEvery
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		case <-changed:
			time.Sleep(settleTime)
			changed.clear()
		}
	}
}

// lookFast starts a fast look, and waits a moment for what that stores and finds.
func (r *run) lookFast() {
	if r.atWork.Load() && time.Since(r.lookedFast) < lookEvery/2 {
		return
	}
	r.lookedFast = time.Now()
	r.fastLook.done.clear()
	r.fastLook.start.raise()
	select {
	case <-r.fastLook.done:
	case <-time.After(settleTime):
	}
}

func (r *run) lookAtLog() {
	if stamp := events.Open(r.settings).Stamp(); stamp != r.seen {
		r.seen = stamp
		for _, to := range r.destinations {
			to.changed.raise()
		}
	}
}

func (r *run) wakeForSummary() {
	for _, to := range r.destinations {
		if at := to.summaryAt.Load(); at != nil && !schedule.Now().Before(*at) && to.summaryAt.CompareAndSwap(at, nil) {
			to.due.raise()
		}
	}
}

// startRun sweeps first, so that the messages have what the sweep finds. It saves
// what is due before it sends, so that a later watcher knows what is owed.
func (r *run) startRun(ctx context.Context) {
	r.sweep.done.clear()
	r.sweep.start.raise()
	select {
	case <-ctx.Done():
		return
	case <-r.sweep.done:
	case <-time.After(sweepTimeout):
	}
	due := events.Open(r.settings).Last(0).Seq
	r.state.update(func(state *State) {
		state.LastRun, state.Due = schedule.Now(), due
		for _, to := range r.destinations {
			to.asked.Add(1)
		}
	})
	for _, to := range r.destinations {
		to.due.raise()
	}
}

func (r *run) startSenders(ctx, sending context.Context) {
	inbox := func() digest.Inbox { return r.Inbox(r.settings) }
	add := func(reader digest.Reader, name string, policy digest.Policy, deliver func(*digest.Feed, digest.Occasion) error) *destination {
		feed := r.feed(r.settings, reader)
		to := &destination{sender: &sender{changed: newSignal(), due: newSignal(), onServed: r.served.raise}}
		to.collect = func() bool {
			alert, err := feed.Collect(sending, inbox())
			return alert || err != nil // A delivery will name the error, and retry.
		}
		to.deliver = func(occasion digest.Occasion) error {
			err := deliver(feed, occasion)
			if r.journal.note(string(reader), err) {
				r.Say(name + " works again")
			}
			feed.Prepare(inbox())
			if at := feed.NextSummary(policy); at.After(schedule.Now()) {
				to.summaryAt.Store(&at)
			}
			return err
		}
		if inbox().Reached(reader) < r.state.get().Due {
			to.served.Store(-1) // The run before this watcher's first.
		}
		to.due.raise()
		r.destinations = append(r.destinations, to)
		return to
	}
	if len(r.settings.Notify) == 0 {
		add(r.Printer, "the output", digest.Policy{}, func(feed *digest.Feed, occasion digest.Occasion) error {
			return notify.Print(sending, inbox(), feed, occasion, r.Out)
		})
	}
	for _, entry := range r.settings.Notify {
		name, policy := "destination "+events.Name(entry.Name), digest.PolicyOf(r.settings, entry)
		to := add(digest.Destination(entry.Name), name, policy, func(feed *digest.Feed, occasion digest.Occasion) error {
			return notify.Deliver(sending, inbox(), entry, feed, occasion)
		})
		if entry.OTLP != "" {
			to.collect = nil
		}
	}
	for _, to := range r.destinations {
		r.tasks.Go(func() { to.run(ctx) })
	}
}

// finishRuns acts on each scheduled run that every sender has served: nothing is
// owed any more, and the heartbeat goes.
func (r *run) finishRuns(ctx context.Context) {
	for finished := int64(0); r.served.wait(ctx); {
		latest, all := r.allServed()
		if all && r.state.get().Due > 0 {
			r.state.update(func(state *State) {
				if _, still := r.allServed(); still {
					state.Due = 0
				}
			})
		}
		if all && latest > finished {
			finished = latest
			r.beat(ctx)
		}
	}
}

func (r *run) allServed() (latest int64, all bool) {
	for _, to := range r.destinations {
		if latest = to.asked.Load(); to.served.Load() < latest {
			return 0, false
		}
	}
	return latest, true
}

// beat does not rely on the warnings alone, since the disk may have had no room for them.
func (r *run) beat(ctx context.Context) {
	if r.settings.HeartbeatURL == "" {
		return
	}
	_, err := r.Home.Load()
	switch {
	case err != nil:
		err = fmt.Errorf("no heartbeat: %w", err)
	case r.sweep.stalled() || r.fastLook.stalled():
		err = errors.New("no heartbeat: the hosts' transcripts are not being read")
	default:
		err = notify.Heartbeat(ctx, r.Inbox(r.settings))
	}
	if ctx.Err() == nil {
		r.journal.note("heartbeat", err)
	}
}
