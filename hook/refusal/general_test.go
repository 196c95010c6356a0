package refusal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// The cases are model-labelled answers in the shapes of real guards that have no
// rule of their own. Each names the repository and commit that it was read from.
func TestGuardsThatHaveNoRule(t *testing.T) {
	files, _ := filepath.Glob("testdata/other_guards_*.jsonl")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	engine := defaultEngine()
	isRow := func(how events.How) bool { return how != "" && how != events.Error }
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var refusals, caught, others, falseRows int
		for line := range strings.Lines(string(text)) {
			c := gjson.Parse(line)
			call, answer := Call{Tool: c.Get("tool").Str, Arguments: c.Get("arguments").Raw}, ParseAnswer(c.Get("answer").Raw, false)
			var got Verdict
			if answer.Failed || engine.MayRefuse(call, answer.Text) {
				got, _ = engine.Judge(call, answer)
			}
			want := events.How(c.Get("want").Str)
			// A case that the rules still get wrong says what they make of it.
			expected := want
			if still := c.Get("still"); still.Exists() {
				expected = events.How(still.Str)
			}
			if got.How != expected || got.By != "" || strings.Contains(got.Why, "heron") {
				t.Errorf("%s: want %q, got %+v\n%s", file, expected, got, answer.Text)
			}
			switch {
			case isRow(want) && got.How == want:
				refusals, caught = refusals+1, caught+1
			case isRow(want):
				refusals++
			case isRow(got.How):
				others, falseRows = others+1, falseRows+1
			default:
				others++
			}
		}
		t.Logf("%s: caught %d of %d; %d false rows in %d other answers", file, caught, refusals, falseRows, others)
	}
}
