package digest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/digest/schedule"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	// markTimeout outlasts the deadline of the slowest send.
	markTimeout = 45 * time.Second
	// staleAfter is the age past which a warning of something past is not news to
	// a new destination or model. The owner hears it however old it is.
	staleAfter = 7 * 24 * time.Hour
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

// Batch is a form in which rows are delivered one by one.
type Batch interface {
	// Full reports whether it has no room for another row.
	Full() bool
	// Add takes a row, which is valid only during the call.
	Add(*events.Row, triage.Level)
	// Send delivers the rows, of which there may be none, with what else is new.
	Send(context.Context, []Note, events.Head) error
}

// Export fills a batch, and marks its rows read if it is sent. It reports whether more rows follow.
func (f *Feed) Export(ctx context.Context, in Inbox, batch Batch) (more bool, err error) {
	release, err := f.hold(ctx, in)
	if err != nil {
		return false, err
	}
	defer release()
	if held := f.mark.Held.rows(); held > 0 { // The reader used to get messages.
		f.mark.Held = pile{Notes: append(f.mark.Held.Notes, Note{WarningNote, fmt.Sprintf(
			"this destination's kind has changed, so %s that waited for a message will not come; `%s log` has them", events.Plural(held, "row"), in.program())})}
	}
	before := f.mark
	before.Former = maps.Clone(before.Former)
	more, err = f.read(in, batch.Full, func(row *events.Row, a *triage.Assessment) { batch.Add(row, a.Level) })
	if err == nil {
		err = batch.Send(ctx, f.mark.Held.Notes, f.head)
	}
	if err != nil {
		f.mark, f.engine = before, nil
		return false, err
	}
	f.mark.Held = pile{}
	return more, f.save(in, !more)
}

// hold locks the mark, and loads it if another process has moved it.
func (f *Feed) hold(ctx context.Context, in Inbox) (release func(), err error) {
	if f.reader == "" {
		return func() {}, nil
	}
	release, err = store.Lock(ctx, in.markPath(f.reader, ".lock"), markTimeout)
	if errors.Is(err, store.ErrBusy) || ctx.Err() != nil && err != nil {
		return nil, err
	}
	if err != nil {
		release = func() {} // A folder that is not writable must not silence the alarm.
	}
	f.load(in)
	return release, nil
}

func (f *Feed) load(in Inbox) {
	text := in.markText(f.reader)
	if f.loaded && bytes.Equal(text, f.stored) {
		return
	}
	mark, found := parseMark(text)
	f.stored = text
	if f.loaded && !found {
		return // The mark in memory is better than none.
	}
	f.mark, f.loaded, f.engine, f.rushed = mark, true, nil, false
	if text != nil || f.reader == Owner {
		return
	}
	for _, warning := range in.Log().Warnings() {
		if !warning.Lasting && time.Since(warning.Raised) > staleAfter {
			f.mark.Warned = append(f.mark.Warned, warning.ID)
		}
	}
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
	owner := cmp.Or(f.reader, unmarked)
	engine, rebuilt := in.engineAt(owner, f.mark.Position, rules)
	if f.engine = engine; rebuilt {
		in.saveBaseline(owner, engine, f.mark.Position)
	}
}

// save stores the mark unless it is the same, and with withBaseline the engine too.
func (f *Feed) save(in Inbox, withBaseline bool) error {
	if f.reader == "" {
		return nil
	}
	text, err := json.Marshal(f.mark)
	text = append(text, '\n')
	if err == nil && !bytes.Equal(text, f.stored) {
		err = store.Replace(in.markPath(f.reader, ".json"), text)
	}
	key := "mark " + string(f.reader)
	if err != nil {
		f.warnUnsaved(in, key, err)
		return &UnsavedError{err}
	}
	in.Log().Withdraw(key)
	f.stored, f.unsaved = text, false
	if withBaseline && f.assessed && f.engine != nil {
		in.saveBaseline(f.reader, f.engine, f.mark.Position)
		f.assessed = false
	}
	return nil
}

// warnUnsaved tells every reader, or at least this one if no warning can be stored either.
func (f *Feed) warnUnsaved(in Inbox, key string, cause error) {
	warning := events.Warning{
		Key:  key,
		What: fmt.Sprintf("the mark of reader %s cannot be saved (%s), so rows may be told again", f.reader, store.Cause(cause)),
		Fix:  "free some space, or mend " + in.markPath(f.reader, ".json") + " and its folder",
	}
	if in.Log().Warn(warning) != nil && !f.unsaved {
		f.mark.Held.note(Note{WarningNote, warning.String()})
	}
	f.unsaved = true
}

// UnsavedError means that the rows were delivered, but the mark could not be stored.
type UnsavedError struct{ Cause error }

func (e *UnsavedError) Error() string {
	return "cannot mark the rows as read, so they may come again: " + store.Cause(e.Cause) + "; free some space, or mend the permissions of the log's folder"
}

func (e *UnsavedError) Unwrap() error { return e.Cause }
