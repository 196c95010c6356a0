package early

import "io"

// scanner follows a JSON object just well enough to find its end, and the text of one member.
type scanner struct {
	key string
	// value is that of the object's own member, and never of one nested in it.
	// It is found only if key and value come in one chunk.
	value string

	depth             int
	inString, escaped bool
	ended             bool
}

// feed takes the next chunk.
func (s *scanner) feed(text []byte) {
	var last []byte // The latest string.
	start, atValue := 0, false
	for i := 0; i < len(text) && !s.ended; i++ {
		switch c := text[i]; {
		case s.escaped:
			s.escaped = false
		case s.inString && c != '"' && c != '\\':
			i = skipPlain(text, i) - 1
		case c == '\\':
			s.escaped = true
		case c == '"' && !s.inString:
			s.inString, start = true, i+1
		case c == '"':
			s.inString, last = false, text[start:i]
			if atValue && s.depth == 1 {
				s.value = string(last)
			}
		case c == ':' || c == ',':
			atValue = c == ':' && string(last) == s.key
		case c == '{' || c == '[':
			s.depth++
		case c == '}' || c == ']':
			s.depth--
			s.ended = s.depth <= 0
		}
	}
}

// skipPlain returns the place of the next quote or backslash, or of the end.
func skipPlain(text []byte, from int) int {
	for i, c := range text[from:] {
		if c == '"' || c == '\\' {
			return from + i
		}
	}
	return len(text)
}

// drain reads the rest of the object. It does not wait for the end of the input,
// which some hosts leave open.
func (s *scanner) drain(input io.Reader, buffer []byte) {
	for !s.ended {
		n, err := input.Read(buffer)
		if err != nil {
			return
		}
		s.feed(buffer[:n])
	}
}
