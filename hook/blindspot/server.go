package blindspot

import (
	"maps"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// hour counts hours since 1970.
type hour int64

func hourOf(t time.Time) hour   { return hour(t.Unix() / 3600) }
func (h hour) start() time.Time { return time.Unix(int64(h)*3600, 0) }

const (
	day    hour = 24
	memory      = 14 * day
	// factor is by how much a jump exceeds the worst that came before.
	factor = 3
)

// windows are the spans in which a jump is looked for, with the fewest failures that make one.
var windows = [...]struct {
	hours hour
	least int
}{{2, 10}, {day, 30}}

// server is one server's failures by the hour.
type server struct {
	// Keyed are those that a relay and a host know by the same key.
	Keyed map[hour]int `json:"keyed,omitempty"`
	// Relayed are those that a relay saw with no key. A host may have counted them too.
	Relayed map[hour]int `json:"relayed,omitempty"`
	Told    jump         `json:"told,omitzero"`
}

// jump is a rise that stands for a day, in which it is not news again.
type jump struct {
	From  hour `json:"from"`
	Until hour `json:"until"`
	count int
}

func (s *server) add(f Failure, at hour) {
	counts := &s.Keyed
	if f.Key == 0 && f.Observer == events.ByRelay {
		counts = &s.Relayed
	}
	if *counts == nil {
		*counts = map[hour]int{}
	}
	(*counts)[at]++
}

// forget drops the hours before oldest, and reports whether none is left.
func (s *server) forget(oldest hour) bool {
	isOld := func(at hour, _ int) bool { return at < oldest }
	maps.DeleteFunc(s.Keyed, isOld)
	maps.DeleteFunc(s.Relayed, isOld)
	return len(s.Keyed)+len(s.Relayed) == 0
}

// between counts the failures from one hour through another.
func (s *server) between(from, to hour) (count int) {
	for at := from; at <= to; at++ {
		count += max(s.Keyed[at], s.Relayed[at])
	}
	return count
}

// jumpIn returns the jump that these hours, in order, start or add to. What is
// more than a day old is history: it shows what is usual, and is no news.
func (s *server) jumpIn(hours []hour, now hour) (found jump, ok bool) {
	for _, at := range hours {
		if at < now-day {
			continue
		}
		if from, jumped := s.jumpedAt(at); jumped && at > s.Told.Until {
			s.Told = jump{From: from, Until: at + day}
		}
		ok = ok || at <= s.Told.Until
	}
	found = s.Told
	found.count = s.between(found.From, min(found.Until, now))
	return found, ok
}

// jumpedAt returns the first hour with a failure in a window that ends at this
// hour, and holds far more of them than any before it.
func (s *server) jumpedAt(at hour) (from hour, jumped bool) {
	for _, window := range windows {
		from = max(at-window.hours, s.Told.Until) + 1
		count := s.between(from, at)
		jumped = count >= window.least
		for end := from - 1; jumped && end >= at-memory; end-- {
			jumped = count >= factor*s.between(end-window.hours+1, end)
		}
		if jumped {
			for s.between(from, from) == 0 {
				from++
			}
			return from, true
		}
	}
	return 0, false
}
