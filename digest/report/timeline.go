package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// resolution is how many marks a timeline tells apart.
const resolution = 100

// timeline is one session, from its first refusal to its last.
type timeline struct {
	span
	Session, Source string
	Count, Bursts   int

	ticks, bands []mark
}

// mark is a stretch of a timeline, in Unix milliseconds.
type mark struct {
	from, to int64
	count    int
	how      events.How
}

func (t *timeline) add(row *events.Row, a *triage.Assessment) {
	if t.Count++; t.Count == 1 {
		t.Session, t.Source = strings.Clone(row.Session), strings.Clone(row.Source)
	}
	t.span.add(row.Time)
	at := row.Time.UnixMilli()
	t.ticks = t.with(t.ticks, mark{at, at, 1, known(row.How)})
	if a.RaisesBurst {
		band := mark{from: at, to: at}
		for _, hit := range a.Burst {
			band.from, band.to = min(band.from, hit.Time.UnixMilli()), max(band.to, hit.Time.UnixMilli())
		}
		t.bands = t.with(t.bands, band)
		t.Bursts++
	}
}

func (t *timeline) with(marks []mark, m mark) []mark {
	if marks = append(marks, m); len(marks) > 4*resolution {
		return t.merged(marks)
	}
	return marks
}

// merged joins marks that start too close together to tell apart. The result
// has the colour of a verdict, if there is one in it.
func (t *timeline) merged(marks []mark) []mark {
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(a.from, b.from) })
	kept := marks[:0]
	for _, m := range marks {
		if len(kept) == 0 || m.from-kept[len(kept)-1].from > t.length()/resolution {
			kept = append(kept, m)
			continue
		}
		last := &kept[len(kept)-1]
		if last.to, last.count = max(last.to, m.to), last.count+m.count; !last.how.IsVerdict() {
			last.how = m.how
		}
	}
	return kept
}

func (t *timeline) length() int64 { return t.Last.UnixMilli() - t.First.UnixMilli() }

// x is in percent of the timeline's width.
func (t *timeline) x(milli int64) float64 { return percent(milli-t.First.UnixMilli(), t.length()) }

// Lasting says how long the timeline is.
func (t *timeline) Lasting() string { return lasting(t.Last.Sub(t.First)) }

// Ticks returns an SVG path for each how, in a box of 100 by 20. A tick is
// taller for each doubling of the rows that it stands for.
func (t *timeline) Ticks() map[events.How]string {
	paths := map[events.How]string{}
	for _, m := range t.merged(slices.Clone(t.ticks)) {
		half := min(3+math.Round(math.Log2(float64(m.count))), 7)
		paths[m.how] += fmt.Sprintf("M%g %gv%g", t.x(m.from), 10-half, 2*half)
	}
	return paths
}

// Bands returns an SVG path around the bursts, in the same box.
func (t *timeline) Bands() string {
	var path strings.Builder
	for _, m := range t.merged(slices.Clone(t.bands)) {
		fmt.Fprintf(&path, "M%g 3H%gV17H%[1]gz", t.x(m.from), t.x(m.to))
	}
	return path.String()
}
