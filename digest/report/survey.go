package report

import (
	"hash/maphash"
	"time"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// maxSessionsCounted is where the page starts to say "more than".
const maxSessionsCounted = 20_000

// key stands for some of a row's text, so that the survey keeps none.
type key uint64

// keys are all that a row is counted under.
type keys struct{ session, tool, guard, rule, kind, line key }

func keysOf(seed maphash.Seed, row *events.Row) keys {
	with := func(k key, text string) key {
		const oddMultiplier = 0x9e3779b97f4a7c15 // It makes the order of the texts count.
		return k*oddMultiplier + key(maphash.String(seed, text))
	}
	k := keys{session: with(0, row.Session), tool: with(0, row.Tool), guard: with(0, row.By)}
	k.rule, k.kind = with(k.guard, row.Why), with(k.tool, string(row.How))
	k.line = with(with(with(with(with(k.rule, row.Tool), string(row.How)), row.Session), row.Source), row.Agent)
	return k
}

// survey is the first pass, which finds what deserves a place on the page.
type survey struct {
	seed maphash.Seed
	now  time.Time
	rows int
	// The times of all rows, and of those whose time can be true.
	all, plausible span

	sessionsSeen            map[key]struct{}
	sessions, burstSessions *newest
	lines, burstLines       *newest
	rare                    rarest
	tools, guards, rules    frequent
}

func newSurvey(now time.Time) *survey {
	return &survey{
		seed: maphash.MakeSeed(), now: now, sessionsSeen: map[key]struct{}{},
		sessions: newNewest(maxTimelines), burstSessions: newNewest(maxBurstSessions),
		lines: newNewest(maxLines), burstLines: newNewest(maxBurstLines),
		rare: rarest{}, tools: frequent{}, guards: frequent{}, rules: frequent{},
	}
}

func (s *survey) add(row *events.Row, a *triage.Assessment) {
	s.rows++
	k, at := keysOf(s.seed, row), stamp{row.Time.UnixMilli(), s.rows}
	s.all.add(row.Time)
	// One row from a clock that was never set must not squeeze the rest into one bar.
	if row.Time.Year() >= 2000 && row.Time.Sub(s.now) < 24*time.Hour {
		s.plausible.add(row.Time)
	}
	if len(s.sessionsSeen) <= maxSessionsCounted {
		s.sessionsSeen[k.session] = struct{}{}
	}
	if a.RaisesBurst {
		s.burstSessions.add(k.session, at)
		s.burstLines.add(k.line, at)
	}
	s.sessions.add(k.session, at)
	s.lines.add(k.line, at)
	s.rare.add(known(row.How), k, at)
	s.tools.add(k.tool)
	s.guards.add(k.guard)
	s.rules.add(k.rule)
}

// span is from the earliest to the latest of some times.
type span struct {
	First, Last time.Time
	set         bool
}

func (s *span) add(t time.Time) {
	if !s.set || t.Before(s.First) {
		s.First = t
	}
	if !s.set || t.After(s.Last) {
		s.Last = t
	}
	s.set = true
}

// unknownHow stands for whatever an edited row, or a later version's, has as its how.
const unknownHow events.How = "unknown"

// known also returns a string that does not pin the row's memory.
func known(how events.How) events.How {
	for _, candidate := range events.Hows {
		if candidate == how {
			return candidate
		}
	}
	return unknownHow
}
