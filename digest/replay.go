package digest

import (
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/digest/schedule"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Replayed is a message that a destination would have got.
type Replayed struct {
	Time  time.Time `json:"ts"`
	Class Class     `json:"level"`
	Seqs  []uint64  `json:"seqs"` // The rows that it is the first to tell or count.
	Text  string    `json:"text"`
}

// Replay calls emit with each message from since on that a destination with this
// policy would have got, under today's settings and mutes, had each row been stored
// at its own time. A row dated in the future counts as stored now. It moves no mark.
// It returns how many rows would still be waiting, and what else the log had to say.
func (in Inbox) Replay(policy Policy, since time.Time, emit func(Replayed) error) (waiting int, reading events.Reading, err error) {
	timetable, err := schedule.Parse(in.Settings.Schedule)
	if err != nil {
		return 0, reading, err
	}
	var from events.Position
	if !since.IsZero() {
		from = in.Log().SinceOnly(since.Add(-triage.Memory))
	}
	in.Drill = "" // It is of today, and no part of the past.
	r := &replay{in: in, policy: policy, timetable: timetable, since: since, emit: emit, engine: triage.New(in.Rules()), held: pile{listsSeqs: true}}
	now := time.Now()
	reading, err = readByTime(in.Log(), from, func(row *events.Row) error {
		at := row.Time
		if at.After(now) {
			at = now
		}
		if at.After(r.clock) {
			r.advance(at)
		}
		r.store(row)
		return r.err
	})
	if err != nil {
		return 0, reading, err
	}
	r.advance(now)
	return r.held.rows(), reading, r.err
}

// replay plays the watcher's part for one destination, on a clock of its own.
type replay struct {
	in        Inbox
	policy    Policy
	timetable schedule.Timetable
	since     time.Time
	emit      func(Replayed) error
	err       error // The first of emit's.

	engine *triage.Engine
	held   pile
	newest events.Row // The row with the highest seq so far.
	alert  bool       // Whether a row at the clock's time calls for one.

	clock, nextRun, nextSummary time.Time
}

func (r *replay) store(row *events.Row) {
	a := r.engine.Assess(row)
	r.alert = r.held.add(row, &a, r.clock) || r.alert
	if row.Seq > r.newest.Seq {
		r.newest = *row
	}
}

// advance sends what is due up to a time. Only the first run and the first
// summary after a row can have anything to say, so it skips the others.
func (r *replay) advance(to time.Time) {
	if r.alert {
		r.alert = false
		r.send(AnyTime, false, r.clock)
	}
	due := func(next time.Time) bool { return !next.IsZero() && !next.After(to) }
	if due(r.nextRun) && (r.nextRun.Before(r.nextSummary) || !due(r.nextSummary)) {
		r.send(OnSchedule, false, r.nextRun)
	}
	if due(r.nextSummary) {
		r.send(AnyTime, true, r.nextSummary)
	}
	if !r.nextRun.After(to) {
		r.nextRun = r.timetable.Next(to.Local())
	}
	if !r.nextSummary.After(to) {
		r.nextSummary = r.policy.Summary.Next(to.Local())
	}
	r.clock = to
}

func (r *replay) send(occasion Occasion, summaryTime bool, at time.Time) {
	var d *Digest
	d, r.held = r.policy.due(r.in, &r.held, occasion, summaryTime, at)
	if d == nil || at.Before(r.since) || r.err != nil {
		return
	}
	d.Head = r.newest.Head()
	message := Replayed{Time: at.UTC(), Class: d.Class(), Seqs: make([]uint64, 0, d.Unread), Text: d.Text()}
	for _, group := range d.news.allGroups() {
		message.Seqs = append(message.Seqs, group.seqs...)
	}
	slices.Sort(message.Seqs)
	r.err = r.emit(message)
}
