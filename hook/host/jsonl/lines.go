package jsonl

import (
	"bufio"
	"errors"
	"io"
	"math"
	"strings"
	"unsafe"

	"github.com/agent-tripwire/tripwire/hook/skim"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	blockBytes = 128 << 10
	// Of a longer line, the long strings lose their middles.
	maxLineBytes = 2 << 20
	// A line that holds a call's arguments is read whole up to this, so that padding hides no aim.
	maxWholeBytes = 64 << 20
)

var (
	longLineShape skim.Shape
	longLineField = longLineShape.Condensed(maxLineBytes, "line")
)

// Line is one line of a transcript, without the space around it.
type Line struct {
	Text    string
	Offset  int64
	Clipped bool // Its long strings lost their middles.
	Cut     bool // Even so it did not fit, and lost its end.

	size  int64 // In the file.
	ended bool  // By a newline. If not, it may be half written.
}

func (l Line) end() int64 { return l.Offset + l.size }

// lineReader reads lines of any length in bounded memory. It can be used again.
type lineReader struct {
	lines     store.Lines
	offset    int64
	condenser *skim.Scanner
	condensed bool // The line in hand went to the condenser.
}

func (r *lineReader) start(file io.ReaderAt, offset int64, block int) {
	if r.lines.Source == nil {
		r.lines = store.Lines{Source: bufio.NewReaderSize(nil, block), Limit: maxLineBytes, Overflow: r}
	}
	r.offset = offset
	r.lines.Source.Reset(io.NewSectionReader(file, offset, math.MaxInt64-offset))
}

// Write takes a line that is too long to hold.
func (r *lineReader) Write(piece []byte) (int, error) {
	if r.condenser == nil {
		r.condenser = longLineShape.NewScanner()
	}
	if !r.condensed {
		r.condensed = true
		r.condenser.Reset()
		r.condenser.Feed([]byte(`{"line":`))
	}
	r.condenser.Feed(piece)
	return len(piece), nil
}

// next returns a line that is valid until the next call, and one of size zero at the end.
func (r *lineReader) next() (Line, error) {
	r.condensed = false
	read, err := r.lines.Next()
	line, data := Line{Offset: r.offset, Clipped: read.TooLong, size: read.Size, ended: err == nil}, read.Data
	if r.offset += read.Size; read.TooLong {
		if data = r.condenser.Raw(longLineField); len(data) == 0 {
			data = []byte("?")
		}
		line.Cut = len(data) > maxLineBytes-1<<10
	}
	line.Text = textOf(data)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return line, err
}

// textOf shares data's memory: most lines are only searched, and a copy would double the cost of that.
func textOf(data []byte) string {
	return strings.TrimSpace(strings.TrimPrefix(unsafe.String(unsafe.SliceData(data), len(data)), "\uFEFF"))
}

// Mentions reports whether a line holds a word.
func Mentions(line, word string) bool { return index(line, word) >= 0 }

// index is [strings.Index], but looks first for the word's underscore or capital,
// since quotes and small letters are everywhere.
func index(text, word string) int {
	lead := max(strings.IndexFunc(word, func(c rune) bool { return c == '_' || 'A' <= c && c <= 'Z' }), 0)
	for from := lead; from < len(text); from++ {
		at := strings.Index(text[from:], word[lead:])
		if at < 0 {
			break
		}
		if from += at; strings.HasPrefix(text[from-lead:], word) {
			return from - lead
		}
	}
	return -1
}
