package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/digest/listing"
)

// dimensions are the filters by which a tally counts, as page.js names them.
var dimensions = [...]string{"period", "level", "day", "project", "aim", "by", "rule", "tool", "how", "source", "machine"}

// The first dimensions have few values, and are never given up. The day is given up last.
const dayDimension = 2

// cell has a value for each dimension.
type cell [len(dimensions)]string

func cellOf(e entry, day string) cell {
	return cell{
		string(e.period), e.verdict.Level.String(), day, e.Project, string(e.Aim), e.By,
		listing.RuleName(e.verdict.Kind.Rule), e.Tool, string(e.How), e.Source, e.Machine,
	}
}

// What a tally has room for.
const maxCells, maxValueBytes = 3000, 40_000

// tally counts every row by its cell, so that the page can give exact counts of
// rows that it does not hold. When it outgrows its room, it gives up the
// dimension that has the most values.
type tally struct {
	cells      map[cell]*int
	givenUp    [len(dimensions)]bool
	values     [len(dimensions)]map[string]string // Each value, in memory of its own.
	valueBytes int
}

func newTally(byDay bool) *tally {
	t := &tally{cells: map[cell]*int{}}
	t.givenUp[dayDimension] = !byDay
	for i := range t.values {
		t.values[i] = map[string]string{}
	}
	return t
}

func (t *tally) add(c cell) {
	for i := range c {
		if t.givenUp[i] {
			c[i] = ""
		}
	}
	if count := t.cells[c]; count != nil {
		*count++
		return
	}
	for i, value := range c {
		own, known := t.values[i][value]
		if !known {
			own = strings.Clone(value)
			t.values[i][own], t.valueBytes = own, t.valueBytes+len(own)
		}
		c[i] = own
	}
	t.cells[c] = new(1)
	for len(t.cells) > maxCells || t.valueBytes > maxValueBytes {
		t.giveUp(t.widest())
	}
}

func (t *tally) widest() int {
	widest, most := dayDimension, 1
	for i := dayDimension + 1; i < len(dimensions); i++ {
		if len(t.values[i]) > most {
			widest, most = i, len(t.values[i])
		}
	}
	return widest
}

func (t *tally) giveUp(dimension int) {
	for value := range t.values[dimension] {
		t.valueBytes -= len(value)
	}
	clear(t.values[dimension])
	merged := map[cell]*int{}
	for c, count := range t.cells {
		c[dimension] = ""
		if other := merged[c]; other != nil {
			*count += *other
		}
		merged[c] = count
	}
	t.cells, t.givenUp[dimension] = merged, true
}

// tallyData is a tally as page.js reads it. A cell is its count, and then a text for each dimension.
type tallyData struct {
	Dimensions []string `json:"dimensions"`
	Cells      [][]int  `json:"cells"`
}

func (t *tally) data(texts *texts) tallyData {
	data := tallyData{Cells: [][]int{}}
	for i, name := range dimensions {
		if !t.givenUp[i] {
			data.Dimensions = append(data.Dimensions, name)
		}
	}
	for _, c := range slices.SortedFunc(maps.Keys(t.cells), func(a, b cell) int { return slices.Compare(a[:], b[:]) }) {
		numbers := []int{*t.cells[c]}
		for i, value := range c {
			if !t.givenUp[i] {
				numbers = append(numbers, texts.index(cmp.Or(value, listing.None)))
			}
		}
		data.Cells = append(data.Cells, numbers)
	}
	return data
}
