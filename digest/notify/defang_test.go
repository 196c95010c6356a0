package notify

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestDefang(t *testing.T) {
	for text, want := range map[string]string{
		"https://evil.example/x": "https[:]//evil.example/x",
		"EVIL.COM":               "EVIL[.]COM",
		"www.evil.zz":            "www[.]evil.zz",
		"evil.co.za":             "evil[.]co[.]za",
		"10.0.0.1/x":             "10[.]0.0.1/x",
		"a.xn--p1ai":             "a[.]xn--p1ai",
		"mailto:a":               "mailto[:]a",
		":smile:":                "[:]smile:",
		"_italics_ __bold__":     "＿italics_ ＿＿bold__",
		"<!channel> @here":       "＜!channel＞ ＠here",
		"``` [a](b) *c*":         "''' ［a］(b) ＊c＊",
	} {
		if got := defang(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestDefangKeepsEverydayText(t *testing.T) {
	const text = "Jan 2 15:04  mcp__fs__read_file ×3  hook_refused by cc-safety-net: rule core.git:reset-hard, git.reset-hard … (claude-code, 5f2c)\n" +
		"  tripwire --home /home/a/.tripwire log --session run-1.2\nhead 42:9f2c41d7e0b3"
	if got := defang(text); got != text {
		t.Errorf("got %s", got)
	}
}

func TestNoMarkupSurvives(t *testing.T) {
	markup := regexp.MustCompile("(?i)[@<>&*~|`#]|:/|[a-z]\\.(com|io)\\b|:[a-z_]+:|(^|[ ./:-])_|\\]\\(")
	piece := rapid.SampledFrom(strings.Split("a,com,io,.,:,/,_,-, ,@,<,>,*,`,[,],(,http,1,é", ","))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		if found := markup.FindString(defang(text)); found != "" {
			t.Fatalf("%q became %q, which has %q", text, defang(text), found)
		}
	})
}

func TestOwnWordsStayFitToPaste(t *testing.T) {
	const program, machine = "tripwire --home '/home/a@corp.com/R&D/_x.app'", "host.com"
	for text, want := range map[string]string{
		"Look: " + program + " show 118": "Look: " + program + " show 118",
		"in a.com (host.com)":            "in a[.]com (host.com)",
		"evilhost.com host.com.ru":       "evilhost[.]com host[.]com[.]ru",
		"=?utf-8?b?QA==?=":               "＝?utf-8?b?QA=＝?=",
	} {
		if got := defang(text, program, machine); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
