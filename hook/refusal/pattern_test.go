package refusal

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAnOutlineTurnsAwayNoMatch(t *testing.T) {
	pieces := []string{"a", "ab", "B", "é", `\x{FFFD}`, "^", "$", `\b`, ".", "[ab]", "(?i:ab)", "(a|b)", "(?:ab|ac|)", "(ab)+", "(?:ba)?", "b*", "(ab){0,2}", "|", "(?m:^a)"}
	letters := []string{"a", "b", "c", "A", "B", "é", "\xff", " ", "\n"}
	rapid.Check(t, func(t *rapid.T) {
		p := newPattern(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "pattern"), ""))
		for range 50 {
			text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(letters), 0, 6).Draw(t, "text"), "")
			if p.compiled().MatchString(text) && !p.mayMatch(text) {
				t.Fatalf("%s matches %q", p.compiled(), text)
			}
		}
	})
}

func TestAnOutlineNeedsEveryWordOfOneBranch(t *testing.T) {
	p := newPattern(`\b(?:denied|refused)\b.{0,9} by policy|kill ?switch`)
	for text, want := range map[string]bool{"refused by policy": true, "killswitch": true, "refused by nobody": false, "kill by policy": false} {
		if p.mayMatch(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
