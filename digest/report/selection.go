package report

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

const (
	// maxRows is about as many as fit in the page.
	maxRows = 30_000
	// A value of a field is rare for its first rareRows rows.
	rareRows = 5
	// maxValues is how many values of one field are counted. Any other is rare.
	maxValues = 20_000
	// sampleRows is how many rows of each class come before all others.
	sampleRows = 20
)

// claim is how strong a row's claim to a place on the page is. The lowest is the strongest.
type claim uint8

const (
	sampleClaim claim = iota
	urgentClaim
	rareClaim // Or a notice.
	storyClaim
	plainClaim
)

// class is rows that compete with one another for room. A flood is alike in what
// is rare about it, such as the tool's name, and so it crowds out only itself.
type class struct {
	level triage.Level
	how   int8  // Its index in events.Hows.
	rare  uint8 // A bit for each field in which the row is rare.
	asked bool
}

func (c class) claim() claim {
	switch {
	case !c.asked:
		return plainClaim
	case c.level == triage.Urgent:
		return urgentClaim
	case c.level == triage.Notice || c.rare != 0:
		return rareClaim
	default:
		return plainClaim
	}
}

// rank orders rows by their claims. The classes of one claim take turns, each with its newest row first.
type rank struct {
	claim claim
	turn  int32
}

func (r rank) compare(other rank) int {
	return cmp.Or(cmp.Compare(r.claim, other.claim), cmp.Compare(r.turn, other.turn))
}

type candidate struct {
	millis int64
	index  int // Among the rows that are shown.
	class  class
	rank   rank
}

// selection chooses the rows that the page holds, and keeps none of their text.
type selection struct {
	seed       maphash.Seed
	seen       [8]map[uint64]uint8 // The rows of each value of each field.
	count      int
	candidates []candidate
}

func newSelection() *selection {
	s := &selection{seed: maphash.MakeSeed()}
	for i := range s.seen {
		s.seen[i] = map[uint64]uint8{}
	}
	return s
}

func (s *selection) add(e entry) {
	c := class{level: e.verdict.Level, how: int8(slices.Index(events.Hows, e.How)), asked: e.asked}
	if c.asked && c.level != triage.Urgent {
		c.rare = s.rareFields(e)
	}
	s.candidates = append(s.candidates, candidate{millis: e.Time.UnixMilli(), index: s.count, class: c})
	s.count++
	if len(s.candidates) == 2*maxRows {
		s.prune()
	}
}

func (s *selection) rareFields(e entry) (rare uint8) {
	keys := [len(s.seen)]uint64{maphash.Comparable(s.seed, e.verdict.Kind)}
	for i, value := range [...]string{e.Tool, e.By, e.verdict.Kind.Rule, e.Why, e.Project, string(e.Aim), e.Machine} {
		keys[i+1] = maphash.String(s.seed, value)
	}
	for i, key := range keys {
		rows := s.seen[i][key]
		if rows == rareRows {
			continue
		}
		rare |= 1 << i
		if rows > 0 || len(s.seen[i]) < maxValues {
			s.seen[i][key] = rows + 1
		}
	}
	return rare
}

func (s *selection) prune() {
	slices.SortFunc(s.candidates, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.millis, a.millis), b.index-a.index) })
	turns := map[class]int32{}
	for i := range s.candidates {
		c := &s.candidates[i]
		c.rank = rank{c.class.claim(), turns[c.class]}
		if c.rank.turn < sampleRows {
			c.rank.claim = sampleClaim
		} else if c.rank.claim == plainClaim && !c.class.asked {
			c.rank.turn += maxRows // What is there only to be compared comes last.
		}
		turns[c.class]++
	}
	slices.SortFunc(s.candidates, func(a, b candidate) int { return cmp.Or(a.rank.compare(b.rank), b.index-a.index) })
	s.candidates = s.candidates[:min(len(s.candidates), maxRows)]
}

// chosen returns the rank of each row that was chosen, by its index.
func (s *selection) chosen() map[int]rank {
	s.prune()
	ranks := make(map[int]rank, len(s.candidates))
	for _, c := range s.candidates {
		ranks[c.index] = c.rank
	}
	return ranks
}
