package jsonl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// Transcript is a file in the middle of one pass.
type Transcript struct {
	*host.Reading
	Path string
	Line Line // The one in hand.

	*lineReaders
	file     io.ReaderAt
	start    int64 // Where this pass began.
	counted  bool  // The line in hand is counted as not understood, or must not be.
	searched int64 // The bytes that Back has looked through.
	// requests has the places of the last lines that were noted, newest first.
	requests [maxRequests]Line
}

// lineReaders has one reader for each way of reading, so that the lines of one outlast those of another.
type lineReaders struct {
	main, head, back, since lineReader
	block                   []byte
}

// Resumed reports whether earlier lines were left to an earlier pass.
func (t *Transcript) Resumed() bool { return t.start > 0 }

// Stem returns the file's name without its endings.
func (t *Transcript) Stem() string {
	stem, _, _ := strings.Cut(filepath.Base(t.Path), ".jsonl")
	return stem
}

// Report tells of a call that ended in the line in hand. With no session, the file's name stands for one.
func (t *Transcript) Report(call host.Call) {
	if call.Session == "" {
		call.Session = t.Stem()
	}
	t.Reading.Report(call, t)
}

// Before implements [host.Position].
func (t *Transcript) Before() host.Checkpoint { return checkpointAt(t.file, t.Line.Offset).encode() }

// String implements [host.Position]. It reads the file up to the line in hand.
func (t *Transcript) String() string { return LineAt(t.file, t.Line.Offset) }

// LineAt says to a person which line of a file holds an offset.
func LineAt(file io.ReaderAt, offset int64) string {
	number, block := 1, make([]byte, blockBytes)
	for before := io.NewSectionReader(file, 0, offset); ; {
		n, err := before.Read(block)
		if number += bytes.Count(block[:n], []byte("\n")); err != nil {
			return fmt.Sprint("line ", number)
		}
	}
}

func (t *Transcript) understand(readLine func(string)) {
	text := t.Line.Text
	if text == "" {
		return
	}
	defer func() {
		// A bug must cost one line, not every line after it.
		if recover() != nil {
			t.NotUnderstood()
		}
	}()
	if text[0] != '{' || text[len(text)-1] != '}' && !t.Line.Cut {
		t.NotUnderstood()
		return
	}
	readLine(text)
}

// NotUnderstood counts the line in hand, once.
func (t *Transcript) NotUnderstood() {
	if !t.counted {
		t.counted = true
		t.Reading.NotUnderstood()
	}
}

// CheckTorn counts an odd line if it is not even JSON, as when a host that
// crashed in one line wrote the next onto its end.
func (t *Transcript) CheckTorn() {
	if !t.Line.Cut && !json.Valid([]byte(t.Line.Text)) {
		t.NotUnderstood()
	}
}

// Whole returns a line with its long strings, unless it is past all reason.
func (t *Transcript) Whole(line Line) Line {
	if !line.Clipped || line.size > maxWholeBytes {
		return line
	}
	data := make([]byte, line.size)
	if n, _ := t.file.ReadAt(data, line.Offset); n == len(data) {
		line.Text, line.Clipped, line.Cut = textOf(data), false, false
	}
	return line
}

// Head yields the file's first lines, in which hosts say what the session is.
// Each is valid until the next.
func (t *Transcript) Head() iter.Seq[string] {
	const maxLines = 64
	return func(yield func(string) bool) {
		t.head.start(t.file, 0, 16<<10)
		for range maxLines {
			if line, err := t.head.next(); err != nil || line.size == 0 || !yield(line.Text) {
				return
			}
		}
	}
}

// Since yields the lines between an earlier one and the one in hand. Each is valid until the next.
func (t *Transcript) Since(earlier Line) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for t.since.start(t.file, earlier.end(), 4<<10); t.since.offset < t.Line.Offset; {
			if line, err := t.since.next(); err != nil || line.size == 0 || !yield(line) {
				return
			}
		}
	}
}
