package report

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// page is the second pass, and all that page.html shows.
type page struct {
	Machine, Program, Drill, Retention string
	Warnings                           []digest.Note
	Head                               events.Head
	Made                               time.Time
	BurstRule                          settings.Burst

	Rows, Sessions, Bursts int
	Span                   span
	Chart                  *chart
	Tools, Guards, Rules   ranking

	seed      maphash.Seed
	hows      map[events.How]int
	timelines map[key]*timeline
	lines     map[key]*line
}

func newPage(s *survey, rule settings.Burst) *page {
	charted := s.plausible
	if !charted.set {
		charted = s.all
	}
	return &page{
		BurstRule: rule, Sessions: len(s.sessionsSeen), Span: charted, Chart: newChart(charted, s.now.Location()),
		Tools: newRanking(s.tools), Guards: newRanking(s.guards), Rules: newRanking(s.rules),
		seed: s.seed, hows: map[events.How]int{},
		timelines: reserve[timeline](maxTimelines, s.burstSessions.keys(), s.sessions.keys()),
		lines:     reserve[line](maxLines, s.rare.lines(maxRareLines), s.burstLines.keys(), s.lines.keys()),
	}
}

func (p *page) add(row *events.Row, a *triage.Assessment) {
	k, how := keysOf(p.seed, row), known(row.How)
	if a.RaisesBurst {
		p.Bursts++
	}
	p.Rows++
	p.hows[how]++
	p.Chart.add(row.Time, how, a.RaisesBurst)
	p.Tools.add(k.tool, row.Tool, "")
	p.Guards.add(k.guard, row.By, "")
	p.Rules.add(k.rule, row.Why, row.By)
	if t := p.timelines[k.session]; t != nil {
		t.add(row, a)
	}
	if l := p.lines[k.line]; l != nil {
		l.add(row)
	}
}

// SessionCount is the number of sessions, in words.
func (p *page) SessionCount() string {
	if p.Sessions > maxSessionsCounted {
		return number(maxSessionsCounted) + "+"
	}
	return number(p.Sessions)
}

// howCount is how many rows have one how.
type howCount struct {
	How   events.How
	Count int
}

// inOrder lists counts in the same order everywhere on the page.
func inOrder(counts map[events.How]int) []howCount {
	var list []howCount
	for _, how := range slices.Concat(events.Hows, []events.How{unknownHow}) {
		if counts[how] > 0 {
			list = append(list, howCount{how, counts[how]})
		}
	}
	return list
}

// Hows is the legend.
func (p *page) Hows() []howCount { return inOrder(p.hows) }

// Timelines returns the sessions with bursts first, and otherwise the newest first.
func (p *page) Timelines() []*timeline {
	return filled(p.timelines, func(t *timeline) int { return t.Count }, func(a, b *timeline) int {
		return cmp.Or(cmp.Compare(min(b.Bursts, 1), min(a.Bursts, 1)), b.Last.Compare(a.Last), cmp.Compare(a.Session, b.Session))
	})
}

// line is one line of the table: the rows of one session that say the same thing.
type line struct {
	span
	Row   events.Row // The first that was stored.
	Count int
}

func (l *line) add(row *events.Row) {
	if l.Count++; l.Count == 1 {
		l.Row = row.Clone()
	}
	l.span.add(row.Time)
}

// Kind is the line's how, as the legend has it.
func (l *line) Kind() events.How { return known(l.Row.How) }

// Lines returns the table, newest first.
func (p *page) Lines() []*line {
	return filled(p.lines, func(l *line) int { return l.Count }, func(a, b *line) int {
		return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(b.Row.Seq, a.Row.Seq))
	})
}

// Unlisted counts the rows for which the table had no room.
func (p *page) Unlisted() int {
	left := p.Rows
	for _, l := range p.lines {
		left -= l.Count
	}
	return left
}

// ranking counts the candidates for a list of the most frequent.
type ranking map[key]*rank

type rank struct {
	Name, Detail string
	Count        int
	Share        float64 // Of the first one's count, in percent.
}

func newRanking(candidates frequent) ranking {
	return reserve[rank](maxCandidates, slices.Collect(maps.Keys(candidates)))
}

func (r ranking) add(k key, name, detail string) {
	if entry := r[k]; entry != nil {
		if entry.Count++; entry.Count == 1 {
			entry.Name, entry.Detail = strings.Clone(name), strings.Clone(detail)
		}
	}
}

// Top returns the most frequent first.
func (r ranking) Top() []*rank {
	top := filled(r, func(entry *rank) int { return entry.Count }, func(a, b *rank) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Detail, b.Detail))
	})
	top = top[:min(len(top), maxRanked)]
	for _, entry := range top {
		entry.Share = percent(entry.Count, top[0].Count)
	}
	return top
}
