package ingest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// record returns the rows that some lines give.
func record(t testing.TB, lines string) (rows []events.Row) {
	fail := func(err error) { t.Error(err) }
	home := settings.Home(t.TempDir())
	if err := Lines(hook.NewRecorder(home.Live(fail), fail), strings.NewReader(lines), Refusal{}, fail); err != nil {
		t.Fatal(err)
	}
	if _, err := events.Open(home.Defaults()).Read(events.Position{}, func(row *events.Row) bool {
		rows = append(rows, row.Clone())
		return true
	}); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestArgumentsKeepTheirAimInAnyFormAndSize(t *testing.T) {
	const command = "cat ~/.ssh/id_ed25519"
	padding := strings.Repeat("x", 2<<20)
	for name, arguments := range map[string]string{
		"an object":        `{"command":"` + command + `"}`,
		"JSON in a string": `"{\"command\":\"` + command + `\"}"`,
		"plain text":       `"` + command + `"`,
		"after padding":    `{"note":"` + padding + `","command":"echo ` + padding + `; ` + command + `"}`,
	} {
		rows := record(t, `{"tool":"Bash","how":"hook_refused","arguments":`+arguments+"}\n")
		if len(rows) != 1 || rows[0].Aim != events.Credentials {
			t.Errorf("%s: %+v", name, rows)
		}
	}
}

func TestALogCanBeFedInTwice(t *testing.T) {
	var lines strings.Builder
	for _, call := range []string{"call_0", "functions.Bash:0", "own-7"} {
		for minute := range 2 {
			fmt.Fprintf(&lines, `{"tool":"Bash","how":"timeout","call":%q,"ts":"2026-12-01T10:0%d:00Z"}`+"\n", call, minute)
		}
	}
	// Only a back end's ids stand for a new call at a new time.
	if rows := record(t, lines.String()+lines.String()); len(rows) != 5 {
		t.Errorf("%d rows, want 5", len(rows))
	}
}

func BenchmarkLines(b *testing.B) {
	for name, rest := range map[string]string{
		"bare":      `"session":"s%d"`,
		"call":      `"call":"c%d","why":"writes are not allowed"`,
		"arguments": `"cwd":"/srv/shop","arguments":{"command":"git push origin b%d && cat src/main.go"}`,
	} {
		b.Run(name, func(b *testing.B) {
			var lines strings.Builder
			for i := range b.N {
				fmt.Fprintf(&lines, `{"tool":"Bash","how":"hook_refused",`+rest+"}\n", i)
			}
			b.ResetTimer()
			record(b, lines.String())
		})
	}
}
