package skim

import (
	"bytes"
	"io"

	"github.com/tidwall/gjson"
)

type state uint8

const (
	between   state = iota // Outside any message.
	junk                   // In input that is not JSON.
	beforeKey              // In an object that the shape reaches into.
	inKey
	beforeValue
	inValue // In a value that is kept or passed over whole.
	inString
)

const maxKeyBytes = 256

// Scanner reads messages: JSON objects, alone or as the elements of an array.
type Scanner struct {
	// Landmarks, if set, is asked once per long string for words to keep from its middle.
	Landmarks func() []string
	// NewSpill, if set, is asked where to write all of a [Shape.Spilled] field that passes its limit.
	NewSpill func() io.Writer

	shape  *Shape
	values []value

	state   state
	batch   bool
	objects []*node // Those that are open, outermost first.
	key     []byte
	escaped bool // The last byte was a backslash that escapes the next.
	nesting int  // Within the current value.
	buffer  fieldBuffer
}

type value struct {
	spill            io.Writer
	raw              []byte
	present, clipped bool
}

// NewScanner returns a Scanner at the start of its input.
func (s *Shape) NewScanner() *Scanner { return &Scanner{shape: s, values: make([]value, s.fields)} }

// Reset goes back to the start of an input, such as the next line.
func (s *Scanner) Reset() { s.state, s.batch, s.escaped = between, false, false }

// InMessage reports whether a message has begun and not ended.
func (s *Scanner) InMessage() bool { return s.state != between && s.state != junk }

// InBatch reports whether the last message was an element of an array.
func (s *Scanner) InBatch() bool { return s.batch }

// Has reports whether the last message has the field, with any value but null.
func (s *Scanner) Has(f Field) bool { return s.values[f].present }

// Clipped reports whether any of the field was left out.
func (s *Scanner) Clipped(f Field) bool { return s.values[f].clipped }

// Raw returns the field's JSON, which is valid until the next Feed.
func (s *Scanner) Raw(f Field) []byte { return bytes.TrimSpace(s.values[f].raw) }

// TakeSpill hands over the writer that the field went to, or nil if it was kept whole.
func (s *Scanner) TakeSpill(f Field) io.Writer {
	spill := s.values[f].spill
	s.values[f].spill = nil
	return spill
}

// Get returns a copy of the field.
func (s *Scanner) Get(f Field) gjson.Result { return gjson.ParseBytes(s.Raw(f)) }

// Read starts afresh on an input that is all there, and reports whether it holds a message.
func (s *Scanner) Read(data []byte) bool {
	s.Reset()
	_, done := s.Feed(data)
	return done
}

// Feed consumes data up to the end of a message, and returns the rest. When
// done, the message's fields can be asked for.
func (s *Scanner) Feed(data []byte) (rest []byte, done bool) {
	for len(data) > 0 {
		switch s.state {
		case junk:
			return nil, false
		case inKey:
			data = s.readKey(data)
		case inValue:
			data = s.readValue(data)
		case inString:
			data = s.readString(data)
		case beforeValue:
			data = s.startValue(data)
		case between:
			s.startMessage(data[0])
			data = data[1:]
		case beforeKey:
			c := data[0]
			data = data[1:]
			switch c {
			case '"':
				s.state, s.key = inKey, append(s.key[:0], c)
			case '}':
				s.objects = s.objects[:len(s.objects)-1]
				if len(s.objects) == 0 {
					s.state = between
					return data, true
				}
			}
		}
	}
	return nil, false
}

func (s *Scanner) startMessage(c byte) {
	switch {
	case c == '{':
		for i := range s.values {
			s.values[i] = value{raw: s.values[i].raw[:0]}
		}
		s.state, s.objects = beforeKey, append(s.objects[:0], &s.shape.root)
	case c == '[' && !s.batch:
		s.batch = true
	case isSpace(c), c == 0xEF, c == 0xBB, c == 0xBF: // The bytes of a byte order mark.
	case s.batch && (c == ',' || c == ']'):
	default:
		s.state = junk
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func (s *Scanner) readKey(data []byte) []byte {
	n, closed := s.stringSpan(data)
	s.key = append(s.key, data[:min(n, maxKeyBytes-len(s.key))]...)
	if closed {
		s.state = beforeValue
		n++
	}
	return data[n:]
}

func (s *Scanner) startValue(data []byte) []byte {
	c := data[0]
	if isSpace(c) || c == ':' {
		return data[1:]
	}
	parent := s.objects[len(s.objects)-1]
	wanted := parent.child(string(s.key[1:]))
	if wanted == nil && bytes.IndexByte(s.key, '\\') >= 0 {
		wanted = parent.child(gjson.ParseBytes(append(s.key, '"')).Str)
	}
	s.state, s.nesting, s.buffer.value = inValue, 0, nil
	if wanted == nil {
		return data
	}
	// As in most parsers, the last of two equal keys wins.
	kept := &s.values[wanted.field]
	*kept = value{raw: kept.raw[:0], present: c != 'n'}
	if c == '{' && len(wanted.children) > 0 {
		s.state, s.objects = beforeKey, append(s.objects, wanted)
		return data[1:]
	}
	if wanted.limit > 0 && kept.present {
		s.buffer.value, s.buffer.node, s.buffer.newSpill = kept, wanted, nil
		if wanted.spilled {
			s.buffer.newSpill = s.NewSpill
		}
	}
	return data
}

var structural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true, ',': true}

// readValue counts brackets and keeps no stack, so depth costs nothing.
func (s *Scanner) readValue(data []byte) []byte {
	for i, c := range data {
		switch {
		case !structural[c]:
		case c == '"':
			s.buffer.keep(data[:i+1])
			s.buffer.openString()
			s.state = inString
			return data[i+1:]
		case c == '{' || c == '[':
			s.nesting++
		case s.nesting == 0:
			s.buffer.keep(data[:i])
			s.state = beforeKey
			return data[i:]
		case c != ',':
			s.nesting--
		}
	}
	s.buffer.keep(data)
	return nil
}

func (s *Scanner) readString(data []byte) []byte {
	n, closed := s.stringSpan(data)
	s.buffer.keepText(data[:n], s.Landmarks)
	if closed {
		s.buffer.closeString()
		s.state = inValue
		n++
	}
	return data[n:]
}

// stringSpan returns how much of data is inside the open string, and whether
// its closing quote comes next.
func (s *Scanner) stringSpan(data []byte) (n int, closed bool) {
	if s.escaped {
		n, s.escaped = 1, false
	}
	for {
		end := len(data)
		if quote := bytes.IndexByte(data[n:], '"'); quote >= 0 {
			end = n + quote
		}
		run := end
		for run > n && data[run-1] == '\\' {
			run--
		}
		escaped := (end-run)%2 == 1
		if end == len(data) {
			s.escaped = escaped
			return end, false
		}
		if !escaped {
			return end, true
		}
		n = end + 1
	}
}
