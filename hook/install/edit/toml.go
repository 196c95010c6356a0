package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// ParseTOML decodes a text.
func ParseTOML[T any](text string) (config T, err error) {
	if err = toml.Unmarshal([]byte(text), &config); err == nil {
		return config, nil
	}
	if failure, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := failure.Position()
		return config, fmt.Errorf("not valid TOML: line %d, column %d: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return config, errors.New("not valid TOML: " + strings.TrimPrefix(err.Error(), "toml: "))
}

// statement is a table's header, a key with its value, or a comment.
type statement struct {
	key      []string // In full. A comment has none.
	header   bool
	from, to int // Its lines, without the blank ones after it.
}

// statements divides a valid TOML text.
func statements(text string) []statement {
	var all []statement
	var table []string
	line, offset := 0, 0
	parser := unstable.Parser{KeepComments: true}
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		expression := parser.Expression()
		s, start := statement{header: expression.Kind == unstable.Table || expression.Kind == unstable.ArrayTable}, expression.Raw
		if expression.Kind != unstable.Comment {
			for parts := expression.Key(); parts.Next(); {
				s.key, start = append(s.key, string(parts.Node().Data)), parts.Node().Raw
			}
			if s.header {
				table = s.key
			} else {
				s.key = slices.Concat(table, s.key)
			}
		}
		line += strings.Count(text[offset:start.Offset], "\n")
		s.from, offset = line, int(start.Offset)
		all = append(all, s)
	}
	l := linesOf(text)
	end := len(l)
	for i := range slices.Backward(all) {
		for isBlank(l[end-1]) {
			end--
		}
		all[i].to, end = end, all[i].from
	}
	return all
}

func (s statement) isIn(table []string) bool {
	return len(s.key) >= len(table) && slices.Equal(s.key[:len(table)], table)
}

// CountTOMLKeys returns how many values a table of a valid text has.
func CountTOMLKeys(text string, table ...string) int {
	return len(slices.DeleteFunc(statements(text), func(s statement) bool { return s.header || !s.isIn(table) }))
}

// AddTOMLTable adds a table, with those lines, at the end of a text.
func AddTOMLTable(text string, table []string, content ...string) string {
	l, header := linesOf(text), []string{"", "[" + strings.Join(table, ".") + "]"}
	if text == "" {
		header = header[1:]
	}
	return l.splice(len(l), len(l), append(header, content...)...)
}

// SetTOML puts a line in the place of a key and its value, if a valid text has that key.
func SetTOML(text string, key []string, line string) string {
	for _, s := range statements(text) {
		if slices.Equal(s.key, key) {
			return linesOf(text).splice(s.from, s.to, line)
		}
	}
	return text
}

// CutTOMLTable removes a table from a valid text, with all that is in it.
func CutTOMLTable(text string, table ...string) string {
	l := linesOf(text)
	for _, s := range slices.Backward(statements(text)) {
		if !s.isIn(table) {
			continue
		}
		if s.header && s.from > 0 && isBlank(l[s.from-1]) {
			s.from--
		}
		l = slices.Delete(l, s.from, s.to)
	}
	return l.String()
}
