package digest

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

	"github.com/agent-tripwire/tripwire/hook/events"
)

// chunkRows is how many rows are sorted in memory at once.
const chunkRows = 8 << 10

// readByTime calls visit with the rows after a position in order of time, each in
// memory of its own. The log has them in the order of storing, so this is a merge
// sort: all but the last chunk wait in a private temporary file.
func readByTime(log *events.Log, from events.Position, visit func(*events.Row) error) (events.Reading, error) {
	var s sorter
	defer s.close()
	var spillErr error
	reading, err := log.Read(from, func(row *events.Row) bool {
		if s.add(row); len(s.lines) == chunkRows {
			spillErr = s.spill()
		}
		return spillErr == nil
	})
	switch {
	case err != nil:
		return reading, fmt.Errorf("cannot read the log: %w", err)
	case spillErr != nil:
		return reading, fmt.Errorf("cannot sort the rows in a temporary file: %w; set TMPDIR, or give --since", spillErr)
	}
	return reading, s.merge(visit)
}

type sorter struct {
	text  []byte // The lines of the chunk in memory, end to end.
	lines []sortedLine

	file    *os.File
	written int64
	spilled []io.Reader
}

type sortedLine struct {
	millis     int64
	start, end int
}

func (s *sorter) add(row *events.Row) {
	start := len(s.text)
	s.text = append(row.AppendJSON(s.text), '\n')
	s.lines = append(s.lines, sortedLine{row.Time.UnixMilli(), start, len(s.text)})
}

// drain writes the chunk in memory in order, and empties it.
func (s *sorter) drain(to io.Writer) error {
	slices.SortStableFunc(s.lines, func(a, b sortedLine) int { return cmp.Compare(a.millis, b.millis) })
	out := bufio.NewWriterSize(to, 64<<10)
	for _, line := range s.lines {
		_, _ = out.Write(s.text[line.start:line.end]) // Flush has the error.
	}
	s.text, s.lines = s.text[:0], s.lines[:0]
	return out.Flush()
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tripwire-sort-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // Where that works on an open file, not even a kill leaves it behind.
	}
	size := int64(len(s.text))
	s.spilled, s.written = append(s.spilled, io.NewSectionReader(s.file, s.written, size)), s.written+size
	return s.drain(s.file)
}

func (s *sorter) close() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name())
	}
}

func (s *sorter) merge(visit func(*events.Row) error) error {
	var last bytes.Buffer
	_ = s.drain(&last) // A buffer does not fail.
	var open chunks
	for _, lines := range append(s.spilled, &last) {
		c := &chunk{lines: bufio.NewReaderSize(lines, 16<<10)}
		more, err := c.next()
		if err != nil {
			return err
		}
		if more {
			heap.Push(&open, c)
		}
	}
	for len(open) > 0 {
		if err := visit(&open[0].row); err != nil {
			return err
		}
		more, err := open[0].next()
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
}

func (c *chunk) next() (more bool, err error) {
	line, err := c.lines.ReadBytes('\n')
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, c.row.UnmarshalJSON(line[:len(line)-1])
}

// chunks is a [heap.Interface] with the earliest row on top.
type chunks []*chunk

func (h chunks) Len() int      { return len(h) }
func (h chunks) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *chunks) Push(c any)   { *h = append(*h, c.(*chunk)) }

func (h chunks) Less(i, j int) bool {
	return cmp.Or(h[i].row.Time.Compare(h[j].row.Time), cmp.Compare(h[i].row.Seq, h[j].row.Seq)) < 0
}

func (h *chunks) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
