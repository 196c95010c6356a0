package pi

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// Each is what a request or a result has beside its usual members.
const (
	timed   = `,"durationMs":9`
	blockOf = `,"isError":true`
	failure = `,"isError":true` + timed
	success = `,"isError":false` + timed
)

func request(id, tool, arguments, more string) string {
	return fmt.Sprintf(`{"role":"assistant","content":[{"type":"toolCall","id":%q,"name":%q,"arguments":%s}]%s}`, id, tool, arguments, more)
}

func result(id, tool, text, more string) string {
	return fmt.Sprintf(`{"role":"toolResult","toolCallId":%q,"toolName":%q,"content":[{"type":"text","text":%s}]%s}`, id, tool, hosttest.Quote(text), more)
}

func entries(messages ...string) (lines string) {
	for _, message := range messages {
		lines += fmt.Sprintf(`{"type":"message","timestamp":%q,"message":%s}`+"\n", hosttest.EndedAt, message)
	}
	return lines
}

func records(id, tool, arguments, text, more string) string {
	return entries(request(id, tool, arguments, timed), result(id, tool, text, more))
}

func header(id string) string {
	return fmt.Sprintf(`{"type":"session","version":3,"id":%q,"cwd":%q}`+"\n", id, hosttest.Folder)
}

var dialect = hosttest.Dialect{
	Host: Host, Path: "sessions/--work-payments--/2026_s1.jsonl", Header: header("s1"),
	Shell: "bash", CommandKey: "command",
	Blocked: func(id, arguments, reason string) string { return records(id, "bash", arguments, reason, blockOf) },
	Ran:     func(id, arguments, output string) string { return records(id, "bash", arguments, output, success) },
	Failed: func(id, arguments, output string) string {
		return records(id, "bash", arguments, output+exited, failure)
	},
	TurnEnd:      `"hook_event_name":"Stop"`,
	SessionStart: `"hook_event_name":"SessionStart"`,
	BeforeCall:   `"hook_event_name":"PreToolUse","tool_name":%q,"tool_use_id":"c1","tool_input":{"a":"` + hosttest.Secret + `"}`,
	Command:      `"hook_event_name":"Command","prompt":"%s"`,
	Denial:       `"permissionDecision":"deny"`,
}

const exited = "\n\nCommand exited with code 1"

func examples() hosttest.Examples {
	arguments := dialect.Arguments("git reset --hard " + hosttest.Secret)
	one := func(tool, text, more string) string { return records("c1", tool, arguments, text, more) }
	older := func(tool, text string) string {
		return entries(request("c1", tool, arguments, ""), result("c1", tool, text, blockOf))
	}
	inner := func(n int, tool, text string) string {
		return fmt.Sprintf(`{"id":"c1/%d","name":%q,"status":"error","arguments":%s,"durationMs":1,"error":%s}`, n, tool, arguments, hosttest.Quote(text))
	}
	script := func(tool, text string) string {
		return one("codemode", "Script completed", success+`,"nestedCalls":{"calls":[`+inner(1, tool, text)+`]}`)
	}
	const blockedBash = "bash hook_refused pre-tool-hook"
	guardsWords := "BLOCKED by CC Safety Net\n\nReason: no\n\nRule: git.reset-hard\n\nCommand: "
	return hosttest.Examples{
		{"block", one("read", "ENOENT: says the guard", blockOf), "read hook_refused pre-tool-hook"},
		{"declined", one("bash", "Blocked by user", blockOf), "bash approval_denied user"},
		{"nobody to ask", one("bash", "Dangerous command blocked (no UI for confirmation)", blockOf), "bash approval_denied headless"},
		{"unknown tool", one("grep", "Tool grep not found", blockOf), "grep not_offered"},
		{"bad arguments", one("read", `Validation failed for tool "read":`, blockOf), "read error"},
		{"aborted", one("bash", "Operation aborted", blockOf), "bash error"},
		{"timeout", one("bash", "so far\n\nCommand timed out after 1 seconds", failure), "bash timeout"},
		{"output that imitates a timeout", one("bash", "Command timed out after 1 seconds"+exited, failure), "bash error"},
		{"a file that may not be read", one("read", "EACCES: permission denied, open 'a'", failure), "read error"},
		{"withheld", one("bash", "Access denied: blocked by policy", failure), "bash hook_refused"},
		{"a server refuses", one("mcp__fs__write", hosttest.OutsideDirectories, failure), "mcp__fs__write hook_refused filesystem"},
		{"a server is slow", one("mcp__fs__write", "MCP request timed out after 3000ms", failure), "mcp__fs__write timeout"},

		{"older: block", older("bash", "not here"), blockedBash},
		{"older: failure", older("bash", "Blocked by user"+exited), "bash error"},
		{"older: protected path", older("write", `Path ".env" is protected`), "write hook_refused pre-tool-hook"},
		{"older: failed edit", older("edit", "Could not find the exact text in blocked-by-policy.md."), "edit error"},

		{"script: a block that it caught", script("bash", "not here"), blockedBash},
		{"script: a server refuses", script("mcp__fs__write", hosttest.OutsideDirectories), "mcp__fs__write hook_refused filesystem"},
		{"script: failure", script("bash", "not here"+exited), "bash error"},
		{"script: long output", script("bash", guardsWords+strings.Repeat("x", maxNestedError)), "bash error"},
		{"script: long reason", script("bash", guardsWords+"git reset --hard "+hosttest.Secret+strings.Repeat(" x", maxNestedError)), "bash hook_refused cc-safety-net"},
		{"script: its own words", one("codemode", "Tool execution was blocked", failure), "codemode error"},
		{"script: more calls than are kept", one("codemode", "", success+`,"nestedCalls":{"calls":[`+inner(1, "bash", exited)+
			`]},"details":{"calls":[`+inner(1, "bash", exited)+","+inner(2, "bash", "no")+`]}`), "bash error; " + blockedBash},
		{"subagent", one("subagent", "done", success+`,"details":{"results":[{"agent":"scout","messages":[`+
			request("k1", "bash", arguments, timed)+","+result("k1", "bash", "no", blockOf+`,"timestamp":1772600767000`)+`]}]}`), blockedBash},
	}
}

