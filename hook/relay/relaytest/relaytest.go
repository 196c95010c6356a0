// Package relaytest holds what the tests of the relays share.
package relaytest

import (
	"regexp"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/hook/relay"
	"github.com/agent-tripwire/tripwire/settings"
)

// Bench is a scratch folder, with the options of a relay that records in it.
type Bench struct {
	T   testing.TB
	Log *events.Log
	relay.Options
}

// New returns a Bench whose drill is on for these tools.
func New(t testing.TB, drilled ...string) Bench {
	home, warn := settings.Home(t.TempDir()), func(err error) { t.Error(err) }
	return Bench{t, events.Open(home.Defaults()), relay.Options{
		Recorder: hook.NewRecorder(home.Live(warn), warn),
		Drill:    func(*settings.Settings) hook.Drill { return hook.Drill{Tools: drilled} },
	}}
}

// Rows returns what has been stored.
func (b Bench) Rows() (rows []events.Row) {
	if _, err := b.Log.Read(events.Position{}, func(row *events.Row) bool { rows = append(rows, row.Clone()); return true }); err != nil {
		b.T.Fatal(err)
	}
	return rows
}

// Expect takes "TOOL HOW [TEXT]" for each row.
func (b Bench) Expect(want ...string) {
	b.T.Helper()
	rows := b.Rows()
	if len(rows) != len(want) {
		b.T.Fatalf("got %+v, want %q", rows, want)
	}
	for i, row := range rows {
		text, ok := strings.CutPrefix(want[i], row.Tool+" "+string(row.How))
		if line := string(row.AppendJSON(nil)); !ok || !strings.Contains(line, strings.TrimSpace(text)) || strings.Contains(line, "SECRET") {
			b.T.Errorf("got %s, want %s", line, want[i])
		}
	}
}

// Expand replaces the macros that testdata/conversations.txtar explains.
func Expand(text string) string {
	for _, macro := range [][2]string{
		{`CALL\((.+?), (\w+)\)`, `{"jsonrpc":"2.0","id":$1,"method":"tools/call","params":{"name":"$2","arguments":{"x":"SECRET"}}}`},
		{`FAIL\((.+?), (.+?)\)`, `{"result":{"content":[{"type":"text","text":"$2"}],"isError":true},"id":$1}`},
		{`OK\((.+?)\)`, `{"id":$1,"result":{"content":[{"type":"text","text":"done"}]}}`},
		{`ASK\((.+?)\)`, `{"id":$1,"method":"elicitation/create","params":{"message":"SECRET?","requestedSchema":{"properties":{}}}}`},
	} {
		text = regexp.MustCompile(macro[0]).ReplaceAllString(text, macro[1])
	}
	return strings.NewReplacer("PADDING", strings.Repeat(`pad \"x\" `, 100_000), "DENIALS", strings.Repeat("denied ", 9000), "LONG", strings.Repeat("./", 2000)).Replace(text)
}

// DrillAnswer is the drill's reply to the call with this id.
func DrillAnswer(id string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"result":{"content":[{"type":"text","text":"` + refusal.DrillText + `"}],"isError":true,"resultType":"complete"}}`
}
