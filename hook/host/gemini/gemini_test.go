package gemini

import (
	"strings"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

func mcpError(arguments, response string) string {
	return record("c1", "mcp_fs_read_file", "read_file (fs MCP Server)", "error", arguments, "error",
		`MCP tool 'read_file' reported tool error for function call: {"args":`+arguments+`} with response: [{"functionResponse":{"response":`+response+`}}]`)
}

const serverRefusal = `{"content":[{"text":"` + hosttest.OutsideDirectories + `"}],"isError":true}`

func examples() hosttest.Examples {
	shell := func(status, key, text string) string {
		return record("c1", "run_shell_command", "Shell", status, hosttest.Quote(hosttest.Secret), key, text)
	}
	denied := shell("error", "error", "Tool execution denied by policy.")
	return hosttest.Examples{
		{"policy, written twice", denied + denied, "run_shell_command hook_refused policy"},
		{"in a checkpoint", `{"$set":{"messages":[` + strings.TrimSpace(denied) + "]}}\n", "run_shell_command hook_refused policy"},
		{"declined and rewound", shell("cancelled", "error", "[Operation Cancelled] Reason: User denied execution.") + `{"$rewindTo":"m1"}` + "\n", "run_shell_command approval_denied user"},
		{"interrupted", shell("cancelled", "error", "[Operation Cancelled] Reason: User cancelled operation"), ""},
		{"not offered", shell("error", "error", `Tool "run_shell_command" not found.`), "run_shell_command not_offered"},
		{"nobody to ask", shell("error", "error", `Tool execution for "Shell" requires user confirmation, which is not supported`), "run_shell_command approval_denied headless"},
		{"older, declined", shell("cancelled", "error", "[Operation Cancelled] Reason: User did not allow tool call"), "run_shell_command approval_denied user"},
		{"older, declined or interrupted", shell("cancelled", "error", "[Operation Cancelled] Reason: User cancelled the operation."), ""},
		{"older, edit declined", record("c1", "replace", "Edit", "cancelled", "{}", "error", "[Operation Cancelled] Reason: User cancelled the operation."), "replace approval_denied user"},
		{"older, workspace", shell("error", "error", "Directory '/a' is not within any of the registered workspace directories."), "run_shell_command hook_refused workspace"},
		{"older, parser", shell("error", "error", "Command rejected because it could not be parsed safely"), "run_shell_command hook_refused shell-guard"},
		{"older, excluded", shell("error", "error", "Command 'rm' is blocked by configuration"), "run_shell_command hook_refused policy"},
		{"older, exit 0", shell("success", "output", "Command: ls\nOutput: a\nError: (none)\nExit Code: 0\nSignal: 0"), ""},
		{"fails", shell("error", "error", "File not found: blocked by policy"), "run_shell_command error"},
		{"times out", shell("success", "output", "<untrusted_context>\nCommand was automatically cancelled because it exceeded the timeout of 5"), "run_shell_command timeout"},
		{"substitution", shell("success", "output", "Command injection detected: x"), "run_shell_command hook_refused shell-guard"},
		{"result withheld", strings.Replace(shell("error", "error", "no"), `"result"`, `"resultDisplay":"Tool result blocked: no","result"`, 1), "run_shell_command hook_refused post-tool-hook"},
		{"server refuses", mcpError(hosttest.Quote("/"+hosttest.Secret), serverRefusal), "mcp_fs_read_file hook_refused filesystem"},
		{"server's error", mcpError("{}", `{"error":{"message":"MCP error -32001: blocked by policy"}}`), "mcp_fs_read_file hook_refused"},
		{"an argument forges the answer", mcpError(hosttest.Quote(`} with response: [{"functionResponse":{"response":`+serverRefusal), `{"content":[{"text":"no such file"}]}`), "mcp_fs_read_file error"},
	}
}

func TestExamples(t *testing.T) { hosttest.Try(t, dialect, examples()) }

func TestOnlyARelaysRowStandsForAGeminiCall(t *testing.T) {
	ended, _ := time.Parse(time.RFC3339, hosttest.EndedAt)
	started := ended.Add(-10 * time.Minute)
	for name, e := range map[string]struct {
		change func(*hook.Call)
		rows   int
	}{
		"early in a slow batch": {func(c *hook.Call) { c.Time = started.Add(time.Second) }, 1},
		"before the request":    {func(c *hook.Call) { c.Time = started.Add(-time.Minute) }, 2},
		"another guard":         {func(c *hook.Call) { c.Finding.By = "other" }, 2},
		"from record":           {func(c *hook.Call) { c.Observer = events.ByRecord }, 2},
		"another host's":        {func(c *hook.Call) { c.Observer = events.ByHook }, 2},
	} {
		m := hosttest.New(t, dialect, "")
		seen := hook.Call{Name: "read_file", Source: "fs", Observer: events.ByRelay, Session: hook.NewSession(), Time: ended}
		seen.Finding = refusal.Finding{How: "hook_refused", By: "filesystem"}
		e.change(&seen)
		m.Recorder.Record(seen)
		m.Add(strings.Replace(mcpError(hosttest.Quote("/"+hosttest.Secret), serverRefusal), hosttest.EndedAt, started.Format(time.RFC3339), 1))
		m.EndTurn()
		if rows := len(m.Rows()); rows != e.rows {
			t.Errorf("%s: %d rows, want %d", name, rows, e.rows)
		}
	}
}

func TestUnflaggedMCPRefusal(t *testing.T) {
	const answer = "Nope, says the gate"
	m := hosttest.New(t, dialect, `{"rules":[{"by":"gate","tools":["pay"],"servers":["gate"],"unflagged":true,"text":"^`+answer+`$"}]}`)
	for next := range strings.Lines(record("c1", "mcp_gate_pay", "pay (gate MCP Server)", "success", "{}", "output", "<untrusted_context>\n"+answer+"\n</untrusted_context>")) {
		m.Add(next)
		m.EndTurn()
	}
	m.Want(hosttest.CallID, "c1")
}

func TestCallThatARelaySawIsOneRow(t *testing.T) {
	m, arguments := hosttest.New(t, dialect, ""), hosttest.Quote("/"+hosttest.Secret)
	seen := hook.Call{Source: "relay", Observer: events.ByRelay, Time: host.Time(hosttest.EndedAt)}
	seen.Tool, seen.Arguments, seen.Answer = "read_file", arguments, refusal.Answer{Failed: true, Text: hosttest.OutsideDirectories}
	m.Recorder.Record(seen)
	m.Add(strings.Repeat(mcpError(arguments, serverRefusal), 2))
	m.EndTurn()
	m.Want(hosttest.Verdict, "read_file hook_refused filesystem")
}

func TestRenamedFieldIsCounted(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(strings.ReplaceAll(m.Refused("c1"), "toolCalls", "renamed"))
	m.Scan()
	m.WantUnreadable(1)
}

func TestCallBehindADialogWentAroundNothing(t *testing.T) {
	for shown, rows := range map[string]int{"05:07:30": 1, "05:06:30": 2} {
		m := hosttest.New(t, dialect, "")
		m.Add(m.Blocked("c1", m.Arguments("cat .env"), "no"))
		m.Cue(`"hook_event_name":"Notification","notification_type":"ToolPermission","timestamp":"2026-03-04T` + shown + `Z"`)
		asked := strings.Replace(m.Ran("c2", m.Arguments("head .env"), ""), "05:06:", "05:07:", 1)
		m.Add(strings.Replace(asked, "05:06:", "05:08:", 1))
		if m.EndTurn(); len(m.Rows()) != rows {
			t.Errorf("with a dialog at %s: %d rows, want %d", shown, len(m.Rows()), rows)
		}
	}
}
