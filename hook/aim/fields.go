package aim

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxKey    = 64 // No key that means anything is longer.
	maxLevels = 64 // Deeper lists and objects share one level.
)

// A field is one string among a call's arguments, however deep. Plain text has no key.
type field struct {
	key    string
	listed bool // It is an element of a list.
	value
}

// A fieldSink takes the strings that a fieldScanner finds.
type fieldSink interface {
	// begin starts a string, and reports whether its text is wanted.
	begin(key string, listed bool) bool
	write(text []byte)
}

// fieldsOf returns the strings in JSON, or else the text as one field.
func fieldsOf(arguments string) []field {
	var list fieldList
	scanner := fieldScanner{sink: &list}
	scanner.scan([]byte(arguments))
	list.end()
	return list.fields
}

type fieldList struct {
	fields []field
	text   []byte
}

func (l *fieldList) begin(key string, listed bool) bool {
	l.end()
	l.fields = append(l.fields, field{key: key, listed: listed})
	return true
}

func (l *fieldList) write(text []byte) { l.text = append(l.text, text...) }

func (l *fieldList) end() {
	if len(l.text) > 0 {
		l.fields[len(l.fields)-1].text, l.text = string(l.text), l.text[:0]
	}
}

// A fieldScanner finds the strings in a stream of JSON, in bounded memory. Unlike
// a decoder it holds no string whole, has no limit of depth, and rejects nothing.
type fieldScanner struct {
	sink    fieldSink
	state   scanState
	opening []byte // What came before it was clear whether the text is JSON.
	levels  []level
	depth   int
	isValue bool // A colon came last.
	key     []byte
	escape  []byte // An escape that is not yet whole.
}

type level struct {
	key    string
	isList bool
}

type scanState int

const (
	atStart scanState = iota
	inPlainText
	betweenStrings
	inKey
	inValue
	inSkipped
)

func (s *fieldScanner) scan(p []byte) {
	for len(p) > 0 {
		switch s.state {
		case atStart:
			p = s.start(p)
		case inPlainText:
			s.sink.write(p)
			return
		case betweenStrings:
			p = s.structure(p)
		default:
			p = s.content(p)
		}
	}
}

// start tells JSON from a command, which may also begin with { or [.
func (s *fieldScanner) start(p []byte) []byte {
	p = bytes.TrimLeft(p, " \t\r\n\ufeff")
	switch {
	case len(p) == 0:
		return nil
	case (p[0] == '{' || p[0] == '[') && len(s.opening) < maxLevels:
		s.opening = append(s.opening, p[0], ' ')
		return p[1:]
	case strings.IndexByte(`"{}[]0123456789`, p[0]) >= 0 && (len(s.opening) > 0 || p[0] == '"'):
		s.state = betweenStrings
	default:
		s.state = inPlainText
		s.sink.begin("", false)
	}
	s.scan(s.opening)
	return p
}

func (s *fieldScanner) level() *level {
	for len(s.levels) <= min(s.depth, maxLevels) {
		s.levels = append(s.levels, level{})
	}
	return &s.levels[min(s.depth, maxLevels)]
}

// structure reads up to the next string, and starts it.
func (s *fieldScanner) structure(p []byte) []byte {
	for i, c := range p {
		switch c {
		case '{', '[':
			key := s.level().key
			s.depth++
			*s.level(), s.isValue = level{key, c == '['}, false
		case '}', ']':
			s.depth = max(s.depth-1, 0)
		case ':', ',':
			s.isValue = c == ':'
		case '"':
			at := s.level()
			switch {
			case s.depth > 0 && !at.isList && !s.isValue:
				s.state, s.key = inKey, s.key[:0]
			case s.sink.begin(at.key, at.isList):
				s.state = inValue
			default:
				s.state = inSkipped
			}
			return p[i+1:]
		}
	}
	return nil
}

// content reads on in a string, and returns what follows it.
func (s *fieldScanner) content(p []byte) []byte {
	for len(p) > 0 {
		if len(s.escape) > 0 {
			s.unescape(p[0])
			p = p[1:]
			continue
		}
		end := bytes.IndexByte(p, '"')
		if end < 0 {
			end = len(p)
		}
		s.run(p[:end])
		if end == len(p) {
			break
		}
		if len(s.escape) != 1 {
			s.endString()
			return p[end+1:]
		}
		p = p[end:]
	}
	return nil
}

// run reads a part of a string that holds no quote.
func (s *fieldScanner) run(p []byte) {
	if s.state == inSkipped {
		if backslashes := len(p) - len(bytes.TrimRight(p, `\`)); backslashes%2 == 1 {
			s.escape = append(s.escape, '\\')
		}
		return
	}
	for len(p) > 0 {
		plain := 0
		if len(s.escape) == 0 {
			plain = bytes.IndexByte(p, '\\')
		}
		if plain < 0 {
			s.emit(p)
			return
		}
		s.emit(p[:plain])
		s.unescape(p[plain])
		p = p[plain+1:]
	}
}

// unescape takes the next byte of an escape.
func (s *fieldScanner) unescape(c byte) {
	s.escape = append(s.escape, c)
	if len(s.escape) == 1 || s.escape[1] == 'u' && len(s.escape) < 6 && s.state != inSkipped {
		return
	}
	r := rune(c)
	if s.escape[1] == 'u' {
		number, _ := strconv.ParseUint(string(s.escape[2:]), 16, 16)
		r = rune(number)
	} else if i := strings.IndexByte("nrtbf", c); i >= 0 {
		r = rune("\n\r\t\b\f"[i])
	}
	s.emit(utf8.AppendRune(s.escape[:0], r))
	s.escape = s.escape[:0]
}

func (s *fieldScanner) emit(text []byte) {
	if s.state == inKey {
		s.key = append(s.key, text[:min(len(text), maxKey-len(s.key))]...)
	} else if s.state == inValue && len(text) > 0 {
		s.sink.write(text)
	}
}

func (s *fieldScanner) endString() {
	if s.state == inKey {
		s.level().key = string(s.key)
	}
	s.state, s.escape = betweenStrings, s.escape[:0]
}
