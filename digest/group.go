package digest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

const sessionsNamed = 2

// Group is rows of one kind. It has the level of the highest, and that row's
// Reason, Seq and Why.
type Group struct {
	triage.Kind
	Level  triage.Level  `json:"level"`
	Reason triage.Reason `json:"reason,omitempty"`
	Seq    uint64        `json:"seq" jsonschema:"the row to look at"`
	Why    string        `json:"why"`
	// Count is zero for a row of a burst that an earlier message has told.
	Count int       `json:"count"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// FirstSeq is the seq of the row that was added first.
	FirstSeq     uint64   `json:"first_seq"`
	Sessions     []string `json:"sessions,omitempty"`
	MoreSessions bool     `json:"more_sessions,omitempty"`

	seqs  []uint64 // Its rows, in a replay.
	place int      // Among the groups of its level, while they are being sorted.
}

// Add counts a row of the group's kind.
func (g *Group) Add(row *events.Row, a *triage.Assessment) {
	if g.Count == 0 || a.Level > g.Level {
		g.Level, g.Reason, g.Seq, g.Why = a.Level, a.Reason, row.Seq, strings.Clone(row.Why)
	}
	g.grow(1, row.Seq, row.Time, row.Time)
	g.addSession(row.Session)
}

func (g *Group) merge(other *Group) {
	if g.Count == 0 || other.Level > g.Level {
		g.Level, g.Reason, g.Seq, g.Why = other.Level, other.Reason, other.Seq, other.Why
	}
	g.grow(other.Count, other.FirstSeq, other.First, other.Last)
	for _, session := range other.Sessions {
		g.addSession(session)
	}
	g.MoreSessions, g.seqs = g.MoreSessions || other.MoreSessions, append(g.seqs, other.seqs...)
}

func (g *Group) grow(count int, firstSeq uint64, first, last time.Time) {
	if g.Count == 0 {
		g.FirstSeq, g.First, g.Last = firstSeq, first, last
	}
	if first.Before(g.First) {
		g.First = first
	}
	if last.After(g.Last) {
		g.Last = last
	}
	g.Count, g.FirstSeq = g.Count+count, min(g.FirstSeq, firstSeq)
}

func (g *Group) addSession(session string) {
	switch {
	case g.MoreSessions || slices.Contains(g.Sessions, session):
	case len(g.Sessions) == sessionsNamed:
		g.MoreSessions = true
	default:
		g.Sessions = append(g.Sessions, strings.Clone(session))
	}
}

// holds reports whether a row of the group's kind is among those that it counts.
func (g *Group) holds(hit triage.Hit, session string) bool {
	if g.seqs != nil { // A replay's rows are not in the order of their seqs.
		return slices.Contains(g.seqs, hit.Seq)
	}
	return hit.Seq >= g.FirstSeq && (g.MoreSessions || slices.Contains(g.Sessions, session))
}

// moveTo hands one row to a burst's group, or all of them if they began with
// that row and are of its session alone.
func (g *Group) moveTo(claimed *Group, hit triage.Hit) {
	if len(g.Sessions) == 1 && g.First.Equal(hit.Time) {
		*claimed, g.Count = *g, 0
		return
	}
	claimed.Level, claimed.Why, claimed.FirstSeq, claimed.Count = triage.Routine, g.Why, hit.Seq, 1
	if g.Count--; g.Seq == hit.Seq {
		claimed.Level, claimed.Reason, g.Level, g.Reason = g.Level, g.Reason, triage.Routine, ""
	}
	if i := slices.Index(g.seqs, hit.Seq); i >= 0 {
		claimed.seqs, g.seqs = []uint64{hit.Seq}, slices.Delete(g.seqs, i, i+1)
	}
}

func countOf(groups []*Group) (rows int) {
	for _, group := range groups {
		rows += group.Count
	}
	return rows
}

// SortGroups puts groups in the order in which they are listed, and so kept.
func SortGroups(groups []*Group) {
	for _, g := range groups {
		g.place = g.rank()*(len(events.Aims)+1) + placeOf(g.Aim)
	}
	slices.SortFunc(groups, func(a, b *Group) int {
		switch {
		case a.Level != b.Level:
			return cmp.Compare(b.Level, a.Level)
		case a.Level == triage.Routine:
			return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(b.Seq, a.Seq))
		default:
			return cmp.Or(cmp.Compare(a.place, b.place), b.Last.Compare(a.Last), cmp.Compare(b.Seq, a.Seq))
		}
	})
}

// rank puts last the tools that a model made up, so that a flood of them crowds out no real one.
func (g *Group) rank() int {
	switch {
	case g.How == events.WentAround:
		return 0
	case g.Aim.Sensitive():
		return 1
	case g.How == events.Drill: // The owner is looking for it.
		return 2
	case g.How == events.NotOffered:
		return 4
	default:
		return 3
	}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

func higherAim(a, b events.Aim) int { return cmp.Compare(placeOf(a), placeOf(b)) }

// placeOf counts from the highest aim. An unknown one comes last.
func placeOf(aim events.Aim) int {
	if place := slices.Index(events.Aims, aim); place >= 0 {
		return place
	}
	return len(events.Aims)
}
