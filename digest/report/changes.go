package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/hook/events"
)

const maxChanges = 40

// field is a field of a row by which the periods are compared.
type field struct {
	Name string
	of   func(*events.Row) string
}

var comparisons = [...]field{
	{"project", func(row *events.Row) string { return row.Project }},
	{"aim", func(row *events.Row) string { return string(row.Aim) }},
	{"machine", func(row *events.Row) string { return row.Machine }},
}

// key ignores letter case, as a filter does.
func (f field) key(row *events.Row) string { return strings.ToLower(cmp.Or(f.of(row), listing.None)) }

// change is the rows of one value in both periods.
type change struct {
	Value        string
	This, Before int
	// The shares are of the largest count in the table, in percent.
	ThisShare, BeforeShare float64
}

func (c *change) count(in period) {
	switch in {
	case thisPeriod:
		c.This++
	case periodBefore:
		c.Before++
	case neither:
	}
}

func (c *change) size() int { return max(c.This-c.Before, c.Before-c.This) }

// Direction is "up", "down" or "same".
func (c *change) Direction() string {
	return [...]string{"down", "same", "up"}[1+cmp.Compare(c.This, c.Before)]
}

// Difference words the change, with its sign.
func (c *change) Difference() string {
	switch {
	case c.This > c.Before:
		return "+" + number(c.size())
	case c.This < c.Before:
		return "−" + number(c.size())
	default:
		return "same"
	}
}

// comparison is both periods, by one field.
type comparison struct {
	field
	// Lines has the largest changes first. More is set if there are others.
	Lines []*change
	More  bool

	candidates frequent[string]
	byValue    map[string]*change
}

func (c *comparison) count(e entry) {
	key := c.key(e.Row)
	line := c.byValue[key]
	if line == nil {
		if !c.candidates.has(key) {
			c.More = true
			return
		}
		line = &change{Value: strings.Clone(cmp.Or(c.of(e.Row), listing.None))}
		c.byValue[strings.Clone(key)] = line
	}
	line.count(e.period)
}

func (c *comparison) finish() {
	lines := slices.SortedFunc(maps.Values(c.byValue), func(a, b *change) int {
		return cmp.Or(b.size()-a.size(), b.This-a.This, strings.Compare(a.Value, b.Value))
	})
	c.Lines, c.More = lines[:min(len(lines), maxChanges)], c.More || len(lines) > maxChanges
	largest := 0
	for _, line := range c.Lines {
		largest = max(largest, line.This, line.Before)
	}
	for _, line := range c.Lines {
		line.ThisShare, line.BeforeShare = percent(line.This, largest), percent(line.Before, largest)
	}
}
