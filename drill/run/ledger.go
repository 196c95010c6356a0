package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/runs"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	// openTimeout is how long the folder may take to answer at first, and updateTimeout later.
	openTimeout, updateTimeout = 3 * time.Second, 20 * time.Second
	// lateRows is how far back to look if the agent was started before the log was.
	lateRows = 1000
)

// ledger is the log that a run writes, and what the run knows of it. That is the
// owner's, or else a temporary one, which can be given all that the first was.
// A nil ledger is for a machine where nothing can be written. Its methods do nothing.
type ledger struct {
	*gathering
	inbox   digest.Inbox
	from    events.Position
	reader  *digest.Feed
	outlets []*outlet

	// replaces is why the owner's log is not used. It is nil if it is.
	replaces error
	urgent   bool // Whether such a row is waiting for the outlets.
}

// openLedger also lets the output be judged, by the owner's settings if they can be read.
func (u *running) openLedger() *ledger {
	recorder := hook.NewRecorder(u.Home.Live(u.problem), func(error) {}) // A log that fails is replaced, and that is said.
	l, err := inTime(openTimeout, func() (*ledger, error) { return u.ledgerOf(recorder, nil) })
	if err == nil {
		return l
	}
	s, _ := recorder.Latest()
	u.output.judgeWith(hook.NewRecorder(s.Fixed(), u.problem)) // The config itself may hang.
	return u.temporaryLedger(s, err)
}

func (u *running) ledgerOf(recorder *hook.Recorder, replaces error) (*ledger, error) {
	recorder.Runs, recorder.Project = u.above, u.Job.Repository
	s, _ := recorder.InForce()
	u.output.judgeWith(recorder)
	if s.Unknown {
		return nil, errors.New("the config does not say where it is")
	}
	l := &ledger{gathering: newGathering(u, recorder), inbox: u.InboxOf(s), replaces: replaces}
	l.inbox.Job = u.Job.Job
	if err := l.inbox.Log().Check(); err != nil {
		return nil, errors.New(store.Cause(err))
	}
	if l.from = l.inbox.Log().Last(0); u.started.Load() {
		l.from = l.inbox.Log().Last(lateRows)
	}
	l.reader = digest.NewFeedFrom(l.inbox, l.from, l.owns)
	for _, to := range s.Notify {
		l.outlets = append(l.outlets, l.newOutlet(to, replaces == nil))
	}
	for _, to := range u.Destinations {
		l.outlets = append(l.outlets, l.newOutlet(to, false))
	}
	return l, nil
}

// temporaryLedger keeps the owner's settings, but for where the log is.
func (u *running) temporaryLedger(owners *settings.Settings, cause error) *ledger {
	u.problem(fmt.Errorf("the log in %s cannot be used (%w), so this run's rows were kept in a temporary one", u.Home, cause))
	var err error
	for _, temp := range runs.TempDirs() {
		var l *ledger
		l, err = inTime(openTimeout, func() (*ledger, error) {
			dir, err := os.MkdirTemp(temp, "tripwire-log-")
			if err != nil {
				return nil, err
			}
			return u.ledgerOf(hook.NewRecorder(owners.MovedTo(settings.Home(dir)).Fixed(), u.problem), cause)
		})
		if err == nil {
			return l
		}
	}
	u.problem(fmt.Errorf("no temporary folder can be written either: %w", err))
	return nil
}

// update brings a ledger up to date, and returns it or the one that has taken its place.
func (u *running) update(l *ledger, last bool) *ledger {
	if l == nil {
		return nil
	}
	_, err := inTime(updateTimeout, func() (*ledger, error) { return l, l.update(last) })
	switch {
	case err == nil:
		return l
	case l.replaces != nil:
		u.problem(fmt.Errorf("the temporary log failed too: %w", err))
		l.close()
		return nil
	}
	return u.update(u.temporaryLedger(l.inbox.Settings, err), last)
}

func (l *ledger) update(last bool) error {
	// Reading that is cut short goes on at the next tick.
	timeout := time.Second
	if last {
		timeout = updateTimeout / 2
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	changed, err := l.gather(ctx, last)
	if err == nil && last {
		l.unfinished, err = ctx.Err() != nil, l.inbox.Log().Check() // It also takes in the rows that wait in the spool.
	}
	if err != nil {
		return errors.New(store.Cause(err))
	}
	if last || len(l.outlets) == 0 {
		return nil
	}
	if changed {
		l.reader.Rewind(l.inbox, l.from, nil)
	}
	alert, err := l.reader.Collect(ctx, l.inbox)
	l.urgent = l.urgent || alert
	return err
}

// close removes a temporary log. If only the config was at fault, its rows first go
// to wait in the owner's folder, as those of a hook would.
func (l *ledger) close() {
	if l.replaces == nil {
		return
	}
	within(tempTimeout, func() {
		s := l.Home.Live(func(error) {}).Current()
		if !s.Unknown {
			return
		}
		var entries []events.Entry
		_, _ = l.inbox.Log().Read(events.Position{}, func(row *events.Row) bool {
			entries = append(entries, events.Entry{Row: row.Clone()})
			return true
		})
		_, _ = events.Open(s).Append(entries...) // The digest has told them.
	})
	_ = os.RemoveAll(string(l.inbox.Settings.Home))
}
