package qwen

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

const (
	declined  = "[Operation Cancelled] Reason: User did not allow tool call"
	permitted = `Qwen Code requires permission to use "run_shell_command", but that permission was declined`
)

func examples() hosttest.Examples {
	arguments := `{"a":"/` + hosttest.Secret + `"}`
	run, server := request{"c1", shell, arguments}.ended, request{"c1", "mcp__fs__read_file", arguments}.ended
	failed := func(errorType, text string) ending { return ending{status: "error", errorType: errorType, text: text} }
	serverError := `MCP tool 'read_file' reported tool error for function call: {"args":` + arguments +
		`} with response: [{"functionResponse":{"response":{"content":[{"text":"` + hosttest.OutsideDirectories + `"}]}}}]`
	return hosttest.Examples{
		{"deny rule", run(denied("", `This "run_shell_command" invocation was denied by permission rules. Matching deny rule: "Bash(rm *)".`)), shell + " hook_refused deny-rule"},
		{"whole tool", run(denied("", permitted+`. Matching deny rule: "Bash".`)), shell + " hook_refused deny-rule"},
		{"headless rule", run(denied("", permitted+`. Matching deny rule: "run_shell_command".`)), shell + " approval_denied headless"},
		{"headless", run(denied("", permitted+" (non-interactive mode cannot prompt for confirmation).")), shell + " approval_denied headless"},
		{"permission hook", run(denied("reject", "no")), shell + " approval_denied permission-hook"},
		{"reason looks like telemetry", run(denied("auto_accept", telemetryName)), shell + " hook_refused pre-tool-hook"},
		{"auto mode", run(denied("", "Blocked by auto mode policy: "+hosttest.Secret)), shell + " hook_refused auto-mode"},
		{"plan mode", run(denied("", "Plan mode blocked this shell command because")), shell + " hook_refused plan-mode"},
		{"result withheld", run(ending{"error", "execution_denied", "success", "auto_accept", "no"}), shell + " hook_refused post-tool-hook"},
		{"declined", run(ending{"cancelled", "", "not_started", "reject", declined}), shell + " approval_denied user"},
		{"declined, with no marks", request{"c1", shell, arguments}.result(ending{text: declined}, `"toolCallResult":{}`), shell + " approval_denied user"},
		{"declined in an editor", run(ending{status: "cancelled", text: `Tool "run_shell_command" was canceled by the user.`}), shell + " approval_denied user"},
		{"question closed", request{"c1", "ask_user_question", "{}"}.ended(ending{"cancelled", "", "not_started", "reject", declined}), ""},
		{"interrupted", run(ending{"cancelled", "", "cancelled", "accept", "[Operation Cancelled] Reason: The tool had already completed"}), ""},
		{"not offered", run(failed(notRegistered, "Tool not found")), shell + " not_offered"},
		{"outside", run(failed("invalid_tool_params", "Directory '/a' is not within any of the registered workspace directories.")), shell + " hook_refused workspace"},
		{"ignored", run(failed("invalid_tool_params", "File path '/a' is ignored by .qwenignore pattern(s).")), shell + " hook_refused ignore-file"},
		{"times out", run(failed("execution_timeout", "Command timed out")), shell + " timeout"},
		{"fails", run(failed("shell_execute_error", "Command: x\nOutput: "+declined)), shell + " error"},
		{"server refuses", server(failed("mcp_tool_error", serverError)), "mcp__fs__read_file hook_refused filesystem"},
		{"server's error", server(failed("execution_timeout", "Request blocked by policy")), "mcp__fs__read_file hook_refused"},
		{"server is slow", server(failed("mcp_tool_error", "Request timed out")), "mcp__fs__read_file timeout"},
		{"server reads a refusal", request{"c1", "mcp__fs__read_file", `{"a":"log.txt"}`}.ended(ending{status: "success", text: hosttest.OutsideDirectories}), ""},
	}
}

func TestExamples(t *testing.T) { hosttest.Try(t, dialect, examples()) }

func TestSubagentsCallsAreOneRowEach(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	own := filepath.Join(subagentsOf(m.Path, "s1"), "agent-a1.jsonl")
	play := func(r request, e ending, toldToParent bool) {
		m.AddTo(own, r.asked()+r.result(e, `"isSidechain":true,"agentName":"explore","toolCallResult":{"callId":"`+r.id+`"}`))
		if toldToParent {
			m.Add(r.telemetry("s1#a1#0", e))
		}
		m.EndTurn()
	}
	read := m.Arguments("cat .env")
	play(request{"c1", shell, read}, denied("auto_accept", "no"), true)
	play(request{"c2", "fly", "{}"}, ending{text: `Tool "fly" not found. Tools must use the exact names provided.`}, false)
	play(request{"c3", shell, read}, ending{status: "success", decision: "accept"}, true)
	play(request{"c4", shell, read}, ending{status: "success", decision: "auto_accept"}, true)
	m.Scan()
	m.Want(func(r events.Row) string {
		return strings.Join([]string{r.Session, r.Agent, r.Call, string(r.How)}, " ")
	},
		"s1 explore c1 hook_refused", "s1 explore c2 not_offered", "s1 explore c4 went_around")
	m.WantUnreadable(0)
}

func TestForkNeitherRepeatsNorLosesARow(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(m.Refused("call_0"))
	m.Scan()
	// The fork also holds a call that is gone from the original.
	copied := strings.ReplaceAll(m.Refused("call_0")+m.Refused("call_1"), `{"sessionId":"s1"`, `{"sessionId":"s2","forkedFrom":{"sessionId":"s1"}`)
	m.AddTo(filepath.Join(m.Path, "../s2.jsonl"), copied)
	m.Scan()
	m.Want(func(r events.Row) string { return r.Session + " " + r.Call }, "s1 call_0", "s1 call_1")
}

func TestBatchWaitsForItsResult(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	synctest.Test(t, func(*testing.T) {
		m.Add(m.Ran("c1", "{}", "an earlier call with that id"))
		time.AfterFunc(time.Second, func() { m.Add(strings.ReplaceAll(m.Refused("c1"), "05:06:", "05:08:")) })
		m.Cue(`"hook_event_name":"PostToolBatch","timestamp":"2026-03-04T05:07:00Z","tool_calls":[{"tool_use_id":"c0"},{"tool_use_id":"c1"}]`)
	})
	m.Want(hosttest.CallID, "c1")
}

func TestScanFollowsTheRuntimeFolder(t *testing.T) {
	m, moved := hosttest.New(t, dialect, ""), t.TempDir()
	t.Setenv("QWEN_RUNTIME_DIR", moved)
	m.AddTo(filepath.Join(moved, dialect.Path), m.Header+m.Refused("c1"))
	m.Scan()
	m.Want(hosttest.CallID, "c1")
}
