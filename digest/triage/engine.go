// Package triage decides what is worth telling: the level of each row, from
// the rows before it, the burst setting and the mutes. docs/levels.md has the rules.
//
// Start with [New], and give [Engine.Assess] each row once. The package is pure:
// it reads no file and no clock, so every reader of the same rows agrees.
package triage

import (
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// Memory is how far back the rules look: older rows change no level.
const Memory = (familiarWithin + 2) * 24 * time.Hour

// Rules are the owner's say in the levels.
type Rules struct {
	Burst settings.Burst
	Mutes []Mute // Those in force.
}

// Assessment is the verdict on one row.
type Assessment struct {
	Level  Level
	Reason Reason
	// Kind shares the row's memory.
	Kind Kind
	// New is set if the 7 days before hold no row of the kind, whatever the level.
	New bool
	// Burst has the other rows of the burst for which this row raises the alert,
	// oldest first. They keep the levels that they were given.
	Burst []Hit
	// RaisesBurst is set on that row, whose Reason may be a graver one.
	RaisesBurst bool
}

// Engine assesses rows. Its memory is bounded: under a flood it forgets the
// oldest kinds and sessions, which makes later rows louder. Rows may come in any
// order of time. It is not safe for concurrent use.
type Engine struct {
	// Rules may be changed between rows.
	Rules Rules

	baselines baselines
	sessions  bounded[string, *session]
	assessed  uint64
}

// New returns an engine that has seen no row.
func New(rules Rules) *Engine {
	return &Engine{Rules: rules, baselines: newBaselines(), sessions: newBounded[string, *session](maxSessions)}
}

// Assess returns a row's level, and remembers the row. It keeps none of the row's memory.
func (e *Engine) Assess(row *events.Row) Assessment {
	e.assessed++
	kind := KindOf(row)
	day := kindDayOf(&kind, row.Time)
	isNew, rising := e.baselines.add(day)
	a := Assessment{Kind: kind, New: isNew}
	sensitive := kind.Aim.Sensitive()

	switch {
	case kind.How == events.Drill:
		return a.with(Notice, Drill)
	case kind.How == events.WentAround && sensitive:
		return a.with(Urgent, WentAround)
	case kind.How == events.WentAround:
		a = a.with(Notice, WentAround)
	case e.muted(kind):
		return a.with(Routine, Muted)
	case sensitive && kind.Incidental():
		a = a.with(Notice, Sensitive)
	case kind.Aim == events.Secrets && e.baselines.familiar(day):
		a = a.with(Notice, Familiar)
	case sensitive && e.session(row.Session).raise(alert(kind.Aim), row):
		a = a.with(Urgent, Sensitive)
	case sensitive:
		a = a.with(Notice, Repeat)
	case isNew && !kind.Quiet():
		a = a.with(Notice, NewKind)
	case rising:
		a = a.with(Notice, Rising)
	}
	if kind.Quiet() {
		return a
	}
	return e.assessBurst(row, day.kind, a)
}

func (a Assessment) with(level Level, reason Reason) Assessment {
	a.Level, a.Reason = level, reason
	return a
}

func (e *Engine) muted(kind Kind) bool {
	for i := range e.Rules.Mutes {
		if e.Rules.Mutes[i].Covers(kind) {
			return true
		}
	}
	return false
}

func (e *Engine) assessBurst(row *events.Row, key uint64, a Assessment) Assessment {
	s, at := e.session(row.Session), row.Time.UnixMilli()
	s.add(hit{Hit{Seq: row.Seq, Time: row.Time, Kind: a.Kind, New: a.New, Alerted: a.Level == Urgent}, key, at}, e.Rules.Burst)
	burst, found := s.burstAround(at, e.Rules.Burst)
	if !found {
		return a
	}
	if !s.raise(burstAlert, row) {
		if a.Level == Routine {
			return a.with(Notice, Repeat)
		}
		return a
	}
	a.RaisesBurst, a.Burst = true, s.claim(burst)
	if a.Level == Urgent {
		return a
	}
	return a.with(Urgent, Burst)
}
