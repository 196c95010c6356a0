package jsonl

import (
	"bytes"
	"slices"

	"github.com/agent-tripwire/tripwire/hook/skim"
)

const (
	// maxEventBytes is more than a model can write in one call. Of a longer event, the long strings lose their middles.
	maxEventBytes = 1 << 20
	// maxTextBytes is how much is kept of a line that is no JSON.
	maxTextBytes = 256 << 10
)

var (
	elementShape skim.Shape
	_            = elementShape.Present("type")
)

// Splitter cuts output into lines as it goes by, in bounded memory. A line that
// is an array of objects gives one for each. What it hands on is valid during the call.
type Splitter struct {
	// Object takes each line that starts as a JSON object. It may be nil.
	Object func(text string, clipped bool)
	// Text takes the other lines, for as long as WantsText says so.
	Text      func(line string)
	WantsText func() bool

	state    splitState
	held     []byte     // The start of a line whose end has not come.
	long     lineReader // For its condenser.
	elements *skim.Scanner
}

type splitState int

const (
	atStart splitState = iota
	inObject
	inArray
	inText
)

// Write takes the next bytes.
func (s *Splitter) Write(chunk []byte) {
	for len(chunk) > 0 {
		if s.state == atStart {
			chunk = s.begin(chunk)
		}
		piece, rest, ended := bytes.Cut(chunk, []byte("\n"))
		switch chunk = rest; {
		case s.state == inArray:
			s.addElements(piece)
			if ended {
				s.End()
			}
		case ended:
			s.finish(piece)
			s.state = atStart
		default:
			s.add(piece)
		}
	}
}

// End takes a last line that has no newline.
func (s *Splitter) End() {
	s.finish(nil)
	s.state = atStart
}

// begin decides what the line is. It passes over text that nobody wants in one search, however short its lines.
func (s *Splitter) begin(chunk []byte) []byte {
	if chunk[0] != '{' && !s.WantsText() {
		next := bytes.IndexByte(chunk, '{')
		if next < 0 {
			next = len(chunk) - 1
		}
		chunk = chunk[bytes.LastIndexByte(chunk[:next], '\n')+1:]
	}
	switch {
	case s.Object != nil && chunk[0] == '{':
		s.state = inObject
	case s.Object != nil && chunk[0] == '[' && (len(chunk) == 1 || chunk[1] == '{'):
		if s.state = inArray; s.elements == nil {
			s.elements = elementShape.NewScanner()
		}
		s.elements.Reset()
	default:
		s.state = inText
	}
	return chunk
}

func (s *Splitter) addElements(piece []byte) {
	for len(piece) > 0 {
		rest, done := s.elements.Feed(piece)
		part := piece[:len(piece)-len(rest)]
		if len(s.held) == 0 && !s.long.condensed {
			part = bytes.TrimLeft(part, "[], \r")
		}
		if piece = rest; !done {
			s.add(part)
			return
		}
		s.finish(part)
	}
}

func (s *Splitter) add(piece []byte) {
	switch {
	case s.state == inText:
		s.held = append(s.held, piece[:min(len(piece), maxTextBytes-len(s.held))]...)
	case !s.long.condensed && len(s.held)+len(piece) <= maxEventBytes:
		if len(s.held) > blockBytes {
			s.held = slices.Grow(s.held, maxEventBytes-len(s.held)) // One step leaves less garbage than many.
		}
		s.held = append(s.held, piece...)
	default:
		_, _ = s.long.Write(s.held)
		_, _ = s.long.Write(piece)
		s.held = s.held[:0]
	}
}

// finish hands on the line that piece ends. Most lie whole in one chunk, and are not copied.
func (s *Splitter) finish(piece []byte) {
	if len(s.held) > 0 || s.long.condensed {
		s.add(piece)
		piece = s.held
	}
	clipped := s.long.condensed
	if clipped {
		piece = s.long.condenser.Raw(longLineField)
	}
	s.held, s.long.condensed = s.held[:0], false
	switch text := textOf(piece); {
	case text == "":
	case s.state != inText:
		s.Object(text, clipped)
	case s.WantsText():
		s.Text(text)
	}
}
