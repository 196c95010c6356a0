package listing

import (
	"bufio"
	"cmp"
	"io"
	"strconv"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// rowsMeasured is how many rows are held back to find the columns' widths.
// In a longer listing a column can still grow, under a new heading.
const rowsMeasured = 5000

// The columns. All but the last are ASCII, so their length is their width.
const (
	seqColumn = iota
	timeColumn
	machineColumn
	projectColumn
	sessionColumn
	sourceColumn
	toolColumn
	aimColumn
	howColumn
	byColumn
	whyColumn
	columns
)

var heading = [columns]string{"SEQ", "TIME", "MACHINE", "PROJECT", "SESSION", "SOURCE", "TOOL", "AIM", "HOW", "BY", "WHY"}

type table struct {
	out      *bufio.Writer
	zone     *time.Location
	colour   bool
	machines bool

	widths, headed [whyColumn]int // Now, and when the heading was last written.
	// The cells held back, end to end, so that a row costs no allocation.
	text []byte
	rows []heldRow
}

type heldRow struct {
	lengths [columns]int
	how     style
}

// NewTable returns an Output that writes aligned columns, with times in zone.
// Only with machines does it have a column for them.
func NewTable(w io.Writer, zone *time.Location, colour, machines bool) Output {
	t := &table{out: bufio.NewWriterSize(w, bufferBytes), zone: zone, colour: colour, machines: machines}
	for i := range t.widths {
		t.widths[i] = len(heading[i])
	}
	return t
}

func (t *table) Add(row *events.Row) error {
	held := heldRow{how: styleOf(row.How)}
	names := [columns]string{
		sessionColumn: digest.ShortSession(row.Session), sourceColumn: row.Source, toolColumn: row.Tool,
		howColumn: string(row.How), byColumn: cmp.Or(row.By, None), whyColumn: row.Why,
		machineColumn: row.Machine, projectColumn: cmp.Or(row.Project, None), aimColumn: cmp.Or(string(row.Aim), None),
	}
	for i, name := range names {
		start := len(t.text)
		switch i {
		case seqColumn:
			t.text = strconv.AppendUint(t.text, row.Seq, 10)
		case timeColumn:
			t.text = row.Time.In(t.zone).AppendFormat(t.text, time.DateTime)
		case machineColumn:
			if t.machines {
				t.text = append(t.text, name...)
			}
		default:
			t.text = append(t.text, name...)
		}
		if held.lengths[i] = len(t.text) - start; i < whyColumn {
			t.widths[i] = max(t.widths[i], held.lengths[i])
		}
	}
	if t.rows = append(t.rows, held); len(t.rows) == rowsMeasured {
		return t.Flush()
	}
	return nil
}

func (t *table) Flush() error {
	if len(t.rows) > 0 && t.headed != t.widths {
		t.headed = t.widths
		for i, title := range heading {
			t.writeCell(i, []byte(title), bold)
		}
	}
	text := t.text
	for _, row := range t.rows {
		styles := [columns]style{seqColumn: faint, timeColumn: faint, toolColumn: bold, howColumn: row.how}
		for i, length := range row.lengths {
			t.writeCell(i, text[:length], styles[i])
			text = text[length:]
		}
	}
	t.text, t.rows = t.text[:0], t.rows[:0]
	return t.out.Flush()
}

// writeCell leaves a failed write for the buffer's Flush to report.
func (t *table) writeCell(column int, text []byte, s style) {
	const gap = 2
	if column == machineColumn && !t.machines {
		return
	}
	cell := t.out.AvailableBuffer()
	if t.colour && s != plain {
		cell = append(append(append(cell, s...), text...), reset...)
	} else {
		cell = append(cell, text...)
	}
	if column == whyColumn {
		cell = append(cell, '\n')
	} else {
		for range t.widths[column] - len(text) + gap {
			cell = append(cell, ' ')
		}
	}
	_, _ = t.out.Write(cell)
}
