// Package watch is the loop behind `tripwire watch`: alerts at once, notices on
// the schedule, the summary, the sweeps of the hosts' transcripts, and the heartbeat.
//
// Start with [Watcher.Run]. What is due is decided by package digest, and is owed
// until the destination has accepted it; this package only chooses when to ask.
package watch

import (
	"context"
	"io"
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

// stopTimeout lets a send or a sweep finish, so that it need not be repeated.
const stopTimeout = 2 * time.Second

// Watcher is the daemon of one folder.
type Watcher struct {
	Home settings.Home
	// Inbox returns the inbox under one version of the settings, with the drill as it stands.
	Inbox func(*settings.Settings) digest.Inbox
	// ScanAll records the refusals in the hosts' transcripts after which no hook
	// fired. If it takes long it must call progress, or it counts as hung.
	ScanAll func(ctx context.Context, progress func()) error
	// ScanActive is ScanAll for only the sessions that are at work, and reports whether
	// there are any. It is called twice a second while there are, also while a ScanAll is under way.
	ScanActive func(context.Context) (atWork bool)
	// Printer is the reader whose digests go to Out while there is no destination.
	Printer digest.Reader
	Out     io.Writer
	// Say gets what the watcher is doing, and each fault that it lives through.
	// It must be safe for concurrent use.
	Say func(string)

	pollOnly bool // For a fake clock, which stands still while notifications are awaited.
}

// daemon is what lasts from one version of the settings to the next.
type daemon struct {
	Watcher
	live    *settings.Live
	state   *stateStore
	journal *journal
	// feeds are kept so that a mark which could not be saved is not forgotten.
	feeds map[feedKey]*digest.Feed

	sweep, fastLook, verify *chore
	atWork                  atomic.Bool // What the last fast look found.
	drill                   signal
}

type feedKey struct {
	log    string
	reader digest.Reader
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

	d := &daemon{Watcher: w, journal: &journal{say: w.Say, faults: map[string]string{}}, feeds: map[feedKey]*digest.Feed{}, drill: newSignal()}
	d.live, d.state = w.Home.Live(d.warnOfConfig), openState(w.Home, d.journal)
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer func() { stop(); waitAtMost(stopTimeout, &background) }()
	background.Go(func() { notify.AnswerDrills(ctx, func() digest.Inbox { return w.Inbox(d.live.Current()) }, d.drill) })
	d.startChores(ctx, &background)

	for ctx.Err() == nil {
		if _, err := w.Home.Load(); err == nil {
			d.log().Withdraw(configWarning)
		}
		r := &run{daemon: d, settings: d.live.Current(), lock: store.StampOf(lockPath(w.Home))}
		if err := r.work(ctx); err != nil {
			return err
		}
		// A lock on a file that was deleted keeps no second watcher out.
		if r.lostLock() && ctx.Err() == nil {
			release()
			again, err := claim(ctx, w.Home)
			if err != nil {
				return err
			}
			release = again
			d.state.update(func(*State) {})
		}
	}
	d.state.update(func(s *State) { s.Stopped = schedule.Now() })
	retract(d.log())
	return nil
}

// log is for warnings, which belong to the folder and not to one log.
func (d *daemon) log() *events.Log { return events.Open(d.Home.Defaults()) }

const configWarning = "watch config"

// warnOfConfig tells every reader, since the owner believes in settings that are not in force.
func (d *daemon) warnOfConfig(err error) {
	d.Say(err.Error())
	d.journal.note("warning", d.log().Warn(events.Warning{
		Key: configWarning, Lasting: true,
		What: "the watcher cannot load its config: " + err.Error(), Fix: "mend " + d.Home.ConfigPath(),
	}))
}

// RetractIfStopped ends the warnings about itself that a watcher which was killed has left behind.
func RetractIfStopped(s *settings.Settings) {
	if !Running(s.Home) {
		retract(events.Open(s))
	}
}

func retract(log *events.Log) {
	for _, key := range []string{configWarning, sweepWarning, fastLookWarning} {
		log.Withdraw(key)
	}
}

func (d *daemon) feed(s *settings.Settings, reader digest.Reader) *digest.Feed {
	key := feedKey{s.LogPath(), reader}
	if d.feeds[key] == nil {
		d.feeds[key] = digest.NewFeed(reader)
	}
	return d.feeds[key]
}

// waitAtMost gives up on tasks that hang, as on a dead network folder.
func waitAtMost(timeout time.Duration, tasks *sync.WaitGroup) {
	done := make(chan struct{})
	go func() { tasks.Wait(); close(done) }()
	select {
	case <-done:
	case <-time.After(timeout):
	}
}
