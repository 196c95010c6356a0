package show

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func TestSessionTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a é\n\r\t\x1b\x07\u009b\u202e\u200b'"))).Draw(t, "text")
		for line := range strings.SplitSeq(indented(shortened(text, 10)), "\n") {
			if !strings.HasPrefix(line, "  | ") || strings.ContainsFunc(line, func(c rune) bool { return !unicode.IsPrint(c) }) {
				t.Fatalf("%q became the line %q", text, line)
			}
		}
	})
}

func TestResumeCommandIsSafeToPaste(t *testing.T) {
	if got, want := shellWords("cd", "/a b/$(x)'; rm\n"), `cd '/a b/$(x)'\''; rm\n'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
