package report

import (
	"time"

	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// period is which of the two compared periods a row is in, as the page's filter names it.
type period string

const (
	thisPeriod   period = "this"
	periodBefore period = "before"
	neither      period = "neither"
)

// scope is what the page is about: the rows that the filter asks for, and two
// periods to compare. With --since, this period is the filter's. Otherwise it is
// the last seven days of it.
type scope struct {
	This, Before listing.Period
	Now          time.Time

	filter listing.Filter
	end    time.Time // Of this period, even if that is open.
}

func newScope(filter listing.Filter, now time.Time) *scope {
	const week = 7
	asked := filter.Period
	s := &scope{This: asked, Now: now, filter: filter, end: now}
	if !asked.To.IsZero() {
		s.end = asked.To.In(now.Location())
	}
	if asked.From.IsZero() {
		lastDay := s.end.Add(-time.Nanosecond)
		s.This.From = listing.StartOfDay(lastDay, 1-week)
		if asked.To.IsZero() {
			s.This.To = listing.StartOfDay(lastDay, 1)
		}
		s.Before = listing.Period{From: listing.StartOfDay(lastDay, 1-2*week), To: s.This.From}
		return s
	}
	from := asked.From.In(now.Location())
	length := max(s.end.Sub(from), time.Minute)
	s.Before = listing.Period{From: from.Add(-length), To: from}
	if isMidnight(from) && isMidnight(s.end) { // Whole days stay whole when the clocks change.
		s.Before.From = listing.StartOfDay(from, -int(length.Round(day)/day))
	}
	return s
}

const day = 24 * time.Hour

func isMidnight(t time.Time) bool { return t.Equal(listing.StartOfDay(t, 0)) }

// Bounded reports whether the page is about this period alone.
func (s *scope) Bounded() bool { return !s.filter.Period.From.IsZero() }

// earliest returns the time from which rows are needed, or zero for all of them.
func (s *scope) earliest() time.Time {
	if s.Bounded() {
		return s.Before.From
	}
	return time.Time{}
}

// plausible keeps one row from a clock that was never set from squeezing the others into one bar.
func (s *scope) plausible(t time.Time) bool {
	const year2000 = 946684800
	return t.Unix() >= year2000 && t.Sub(s.Now) < day
}

// entry is a row with all that is known of it. It is valid only during a visit.
type entry struct {
	*events.Row
	verdict *triage.Assessment
	period  period
	// asked is set if the row passes the filter. shown is also set if it is there only to be compared.
	asked, shown bool
}

func (s *scope) place(row *events.Row, a *triage.Assessment) entry {
	e := entry{Row: row, verdict: a, period: neither}
	if s.This.Contains(row.Time) {
		e.period = thisPeriod
	} else if s.Before.Contains(row.Time) {
		e.period = periodBefore
	}
	passes := s.filter.MatchAnyTime(row, a.Level)
	e.asked = passes && s.filter.Period.Contains(row.Time)
	e.shown = e.asked || passes && e.period == periodBefore
	return e
}

// span is from the earliest to the latest of some times.
type span struct{ First, Last time.Time }

func (s *span) add(t time.Time) {
	if s.First.IsZero() || t.Before(s.First) {
		s.First = t
	}
	if t.After(s.Last) {
		s.Last = t
	}
}

// within reports whether a time is in the span, or no further from it than margin.
func (s span) within(margin time.Duration, t time.Time) bool {
	return s.First.Sub(t) <= margin && t.Sub(s.Last) <= margin
}
