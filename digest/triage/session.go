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
	spareHits = 9
)

// Hit is a row that may be part of a burst.
type Hit struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"ts"`
	Kind Kind      `json:"kind"`
	New  bool      `json:"new,omitempty"`
	// Alerted is set if the row was urgent itself, or was in an earlier burst.
	Alerted bool `json:"alerted,omitempty"`
}

// alert is what a cool-down is for: a sensitive aim, or burstAlert.
type alert string

const burstAlert alert = "burst"

// session is what the engine remembers of one session.
type session struct {
	ID     string              `json:"id"`
	Hits   []Hit               `json:"hits,omitempty"` // In the order of their rows.
	Raised map[alert]time.Time `json:"raised,omitempty"`
	// Used is the engine's count of rows when it last looked at the session.
	Used uint64 `json:"used"`
}

func (e *Engine) session(id string) *session {
	s, known := e.sessions.get(id)
	if !known {
		s = &session{ID: strings.Clone(id)}
	}
	s.Used = e.assessed
	e.sessions.put(s.ID, s)
	return s
}

// raise reports whether an alert may go, and if so starts its cool-down. Only
// later rows are held back, and earlier ones that are close: so a row dated in
// the future silences nothing now.
func (s *session) raise(what alert, row *events.Row) bool {
	const outOfOrder = time.Hour
	if last, raised := s.Raised[what]; raised && row.Time.Sub(last) < CoolDown && last.Sub(row.Time) < outOfOrder {
		return false
	}
	if row.Found == events.FoundAgain {
		return true // It pages nobody, so it must not stand in for a row that would.
	}
	if s.Raised == nil {
		s.Raised = map[alert]time.Time{}
	}
	s.Raised[alert(strings.Clone(string(what)))] = row.Time
	return true
}

// add keeps a hit. It takes the place of a repeat of its kind that is close by,
// so that a retry loop crowds out no other kind.
func (s *session) add(hit Hit, rule settings.Burst) {
	distance := func(h *Hit) time.Duration { return h.Time.Sub(hit.Time).Abs() }
	drop, owned := -1, false
	for i := range s.Hits {
		if h := &s.Hits[i]; h.Kind == hit.Kind {
			hit.Kind, owned = h.Kind, true
			if !h.New && distance(h) <= time.Duration(rule.Within) {
				drop = i
			}
		}
	}
	if !owned {
		hit.Kind = hit.Kind.Clone()
	}
	if drop < 0 && len(s.Hits) >= rule.Count+spareHits {
		drop = 0
		for i := range s.Hits {
			if distance(&s.Hits[i]) > distance(&s.Hits[drop]) {
				drop = i
			}
		}
	}
	if drop >= 0 {
		s.Hits = slices.Delete(s.Hits, drop, drop+1)
	}
	s.Hits = append(s.Hits, hit)
}

// burstAround returns the start of a window that holds both at and a burst.
func (s *session) burstAround(at time.Time, rule settings.Burst) (from time.Time, found bool) {
	within := time.Duration(rule.Within)
	if len(s.Hits) < rule.Count || !slices.ContainsFunc(s.Hits, func(h Hit) bool { return h.New && h.Time.Sub(at).Abs() <= within }) {
		return from, false
	}
	for i := range s.Hits {
		from = s.Hits[i].Time
		if to := from.Add(within); between(at, from, to) && s.isBurst(from, to, rule.Count) {
			return from, true
		}
	}
	return from, false
}

func (s *session) isBurst(from, to time.Time, count int) bool {
	kinds, anyNew := make([]*Kind, 0, 8), false
	for i := range s.Hits {
		h := &s.Hits[i]
		if !between(h.Time, from, to) {
			continue
		}
		anyNew = anyNew || h.New
		if len(kinds) < count && !slices.ContainsFunc(kinds, func(k *Kind) bool { return *k == h.Kind }) {
			kinds = append(kinds, &h.Kind)
		}
		if anyNew && len(kinds) == count {
			return true
		}
	}
	return false
}

// claim marks the hits of a window as alerted. It returns them as they were,
// but for the one that was added last.
func (s *session) claim(from, to time.Time) []Hit {
	var hits []Hit
	for i := range s.Hits {
		if between(s.Hits[i].Time, from, to) {
			hits = append(hits, s.Hits[i])
			s.Hits[i].Alerted = true
		}
	}
	hits = hits[:len(hits)-1]
	slices.SortStableFunc(hits, func(a, b Hit) int { return a.Time.Compare(b.Time) })
	return hits
}

func between(t, from, to time.Time) bool { return !t.Before(from) && !t.After(to) }

// nearLatest returns the session with only the hits that a row in order of time can need.
func (s session) nearLatest(rule settings.Burst) *session {
	all := s.Hits
	s.Hits = nil
	for _, h := range all {
		if h.Time.Sub(all[len(all)-1].Time).Abs() <= time.Duration(rule.Within) {
			s.Hits = append(s.Hits, h)
		}
	}
	return &s
}
