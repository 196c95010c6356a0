package early

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-tripwire/tripwire/settings"
)

func TestScannerFindsTheEndAndOnlyTheObjectsOwnMember(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune(`k"\{}[]:, é`)))
	rapid.Check(t, func(t *rapid.T) {
		object := map[string]any{
			"a": text.Draw(t, "before"), "b": "k", "j": map[string]any{"k": "nested"}, "z": []any{"k", text.Draw(t, "after")},
		}
		want := rapid.SampledFrom([]string{"", "own"}).Draw(t, "value")
		if object["k"] = want; want == "" {
			object["k"] = []any{"listed", map[string]any{"k": "nested"}}
		}
		data, _ := json.Marshal(object)
		whole := scanner{key: "k"}
		whole.feed(data)
		if whole.value != want || !whole.ended {
			t.Fatalf("%+v after %s", whole, data)
		}
		rest, pieces := strings.NewReader(string(data)+strings.Repeat(" ", 20)), scanner{key: "k"}
		size := rapid.IntRange(1, 9).Draw(t, "chunk")
		pieces.drain(rest, make([]byte, size))
		if rest.Len() > 20 || rest.Len() <= 20-size {
			t.Fatalf("%d bytes were left of %s", rest.Len()-20, data)
		}
	})
}

func TestTheFolderIsThatOfTheSettings(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	for _, c := range []struct{ line, flag, variable string }{
		{"hook x", "", ""}, {"hook x ; exit 0 ; '", "", "env"}, {"hook x", "", "~/env"},
		{"--home flag hook x", "flag", "env"}, {"hook x --home=~/flag", "~/flag", ""},
	} {
		t.Setenv("TRIPWIRE_HOME", c.variable)
		want, _ := settings.FindHome(c.flag)
		home, ok := hookHome(strings.Fields(c.line))
		if got, _ := filepath.Abs(home); !ok || got != string(want) {
			t.Errorf("%+v: got %s, %t; want %s", c, got, ok, want)
		}
	}
	for _, line := range []string{"", "hook", "hook x --help", "hook x --home", "wrap hook x", "--home hook digest x"} {
		if _, ok := hookHome(strings.Fields(line)); ok {
			t.Errorf("%q was taken for a hook", line)
		}
	}
}

func TestOnlyATimerThatRanOutIsOff(t *testing.T) {
	home := t.TempDir()
	until := func(d time.Duration) string { return `{"until":"` + time.Now().Add(d).Format(time.RFC3339Nano) + `"}` }
	for timer, want := range map[string]bool{until(time.Hour): false, until(-time.Second): true, "junk": false} {
		if err := os.WriteFile(filepath.Join(home, TimerFile), []byte(timer), 0o600); err != nil {
			t.Fatal(err)
		}
		if drillIsOff(home) != want {
			t.Errorf("%s: want %t", timer, want)
		}
	}
}
