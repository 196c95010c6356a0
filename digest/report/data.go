package report

import (
	"cmp"
	"encoding/json"
	"html/template"
	"slices"
	"strconv"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// heldRow is a row that the page holds, if there is room.
type heldRow struct {
	row    events.Row
	level  triage.Level
	period period
	rank   rank
	index  int
}

func newHeldRow(e entry, place rank, index int) heldRow {
	row := *e.Row
	row.Call, row.Prev = "", "" // The page has no use for them.
	return heldRow{row.Clone(), e.verdict.Level, e.period, place, index}
}

// pageData is what page.js reads. Most text is given by its index in Texts.
type pageData struct {
	Texts []string `json:"texts"`
	// Kinds each have: like, project, source, by, rule, tool, how, aim.
	Kinds [][8]int `json:"kinds"`
	// Sessions each have: id, short id, machine.
	Sessions [][3]int `json:"sessions"`
	// Rows each have: seconds on the local clock, seq, level, period, kind, session, why, agent. The oldest is first.
	Rows    [][8]int64  `json:"rows"`
	Tallies []tallyData `json:"tallies"`

	// Asked is the period of the report's own filter. Periods has the two that are compared.
	Asked   bounds            `json:"asked"`
	Periods map[period]bounds `json:"periods"`
	Bounded bool              `json:"bounded"`
	// Log starts the command that lists the rows, and Flags are the report's own, quoted for a shell.
	Log   string            `json:"log"`
	Flags map[string]string `json:"flags"`
	// Show starts the command for one row.
	Show     string `json:"show"`
	Exported bool   `json:"exported"`
	Several  bool   `json:"several"`
}

// bounds is a period as the values of --since and --until, and the days to draw for it.
type bounds struct {
	Since string `json:"since,omitempty"`
	Until string `json:"until,omitempty"`
	First string `json:"first"`
	Last  string `json:"last"`
}

// boundsOf draws an open period up to today, so that a silent week shows as one.
func (p *page) boundsOf(of listing.Period) bounds {
	const moment = "2006-01-02T15:04:05.000Z07:00"
	// A row's time is whole milliseconds.
	roundUp := func(t time.Time) time.Time {
		return t.Add(time.Millisecond - 1).Truncate(time.Millisecond).In(p.Now.Location())
	}
	layout := func(end time.Time) string {
		if isMidnight(end) {
			return time.DateOnly
		}
		return moment
	}
	var b bounds
	drawn := p.Span
	drawn.add(p.end.Add(-1))
	if !of.From.IsZero() {
		drawn.First = roundUp(of.From)
		b.Since = drawn.First.Format(layout(drawn.First))
	}
	if !of.To.IsZero() {
		drawn.Last = roundUp(of.To).Add(-time.Millisecond)
		b.Until = drawn.Last.Format(layout(roundUp(of.To)))
	}
	b.First, b.Last = p.days.of(drawn.First), p.days.of(drawn.Last)
	return b
}

// texts gives each distinct text an index.
type texts struct {
	list    []string
	indexes map[string]int
	bytes   int // That the list takes as JSON.
}

func (t *texts) index(text string) int {
	i, known := t.indexes[text]
	if !known {
		quoted, _ := json.Marshal(text) // A string always encodes.
		i, t.list, t.bytes = len(t.list), append(t.list, text), t.bytes+len(quoted)+len(",")
		t.indexes[text] = i
	}
	return i
}

// data returns the JSON for page.js, with as many rows as fit in so many bytes.
// The encoder escapes every < and &, so no row can end the script element.
func (p *page) data(room int) (template.JS, error) {
	t := &texts{list: []string{}, indexes: map[string]int{}}
	d := pageData{
		Kinds: [][8]int{}, Sessions: [][3]int{}, Rows: [][8]int64{},
		Tallies: []tallyData{p.tallies[0].data(t), p.tallies[1].data(t)},
		Asked:   p.boundsOf(p.filter.Period), Bounded: p.Bounded(),
		Periods: map[period]bounds{thisPeriod: p.boundsOf(p.This), periodBefore: p.boundsOf(p.Before)},
		Log:     logCommand(p.Program, p.paths), Flags: p.filter.Flags(), Show: p.programForSeqs() + " show",
		Exported: p.Exported, Several: p.Several,
	}
	for name, value := range d.Flags {
		d.Flags[name] = quote(value)
	}
	fixed, err := json.Marshal(d)
	if err != nil {
		return "", err
	}
	p.addRows(&d, t, room-len(fixed))
	d.Texts = t.list
	whole, err := json.Marshal(d)
	return template.JS(whole), err
}

// addRows adds rows by their rank, until they and the texts would take more than room.
func (p *page) addRows(d *pageData, t *texts, room int) {
	const longestRow = 4000 // With all of its texts new, and escaped.
	slices.SortFunc(p.held, func(a, b heldRow) int { return cmp.Or(a.rank.compare(b.rank), b.index-a.index) })
	kinds, sessions := map[triage.Kind]int{}, map[sessionKey]int{}
	type encoded struct {
		*heldRow
		numbers [8]int64
	}
	var rows []encoded
	for i := 0; i < len(p.held) && room-t.bytes > longestRow; i++ {
		held, row := &p.held[i], &p.held[i].row
		kind, session := triage.KindOf(row), sessionKey{row.Machine, row.Session}
		if _, known := kinds[kind]; !known {
			var numbers [8]int
			for i, text := range [...]string{p.names.of(row), kind.Project, kind.Source, kind.By, listing.RuleName(kind.Rule), kind.Tool, string(kind.How), string(kind.Aim)} {
				numbers[i] = t.index(cmp.Or(text, listing.None))
			}
			kinds[kind], d.Kinds, room = len(d.Kinds), append(d.Kinds, numbers), room-encodedLength(numbers[:])
		}
		if _, known := sessions[session]; !known {
			numbers := [3]int{t.index(row.Session), t.index(digest.ShortSession(row.Session)), t.index(row.Machine)}
			sessions[session], d.Sessions, room = len(d.Sessions), append(d.Sessions, numbers), room-encodedLength(numbers[:])
		}
		_, offset := row.Time.In(p.Now.Location()).Zone()
		numbers := [8]int64{row.Time.Unix() + int64(offset), int64(row.Seq)}
		for i, index := range [...]int{t.index(held.level.String()), t.index(string(held.period)), kinds[kind], sessions[session], t.index(row.Why), t.index(row.Agent)} {
			numbers[2+i] = int64(index)
		}
		rows, room = append(rows, encoded{held, numbers}), room-encodedLength(numbers[:])
	}
	slices.SortFunc(rows, func(a, b encoded) int { return cmp.Or(a.row.Time.Compare(b.row.Time), a.index-b.index) })
	for _, row := range rows {
		d.Rows = append(d.Rows, row.numbers)
	}
}

// encodedLength is what a list of numbers takes in a JSON list of such lists.
func encodedLength[N int | int64](numbers []N) int {
	length := len("[]")
	for _, n := range numbers {
		length += len(strconv.FormatInt(int64(n), 10)) + len(",")
	}
	return length
}
