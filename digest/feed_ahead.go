package digest

import (
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

const (
	// backlogRows is how many rows a destination's feed reads between looks ahead: some tens of milliseconds.
	backlogRows = 20_000
	// aheadRows is how many of the newest rows a look ahead takes in.
	aheadRows = 5000
)

// lookAhead finds alerts among the newest rows while a long backlog is being read.
// Its engine knows nothing of the rows in between, so it goes only by sensitive
// aims: a burst needs the baselines, and waits for its turn.
type lookAhead struct {
	engine   *triage.Engine
	position events.Position
}

// catchUp reads to the end of the log, but stops early if a look ahead finds an
// alert. It reports whether any row that it read calls for one.
func (f *Feed) catchUp(in Inbox) (alert bool, err error) {
	for {
		found, more, err := f.collect(in, backlogRows)
		if alert = alert || found; !more {
			f.ahead = lookAhead{}
			return alert, err
		}
		if f.lookAhead(in) {
			f.rushed = true
			return true, nil
		}
	}
}

// lookAhead puts each alert that it finds in Held, and its row in Ahead, so that it is told once.
func (f *Feed) lookAhead(in Inbox) (alert bool) {
	if f.ahead.engine == nil {
		f.ahead.engine = triage.New(f.engine.Rules)
	}
	if tail := in.Log().Last(aheadRows); tail.Seq > f.ahead.position.Seq {
		f.ahead.position = tail
	}
	now := time.Now()
	// Any error or fault is for the reading that follows.
	reading, _ := in.Log().Read(f.ahead.position, func(row *events.Row) bool {
		if row.Seq <= f.mark.Seq || f.mark.Ahead[row.ID] || !row.Aim.Sensitive() || isLate(row, now) || f.keep != nil && !f.keep(row) {
			return true
		}
		a := f.ahead.engine.Assess(row)
		if a.Level == triage.Urgent && a.Reason != triage.Burst {
			a.RaisesBurst, a.Burst = false, nil
			if f.mark.Ahead == nil {
				f.mark.Ahead = map[string]bool{}
			}
			f.mark.Ahead[strings.Clone(row.ID)], alert = true, f.mark.Held.add(row, &a, now)
		}
		return true
	})
	f.ahead.position = reading.Next
	return alert
}
