// Package rowsort puts any number of rows in order of time, in bounded memory.
// It is a merge sort: all but the last chunk wait in a private temporary file.
package rowsort

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// ChunkRows is how many rows are sorted in memory at once.
const ChunkRows = 8 << 10

// Sorter takes rows, and gives them back in order. The zero Sorter is ready to
// use, and must be closed.
type Sorter struct {
	// ByMachine puts all of one machine's rows before the next one's.
	ByMachine bool

	text  []byte // The lines of the chunk in memory, end to end.
	lines []line

	file *os.File
	ends []int64 // Of the chunks in the file.
}

type key struct {
	machine string
	millis  int64
	seq     uint64
}

func (k key) compare(other key) int {
	return cmp.Or(strings.Compare(k.machine, other.machine), cmp.Compare(k.millis, other.millis), cmp.Compare(k.seq, other.seq))
}

func (s *Sorter) keyOf(row *events.Row) key {
	k := key{millis: row.Time.UnixMilli(), seq: row.Seq}
	if s.ByMachine {
		k.machine = strings.Clone(row.Machine)
	}
	return k
}

type line struct {
	key
	start, end int
}

// Add takes a row, and keeps none of its memory.
func (s *Sorter) Add(row *events.Row) error {
	start := len(s.text)
	s.text = append(row.AppendJSON(s.text), '\n')
	s.lines = append(s.lines, line{s.keyOf(row), start, len(s.text)})
	if len(s.lines) < ChunkRows {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("cannot sort the rows in a temporary file: %w; set TMPDIR", err)
	}
	return nil
}

// write writes the chunk in memory in order.
func (s *Sorter) write(to io.Writer) error {
	slices.SortStableFunc(s.lines, func(a, b line) int { return a.compare(b.key) })
	out := bufio.NewWriterSize(to, 64<<10)
	for _, line := range s.lines {
		_, _ = out.Write(s.text[line.start:line.end]) // Flush has the error.
	}
	return out.Flush()
}

func (s *Sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tripwire-sort-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // Where that works on an open file, not even a kill leaves it behind.
	}
	if err := s.write(s.file); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.ends, s.text, s.lines = append(s.ends, end), s.text[:0], s.lines[:0]
	return err
}

// Close removes the temporary file.
func (s *Sorter) Close() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name())
	}
}

// Each calls visit with the rows in order, until it returns false. A row's
// strings are in memory of their own. Each may be called again.
func (s *Sorter) Each(visit func(*events.Row) bool) error {
	var last bytes.Buffer
	_ = s.write(&last) // A buffer does not fail.
	sources, start := []io.Reader{&last}, int64(0)
	for _, end := range s.ends {
		sources, start = append(sources, io.NewSectionReader(s.file, start, end-start)), end
	}
	var open chunks
	for _, lines := range sources {
		c := &chunk{lines: bufio.NewReaderSize(lines, 16<<10)}
		more, err := s.advance(c)
		if err != nil {
			return err
		}
		if more {
			heap.Push(&open, c)
		}
	}
	for len(open) > 0 && visit(&open[0].row) {
		more, err := s.advance(open[0])
		switch {
		case err != nil:
			return err
		case more:
			heap.Fix(&open, 0)
		default:
			heap.Pop(&open)
		}
	}
	return nil
}

// chunk is a sorted run of rows, and the first that has not been visited.
type chunk struct {
	lines *bufio.Reader
	row   events.Row
	key   key
}

func (s *Sorter) advance(c *chunk) (more bool, err error) {
	line, err := c.lines.ReadBytes('\n')
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	err = c.row.UnmarshalJSON(line[:len(line)-1])
	c.key = s.keyOf(&c.row)
	return true, err
}

// chunks is a [heap.Interface] with the earliest row on top.
type chunks []*chunk

func (h chunks) Len() int      { return len(h) }
func (h chunks) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *chunks) Push(c any)   { *h = append(*h, c.(*chunk)) }

func (h chunks) Less(i, j int) bool { return h[i].key.compare(h[j].key) < 0 }

func (h *chunks) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
