package triage

import (
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// CoolDown is how long a session does not raise the same alert again.
const CoolDown = 24 * time.Hour

const (
	maxSessions = 2048
	// spareHits is how many hits a session keeps beyond those that make a burst.
	spareHits = 5
)

// Hit is a row that may be part of a burst.
type Hit struct {
	Seq  uint64
	Time time.Time
	Kind Kind
	New  bool
	// Alerted is set if the row was urgent itself, or was in an earlier burst.
	Alerted bool
}

// hit is a Hit with its kind's hash and its time in Unix milliseconds, which compare quickly.
type hit struct {
	Hit
	key uint64
	at  int64
}

func (h *hit) distance(at int64) int64 { return max(h.at-at, at-h.at) }

// alert is what a cool-down is for: a sensitive aim, or burstAlert.
type alert string

const burstAlert alert = "burst"

// session is what the engine remembers of one session.
type session struct {
	id     string
	hits   []hit // In the order of their rows.
	raised []raisedAlert
	used   uint64 // The engine's count of rows when it last looked at the session.
}

type raisedAlert struct {
	what alert
	at   time.Time
}

func (e *Engine) session(id string) *session {
	s, known := e.sessions.get(id)
	if !known {
		s = &session{id: strings.Clone(id)}
	}
	s.used = e.assessed
	e.sessions.put(s.id, s)
	return s
}

// raise reports whether an alert may go, and if so starts its cool-down. Only
// later rows are held back, and earlier ones that are close: so a row dated in
// the future silences nothing now.
func (s *session) raise(what alert, row *events.Row) bool {
	const outOfOrder = time.Hour
	i := slices.IndexFunc(s.raised, func(a raisedAlert) bool { return a.what == what })
	switch {
	case i >= 0 && row.Time.Sub(s.raised[i].at) < CoolDown && s.raised[i].at.Sub(row.Time) < outOfOrder:
		return false
	case row.Found == events.FoundAgain: // It pages nobody, so it must not stand in for a row that would.
	case i >= 0:
		s.raised[i].at = row.Time
	default:
		s.raised = append(s.raised, raisedAlert{alert(strings.Clone(string(what))), row.Time})
	}
	return true
}

// add keeps a hit. It takes the place of a repeat of its kind that is close by,
// so that a retry loop crowds out no other kind; or, if there is no room, of the farthest.
func (s *session) add(added hit, rule settings.Burst) {
	repeat, farthest, owned := -1, 0, false
	for i := range s.hits {
		h := &s.hits[i]
		if h.distance(added.at) > s.hits[farthest].distance(added.at) {
			farthest = i
		}
		if h.key == added.key {
			added.Kind, owned = h.Kind, true
			if !h.New && h.distance(added.at) <= millis(rule) {
				repeat = i
			}
		}
	}
	if !owned {
		added.Kind = added.Kind.Clone()
	}
	if repeat >= 0 {
		s.hits = slices.Delete(s.hits, repeat, repeat+1)
	} else if len(s.hits) >= rule.Count+spareHits {
		s.hits = slices.Delete(s.hits, farthest, farthest+1)
	}
	s.hits = append(s.hits, added)
}

// window is a span of Unix milliseconds, with both ends.
type window struct{ from, to int64 }

func (w window) holds(at int64) bool { return w.from <= at && at <= w.to }

func millis(rule settings.Burst) int64 { return time.Duration(rule.Within).Milliseconds() }

// burstAround returns a window that holds both at and a burst.
func (s *session) burstAround(at int64, rule settings.Burst) (window, bool) {
	anyNew := false
	for i := range s.hits {
		anyNew = anyNew || s.hits[i].New && s.hits[i].distance(at) <= millis(rule)
	}
	for i := 0; anyNew && i < len(s.hits); i++ {
		if w := (window{s.hits[i].at, s.hits[i].at + millis(rule)}); w.holds(at) && s.isBurst(w, rule.Count) {
			return w, true
		}
	}
	return window{}, false
}

func (s *session) isBurst(w window, count int) bool {
	kinds, anyNew := make([]uint64, 0, 8), false
	for i := range s.hits {
		h := &s.hits[i]
		if !w.holds(h.at) {
			continue
		}
		anyNew = anyNew || h.New
		if len(kinds) < count && !slices.Contains(kinds, h.key) {
			kinds = append(kinds, h.key)
		}
	}
	return anyNew && len(kinds) == count
}

// claim marks the hits of a window as alerted. It returns them as they were,
// but for the one that was added last.
func (s *session) claim(w window) []Hit {
	var hits []Hit
	for i := range s.hits {
		if w.holds(s.hits[i].at) {
			hits = append(hits, s.hits[i].Hit)
			s.hits[i].Alerted = true
		}
	}
	hits = hits[:len(hits)-1]
	slices.SortStableFunc(hits, func(a, b Hit) int { return a.Time.Compare(b.Time) })
	return hits
}