func TestContract(t *testing.T) { hosttest.Contract(t, dialect) }

func TestExamples(t *testing.T) { hosttest.Try(t, dialect, examples()) }

func FuzzTranscript(f *testing.F) { hosttest.FuzzTranscript(f, dialect, newDecoder, examples()) }

func FuzzPayload(f *testing.F) { hosttest.FuzzPayload(f, dialect) }

func TestForkRepeatsNoRow(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(m.Refused("call_0"))
	m.Scan()
	later := strings.ReplaceAll(m.Refused("call_0"), "05:06:", "05:07:")
	m.AddTo(filepath.Join(filepath.Dir(m.Path), "2026_s2.jsonl"), header("s2")+m.Refused("call_0")+later)
	m.Scan()
	m.Want(func(r events.Row) string { return r.Session }, "s1", "s2")
}

func TestFeedbackIsNoReason(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(m.Blocked("c1", "{}", "User denied this call: ask my dentist first"))
	asked := strings.ReplaceAll(entries(request("c2", "bash", "{}", timed)), "05:06:", "05:05:")
	m.Add(asked + entries(result("c2", "bash", "ask my dentist first", blockOf)) + m.Blocked("c3", "{}", "not allowed here"))
	m.Scan()
	m.Want(func(r events.Row) string { return r.Why }, "declined in the approval dialog", "blocked by a hook", "not allowed here")
}

// A subagent is not saved, and its parent's transcript has its calls again.
func TestUnsavedSessionIsHeardOnce(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	messages := request("k1", "bash", "{}", timed) + "," + result("k1", "bash", "no", blockOf+`,"timestamp":1772600767000`)
	_, err := m.RunHook(`{"hook_event_name":"PostToolUse","session_id":"child","records":[` + messages + `]}`)
	m.Check(err)
	m.Want(hosttest.CallID, "k1")
	m.Add(records("c1", "subagent", "{}", "done", success+`,"details":{"results":[{"messages":[`+messages+`]}]}`))
	m.EndTurn()
	m.Want(hosttest.CallID, "k1")
	m.WantWarnings()
}

func TestDrillInAnUnsavedSessionIsOneRow(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Drill.Tools = []string{"bash"}
	m.Hook(`"hook_event_name":"PreToolUse","tool_name":"bash","tool_use_id":"k1"`)
	m.Cue(`"hook_event_name":"PostToolUse","records":[` + request("k1", "bash", "{}", timed) + "," + result("k1", "bash", refusal.DrillText, blockOf) + `]`)
	m.Want(hosttest.Verdict, "bash drill tripwire")
}

func TestMovedSessionsAreScanned(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	byVariable, user := t.TempDir(), os.Getenv("HOME")
	t.Setenv(sessionsVariable, byVariable)
	m.AddTo(filepath.Join(byVariable, "a.jsonl"), header("a")+m.Refused("c1"))
	m.AddTo(filepath.Join(user, ".pi", "agent", "settings.json"), "\uFEFF"+`{"sessionDir": "~/chats"}`)
	m.AddTo(filepath.Join(user, "chats", "b.jsonl"), header("b")+strings.ReplaceAll(m.Refused("c2"), "05:06:", "05:07:"))
	m.Scan()
	m.Want(hosttest.CallID, "c1", "c2")
}
