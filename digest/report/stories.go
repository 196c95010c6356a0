package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

const (
	maxStories = 500
	// A story has up to maxSteps lines, of which the last few are only for urgent rows.
	maxSteps, maxPlainSteps = 24, 12
	// A notice that comes this near to an incident is part of its story.
	storyMargin = time.Hour
	// storyRows is how many of its session's rows a story claims room for.
	storyRows = 20
)

// sessionKey tells a session from one of the same name on another machine.
type sessionKey struct{ machine, session string }

// sessionOf ignores the machine's letter case, as a filter does.
func sessionOf(row *events.Row) sessionKey {
	return sessionKey{strings.ToLower(row.Machine), row.Session}
}

// story is an incident, with its calls in order.
type story struct {
	*digest.Incident
	Machine string
	// Urgent is the span of the urgent rows.
	Urgent span
	// Steps each have consecutive calls of one kind. Untold counts the calls that had no room.
	Steps  []*digest.Group
	Untold int
	// Rows counts the whole session's.
	Rows int
	// Breached is set if a call went around a refusal, even one that the filter hides.
	Breached bool
	// Followed is set unless only hooks told of it, which do not show a way around.
	Followed bool
}

// stories has the weightiest incidents.
type stories struct {
	bySession map[sessionKey]*story
	shed      bool
}

func newStories() stories { return stories{bySession: map[sessionKey]*story{}} }

// open takes in an urgent row, in the first pass.
func (s *stories) open(e entry) {
	told := s.bySession[sessionOf(e.Row)]
	if told == nil {
		if len(s.bySession) == 2*maxStories {
			s.keepWeightiest()
		}
		told = &story{Incident: digest.NewIncident(e.Row), Machine: strings.Clone(e.Machine)}
		s.bySession[sessionKey{strings.ToLower(told.Machine), told.Session}] = told
	}
	told.Late = told.Late && e.period != thisPeriod // In a long log, this week comes first.
	told.Add(e.Row, e.verdict)
	told.Urgent.add(e.Time)
	told.Followed = told.Followed || e.Observer() != events.ByHook
}

// keepWeightiest returns the stories that are left, in order.
func (s *stories) keepWeightiest() []*story {
	list := slices.SortedFunc(maps.Values(s.bySession), func(a, b *story) int {
		return cmp.Or(digest.CompareIncidents(a.Incident, b.Incident), strings.Compare(a.Machine, b.Machine))
	})
	for _, shed := range list[min(len(list), maxStories):] {
		delete(s.bySession, sessionKey{strings.ToLower(shed.Machine), shed.Session})
		s.shed = true
	}
	return list[:len(s.bySession)]
}

// tell takes in any row of the story's session, in the second pass. It reports whether the row became a step.
func (s *story) tell(e entry) bool {
	if e.How == events.WentAround && (e.asked || e.Time.After(s.Urgent.First)) {
		s.Breached = true
	}
	if !e.asked {
		return false
	}
	s.Rows++
	if !s.covers(e) {
		return false
	}
	room := maxPlainSteps
	if e.verdict.Level == triage.Urgent || e.How == events.WentAround {
		room = maxSteps
	}
	if last := len(s.Steps) - 1; last < 0 || !repeats(s.Steps[last], e) || s.Untold > 0 {
		if len(s.Steps) >= room {
			s.Untold++
			return false
		}
		s.Steps = append(s.Steps, &digest.Group{Kind: e.verdict.Kind.Clone()})
	}
	s.Steps[len(s.Steps)-1].Add(e.Row, e.verdict)
	return true
}

// repeats is false for a row that was stored out of order, since another call may lie between.
func repeats(step *digest.Group, e entry) bool {
	return step.Kind == e.verdict.Kind && !e.Time.Before(step.Last)
}

func (s *story) covers(e entry) bool {
	switch {
	case e.verdict.Level == triage.Urgent || e.How == events.WentAround:
		return true
	case s.Burst != nil && (span{s.Burst.First, s.Burst.Last}).within(0, e.Time) && !e.verdict.Kind.Quiet():
		return true
	default:
		return e.verdict.Level == triage.Notice && (e.Aim.Sensitive() || s.Urgent.within(storyMargin, e.Time))
	}
}

func (s *story) putInOrder() {
	slices.SortStableFunc(s.Steps, func(a, b *digest.Group) int { return a.First.Compare(b.First) })
}
