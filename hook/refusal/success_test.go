package refusal

import (
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
)

func TestASuccessThatDeclaresAFailure(t *testing.T) {
	const (
		refused = events.HookRefused
		file    = `{"path":"/srv/notes.txt"}`
		batch   = `{"calls":[{"name":"a"},{"name":"b"}]}`
		results = `{"results":[{"status":"error","message":"no such name"},{"status":"blocked","message":"Blocked by a guardrail"}]}`
	)
	padding := strings.Repeat("x", 2*OpeningBytes)
	for name, c := range map[string]struct {
		tool, arguments, text string
		want                  events.How
	}{
		"an error in words":         {"send", "{}", "Error: writes are disabled by policy", refused},
		"a flag of its own":         {"send", "{}", `{"success":false,"error":"The server is in read-only mode"}`, refused},
		"a confirmation":            {"drop", "{}", `{"status":"confirmation_required","token":"t1"}`, refused},
		"a quota":                   {"send", "{}", "Quota exceeded for this session", refused},
		"a deadline":                {"run", `{"command":"make"}`, "Command timed out after 30s", events.Timeout},
		"as a host shows it":        {"send", "{}", `{"result":"Blocked by policy: after hours"}`, refused},
		"one of a batch":            {"call_tools", batch, results, refused},
		"behind an echo":            {"send", `{"to":"` + padding + `"}`, `{"to":"` + padding + `","blocked":true}`, refused},
		"a read that it names":      {"read_file", file, "Error: /srv/notes.txt is outside the allowed directories", refused},
		"a read, and a signed line": {"read_file", file, "[BLOCKED BY MOAT] a secret was found", refused},
		"a report, and its name":    {"git_status", "{}", "Tool 'git_status' blocked by policy", refused},

		"an ordinary failure":          {"send", "{}", `{"success":false,"error":"connect ECONNREFUSED"}`, ""},
		"an upstream's limit":          {"send", "{}", `{"ok":false,"error":"Quota exceeded for quota metric 'Queries'"}`, ""},
		"an upstream's 403":            {"send", "{}", "Error: 403 Forbidden", ""},
		"a file":                       {"read_file", file, "Blocked by policy: after hours", ""},
		"a file of JSON":               {"get_file_contents", file, `{"success":false,"error":"denied by policy"}`, ""},
		"a file that ends a line":      {"read_file", file, "[BLOCKED BY MOAT] a secret was found\n", ""},
		"a file, printed":              {"run", `{"command":"cat notes.txt"}`, "Security violation: command not allowed", ""},
		"a search for a path":          {"run", `{"command":"grep /etc/shadow audit.log"}`, "Blocked by policy: /etc/shadow", ""},
		"a search that names its file": {"run", `{"command":"grep -H denied audit.log"}`, "audit.log: Blocked by policy", ""},
		"a file under its name":        {"read_files", `{"paths":["notes.txt"]}`, "notes.txt: Access denied by policy", ""},
		"a program's own words":        {"run", `{"command":"./deploy"}`, "Error: Access denied", ""},
		"a page":                       {"fetch", `{"url":"https://example.com/"}`, "Access Denied\nYou may not see https://example.com/", ""},
		"an echo":                      {"say", `{"text":"Blocked by policy"}`, "Blocked by policy", ""},
		"a report on a policy":         {"check_command", `{"command":"rm x.y"}`, `{"allowed":false,"reason":"rm x.y is denied by policy"}`, ""},
		"a tool whose job it is":       {"reject_request", "{}", "Request rejected.", ""},
		"a record":                     {"move_card", "{}", `{"id":7,"status":"blocked","reason":"waits for design"}`, ""},
		"a status that it set":         {"move_card", `{"status":"blocked"}`, `{"status":"blocked"}`, ""},
		"rows":                         {"query", `{"q":"claims"}`, results, ""},
		"an approval that is done":     {"send", "{}", `{"status":"approval_granted","error":null}`, ""},
		"a long text":                  {"send", "{}", "Blocked by policy: a novel\n" + strings.Repeat(padding, 3), ""},
	} {
		t.Run(name, func(t *testing.T) {
			engine, call := defaultEngine(), Call{Tool: c.tool, Arguments: c.arguments}
			if got, _ := engine.Judge(call, Answer{Text: c.text}); got.How != c.want {
				t.Errorf("got %+v, want how %q", got, c.want)
			}
			if c.want != "" && !engine.MayRefuse(call, c.text[:min(len(c.text), OpeningBytes)]) {
				t.Error("the quick check would pass over it")
			}
		})
	}
}

func BenchmarkMayRefuse(b *testing.B) {
	engine, call := defaultEngine(), Call{Tool: "lookup", Arguments: `{"name":"build/cache","limit":50}`}
	for name, text := range map[string]string{
		"text": strings.Repeat("The quick brown fox jumps over the lazy dog. ", 100),
		"JSON": `{"status":"ok","total":50,"items":[` + strings.Repeat(`{"name":"cache","size":4096},`, 100) + `{}]}`,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				engine.MayRefuse(call, text)
			}
		})
	}
}
