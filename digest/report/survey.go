package report

import (
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/digest/triage"
)

// survey is the first pass, which finds what deserves a place on the page.
type survey struct {
	*scope
	lastSeq uint64
	// began is the time of the oldest row, whether or not it was asked for. sawFirst
	// is set if the log's very first row was read.
	began    time.Time
	sawFirst bool

	rows    *selection
	stories stories
	news    news
	noise   frequent[triage.Kind]
	changes [len(comparisons)]frequent[string]
}

func newSurvey(within *scope) *survey {
	s := &survey{scope: within, rows: newSelection(), stories: newStories(), news: newNews(within), noise: newFrequent[triage.Kind]()}
	for i := range s.changes {
		s.changes[i] = newFrequent[string]()
	}
	return s
}

func (s *survey) add(e entry) {
	s.lastSeq, s.sawFirst = max(s.lastSeq, e.Seq), s.sawFirst || e.Seq == 1
	if s.plausible(e.Time) && (s.began.IsZero() || e.Time.Before(s.began)) {
		s.began = e.Time
	}
	if !e.shown {
		return
	}
	s.rows.add(e)
	if e.period != neither {
		for i, by := range comparisons {
			s.changes[i].add(by.key(e.Row))
		}
	}
	if !e.asked {
		return
	}
	switch e.verdict.Level {
	case triage.Urgent:
		s.stories.open(e)
	case triage.Notice:
		s.news.open(e)
	case triage.Routine:
		s.noise.add(e.verdict.Kind)
	}
}

// frequent finds every value that has more than one row in maxCandidates/2, among
// others. It is the Misra-Gries summary, over hashes so that it keeps no row's text.
type frequent[V comparable] struct {
	seed   maphash.Seed
	counts map[uint64]int
}

const maxCandidates = 4000

func newFrequent[V comparable]() frequent[V] {
	return frequent[V]{maphash.MakeSeed(), map[uint64]int{}}
}

func (f frequent[V]) add(value V) {
	key := maphash.Comparable(f.seed, value)
	if len(f.counts) == maxCandidates && f.counts[key] == 0 {
		median := slices.Sorted(maps.Values(f.counts))[maxCandidates/2]
		for other := range f.counts {
			if f.counts[other] -= median; f.counts[other] <= 0 {
				delete(f.counts, other)
			}
		}
	}
	f.counts[key]++
}

func (f frequent[V]) has(value V) bool { return f.counts[maphash.Comparable(f.seed, value)] > 0 }
