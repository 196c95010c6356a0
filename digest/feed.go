package digest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/digest/schedule"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Feed serves one reader of one log. It keeps the mark and the engine between
// calls, so a process that lives long reads each row once, and repeats none even
// if the mark cannot be saved. Feeds of one reader in several processes never
// deliver the same row. A Feed is not safe for concurrent use.
type Feed struct {
	reader Reader                 // Empty if the mark is only in memory.
	keep   func(*events.Row) bool // Nil keeps every row.

	mark   Mark
	stored []byte // The mark's file, when it was last read or written.
	loaded bool

	engine   *triage.Engine // At the mark's position. Nil until a row needs it.
	assessed bool           // Whether it is ahead of its baseline file.
	baseline Reader         // Whose that is, for a feed with no reader.

	ahead  lookAhead
	rushed bool // Whether Held has an alert that must not wait for the rest of the backlog.

	head    events.Head
	spool   events.Backlog
	unsaved bool // Whether the last save failed.
}

// NewFeed returns the feed of a reader. It touches no file.
func NewFeed(reader Reader) *Feed { return &Feed{reader: reader} }

// NewFeedFrom returns a feed that moves no reader's mark. It has the rows after
// a position that keep accepts, or all of them if keep is nil, and the warnings
// and mutes that are new from now on.
func NewFeedFrom(in Inbox, from events.Position, keep func(*events.Row) bool) *Feed {
	f := &Feed{keep: keep, mark: Mark{Position: from}}
	f.mark.Losses, f.mark.Warned = in.Log().Losses(), nil
	for _, warning := range in.Log().Warnings() {
		f.mark.Warned = append(f.mark.Warned, warning.ID)
	}
	in.hearMutes(&f.mark, time.Now())
	return f
}

// Deliver hands send all that is new, even if that is nothing, and marks it read if send succeeds.
func (f *Feed) Deliver(ctx context.Context, in Inbox, send func(*Digest) error) error {
	release, err := f.hold(ctx, in)
	if err != nil {
		return err
	}
	defer release()
	d, err := f.everything(in)
	if err == nil {
		err = send(d)
	}
	if err != nil {
		return err
	}
	f.mark.Held = pile{}
	return f.save(in, true)
}

func (f *Feed) everything(in Inbox) (*Digest, error) {
	f.mark.Held.limit = digestGroups
	if _, _, err := f.collect(in, math.MaxInt); err != nil {
		return nil, err
	}
	taken, _ := f.mark.Held.split(triage.Routine)
	// Rows that are stuck stay in each digest that is asked for, though they are news once.
	if f.spool.Rows > 0 {
		taken.note(Note{SpoolNote, f.spool.String()})
	}
	d := in.digestOf(taken, time.Now())
	d.Head = f.head
	return d, nil
}

// Send hands send the message that is due, if there is one. What it covers counts
// as told if send succeeds. The other rows wait in the mark for their turn.
func (f *Feed) Send(ctx context.Context, in Inbox, policy Policy, occasion Occasion, send func(*Digest) error) error {
	release, err := f.hold(ctx, in)
	if err != nil {
		return err
	}
	defer release()
	var readErr error // What was read before an error is still to be told.
	for caughtUp := false; !caughtUp; {
		if !f.rushed {
			_, readErr = f.catchUp(in)
		}
		if caughtUp = !f.rushed; !caughtUp {
			if _, err := f.sendDue(in, policy, AnyTime, false, send); err != nil {
				return err
			}
			f.rushed = false
			_ = f.save(in, false) // The save below tells of any fault.
		}
	}

	now := schedule.Now()
	started := f.mark.Summarized.IsZero() || schedule.SetBack(now, f.mark.Summarized)
	if started {
		f.mark.Summarized = now
	}
	next := f.NextSummary(policy)
	summaryTime := !next.IsZero() && !next.After(now)
	sent, err := f.sendDue(in, policy, occasion, summaryTime, send)
	if err != nil {
		return err
	}
	if summaryTime {
		f.mark.Summarized = now
	}
	// Rows that only joined the wait can be read again, so they are not worth a write each.
	if !sent && occasion == AnyTime && !summaryTime && !started {
		return readErr
	}
	return errors.Join(readErr, f.save(in, true))
}

func (f *Feed) sendDue(in Inbox, policy Policy, occasion Occasion, summaryTime bool, send func(*Digest) error) (sent bool, err error) {
	d, left := policy.due(in, &f.mark.Held, occasion, summaryTime, time.Now())
	if d == nil {
		return false, nil
	}
	d.Head = f.head
	if err := send(d); err != nil {
		_ = f.save(in, true) // So that an alert that is owed does not turn late over a restart.
		return false, err
	}
	f.mark.Held = left
	return true, nil
}

// Prepare loads or rebuilds the baselines now, so that the first alert does not wait for that.
func (f *Feed) Prepare(in Inbox) {
	if f.loaded && f.engine == nil {
		f.startEngine(in, in.Rules())
	}
}

// NextSummary returns when the next summary is due, or the zero time. It is known after a [Feed.Send].
func (f *Feed) NextSummary(policy Policy) time.Time {
	if f.mark.Summarized.IsZero() {
		return time.Time{}
	}
	return policy.Summary.Next(f.mark.Summarized)
}

// Collect reads the new rows for a later [Feed.Send], and reports whether one calls for an alert.
func (f *Feed) Collect(ctx context.Context, in Inbox) (alert bool, err error) {
	release, err := f.hold(ctx, in)
	if err != nil {
		return false, err
	}
	defer release()
	return f.catchUp(in)
}

// collect reads up to so many rows into Held.
func (f *Feed) collect(in Inbox, rows int) (alert, more bool, err error) {
	now := time.Now()
	full := func() bool { rows--; return rows < 0 }
	more, err = f.read(in, full, func(row *events.Row, a *triage.Assessment) {
		alert = f.mark.Held.add(row, a, now) || alert
	})
	return alert, more, err
}

// read moves the mark, in memory, past the new rows until full says to stop. The notes go to Held.
func (f *Feed) read(in Inbox, full func() bool, visit func(*events.Row, *triage.Assessment)) (more bool, err error) {
	rules, muteNotes := in.hearMutes(&f.mark, time.Now())
	var a triage.Assessment
	reading, err := in.Log().Read(f.mark.Position, func(row *events.Row) bool {
		if full() {
			return false
		}
		if f.engine == nil {
			f.startEngine(in, rules)
		}
		f.engine.Rules, f.assessed = rules, true
		if a = f.engine.Assess(row); !f.mark.Ahead[row.ID] && (f.keep == nil || f.keep(row)) {
			visit(row, &a)
		}
		return true
	})
	f.head, f.spool = reading.Head, reading.Backlog
	if reading.Backlog.Rows == f.mark.Waiting {
		reading.Backlog = events.Backlog{}
	}
	f.mark.Position, f.mark.Waiting = reading.Next, f.spool.Rows
	if f.reader != "" {
		f.mark.Held.note(in.hearFormerLogs(f.reader, &f.mark)...)
	}
	f.mark.Held.note(slices.Concat(NotesOf(reading), muteNotes)...)
	if err != nil {
		return false, fmt.Errorf("cannot read the log: %w", err)
	}
	if !reading.More {
		f.mark.Ahead = nil
	}
	return reading.More, nil
}

func (f *Feed) startEngine(in Inbox, rules triage.Rules) {
	owner := cmp.Or(f.reader, f.baseline, unmarked)
	engine, rebuilt := in.engineAt(owner, f.mark.Position, rules)
	if f.engine = engine; rebuilt {
		in.saveBaseline(owner, engine, f.mark.Position)
	}
}
