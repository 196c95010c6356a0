package refusal

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// pattern is a valid regular expression. It is parsed and compiled only when
// needed, because a hook that finds no refusal should pay for none.
type pattern struct {
	compiled func() *regexp.Regexp
	outline  func() outline
}

// outline is what a text must hold for a pattern to match it. Checking that is
// far quicker than compiling the pattern, or running one that has many branches.
type outline struct {
	opening string // Of the whole text.
	need
}

// need is a word, all of some needs, and one of some others. The zero need is always met.
type need struct {
	word       string
	all, oneOf []need
}

func newPattern(expression string) pattern {
	return pattern{
		compiled: sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) }),
		outline: sync.OnceValue(func() outline {
			parsed, err := syntax.Parse(expression, syntax.Perl)
			if err != nil {
				return outline{}
			}
			return outline{openingOf(parsed), needOf(parsed)}
		}),
	}
}

// mayMatch is false only if the pattern does not match.
func (p pattern) mayMatch(text string) bool {
	o := p.outline()
	return strings.HasPrefix(text, o.opening) && o.metBy(text)
}

func openingOf(parsed *syntax.Regexp) string {
	if parsed.Op != syntax.OpConcat || parsed.Sub[0].Op != syntax.OpBeginText {
		return ""
	}
	return literalOf(parsed.Sub[1])
}

// literalOf returns the bytes that a part matches, if there is just one such run.
func literalOf(part *syntax.Regexp) string {
	if part.Op != syntax.OpLiteral || part.Flags&syntax.FoldCase != 0 || slices.Contains(part.Rune, utf8.RuneError) {
		return ""
	}
	return string(part.Rune)
}

func needOf(part *syntax.Regexp) (n need) {
	switch part.Op {
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range part.Sub {
			n.all = append(n.all, needOf(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range part.Sub {
			n.oneOf = append(n.oneOf, needOf(sub))
		}
	default:
		n.word = literalOf(part)
	}
	return n
}

func (n *need) metBy(text string) bool {
	for i := range n.all {
		if !n.all[i].metBy(text) {
			return false
		}
	}
	for i := range n.oneOf {
		if n.oneOf[i].metBy(text) {
			return true
		}
	}
	return len(n.oneOf) == 0 && strings.Contains(text, n.word)
}
