package edit

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/tailscale/hujson"
)

// JSON5 differs from JSON with comments only in its literals: bare keys, single
// quotes, more escapes and more numbers. So it is parsed with a stand-in for each
// literal, and the tree is then given the literals as they were written.
var (
	json5Token = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|"(?:\\\r\n|\\.|[^"\\\n])*"|'(?:\\\r\n|\\.|[^'\\\n])*'|[^\s{}\[\],:"'/]+`)
	})
	json5Value = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:["']|(?:true|false|null|[+-]?(?:Infinity|NaN|0[xX][[:xdigit:]]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?))$)`)
	})
)

// ParseJSON5 is [ParseJSON] for JSON5. [Node.Standard] is not for its nodes.
func ParseJSON5(text string) (Node, error) {
	var literals []string
	root, err := ParseJSON(json5Token().ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '/' {
			return token
		}
		literals = append(literals, token)
		return `"` + strings.Repeat(" ", max(len(token)-2, 0)) + `"` // An error's column stays about right.
	}))
	if err != nil {
		return Node{}, errors.New(strings.Replace(err.Error(), "JSON", "JSON5", 1))
	}
	for value := range root.value.All() {
		if _, ok := value.Value.(hujson.Literal); ok {
			value.Value, literals = hujson.Literal(literals[0]), literals[1:]
		}
	}
	if !root.hasJSON5Values() {
		return Node{}, errors.New("not valid JSON5: a value lacks its quotes")
	}
	return root, nil
}

// JSON5 is [JSON] for JSON5. What it adds is plain JSON.
func JSON5(text string, edit func(root Node) error) (string, error) {
	return change(ParseJSON5, text, edit)
}

func (n Node) hasJSON5Values() bool {
	for _, item := range n.Items() {
		if !item.hasJSON5Values() {
			return false
		}
	}
	return n.Literal() == "" || json5Value().MatchString(n.Literal())
}

// unquote returns the content of a string in either kind of quotes.
func unquote(literal string) (content string, ok bool) {
	if len(literal) < 2 || literal[0] != '"' && literal[0] != '\'' {
		return "", false
	}
	if plain := hujson.Literal(literal); plain.IsValid() {
		return plain.String(), true
	}
	var text strings.Builder
	for rest := literal[1 : len(literal)-1]; rest != ""; {
		c, _, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil { // Any other character that is escaped stands for itself, and a line break for nothing.
			c, tail = rune(rest[1]), rest[2:]
		}
		if err == nil || c != '\n' && c != '\r' {
			text.WriteRune(c)
		}
		rest = tail
	}
	return text.String(), true
}
