package copilot

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

func examples() hosttest.Examples {
	arguments := `{"a":"/` + hosttest.Secret + `"}`
	shell := started("c1", "bash", arguments)
	denied := func(message string) string { return shell + failed("c1", "denied", message) }
	server := event(callStarted, `"toolCallId":"c1","toolName":"my-fs-read_file","mcpServerName":"my-fs","mcpToolName":"read_file","arguments":`+arguments)
	readOnly := exitedWith(1)("c1", `{"command":"touch /etc/a"}`, "touch: cannot touch '/etc/a': Read-only file system")
	const no, feedback = "denied-interactively-by-user", "The user rejected this tool call. User feedback: " + hosttest.Secret
	return hosttest.Examples{
		{"deny rule", denied("Permission to run this tool was denied due to the following rules: `shell(" + hosttest.Secret + ")`"), "bash hook_refused deny-rule"},
		{"hook fails", denied(`Denied by preToolUse hook from "/a.json" (hook errored)`), "bash hook_refused pre-tool-hook"},
		{"hook asks nobody", denied("Denied by preToolUse hook (unable to ask user for confirmation): sure?"), "bash approval_denied headless"},
		{"permission hook", denied("Permission denied by a PermissionRequest hook: no"), "bash approval_denied permission-hook"},
		{"result withheld", denied("Tool result blocked: no"), "bash hook_refused post-tool-hook"},
		{"nobody to ask", denied("Permission denied because no interactive user response was available."), "bash approval_denied headless"},
		{"words of next year", denied("Not so, " + hosttest.Secret), "bash hook_refused policy"},
		{"no", shell + answered("c1", no, "human_response") + failed("c1", "rejected", "The user rejected this tool call."), "bash approval_denied user"},
		{"no, with feedback", shell + answered("c1", no, "human_response") + failed("c1", "denied", feedback), "bash approval_denied user"},
		{"no, and only a result", denied(feedback), "bash approval_denied user"},
		{"Esc on the dialog", shell + event("abort", "") + answered("c1", "cancelled", ""), "bash approval_denied user"},
		{"Esc on the command", shell + answered("c1", "approved", "human_response") + event("abort", ""), ""},
		{"runs on", shell + succeeded("c1", "<command with shellId: 0 is still running after 30 seconds.>"), ""},
		{"sandbox stops a tool", strings.Replace(denied("no"), `"code"`, `"remediation":"review_sandbox_policy","code"`, 1), "bash hook_refused sandbox"},
		{"sandbox stops a command", strings.Replace(readOnly, `"success"`, `"sandboxed":true,"success"`, 1), "bash hook_refused sandbox"},
		{"the same with no sandbox", readOnly, "bash error"},
		{"not offered", shell + failed("c1", "failure", "Tool 'bash' does not exist."), "bash not_offered"},
		{"fails", shell + failed("c1", "failure", "Denied by preToolUse hook: no"), "bash error"},
		{"server refuses", server + failed("c1", "failure", "MCP server 'my-fs': "+hosttest.OutsideDirectories), "my-fs-read_file hook_refused filesystem"},
		{"server's error", server + failed("c1", "failure", "MCP server 'my-fs': McpError: MCP error -32001: blocked by policy"), "my-fs-read_file hook_refused"},
		{"server is slow", server + failed("c1", "failure", "MCP server 'my-fs': McpError: MCP error -32001: Request timed out"), "my-fs-read_file timeout"},
		{"server reads a refusal", strings.Replace(server, arguments, `{"a":"log.txt"}`, 1) + succeeded("c1", hosttest.OutsideDirectories), ""},
	}
}

func TestExamples(t *testing.T) { hosttest.Try(t, dialect, examples()) }

func TestForkRepeatsNoRow(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(m.Refused("call_0"))
	m.Scan()
	later := strings.ReplaceAll(m.Refused("call_0"), "05:06:", "05:07:")
	m.AddTo(filepath.Join(m.Path, "../../s2/events.jsonl"), header("s2")+m.Refused("call_0")+later)
	m.Scan()
	m.Want(func(r events.Row) string { return r.Session }, "s1", "s2")
}

func TestSubagentMayUseItsParentsCallID(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	inSubagent := strings.NewReplacer(`,"timestamp"`, `,"agentId":"a1","timestamp"`).Replace
	m.Add(started("call_0", "task", "{}") + inSubagent(event("subagent.started", `"agentName":"explore"`)+m.Refused("call_0")))
	m.Add(failed("call_0", "denied", "Tool result blocked: no"))
	m.Scan()
	m.Want(func(r events.Row) string { return strings.TrimSpace(r.Session + " " + r.Tool + " " + r.Agent) }, "s1 bash explore", "s1 task")
}

func TestApprovedCallGoesAroundNothing(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	read := m.Arguments("cat .env")
	m.Add(m.Blocked("c1", read, "no"))
	for _, source := range []string{"human_response", "auto_approval"} {
		m.Add(started(source, "bash", read) + answered(source, "approved", source) + succeeded(source, "\n<exited with exit code 0>"))
	}
	m.Scan()
	m.Want(hosttest.CallID, "c1", "auto_approval")
}

// dialogShown is a notification of 05:07:00, which is just after the records.
const dialogShown = `"timestamp":1772600820000,"hook_event_name":"Notification","notification_type":"permission_prompt"`

func TestNoHookWaitsForADialogThatNobodySaw(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	synctest.Test(t, func(t *testing.T) {
		m.Add(event(dialogOpened, "") + answered("c1", "denied-no-approval-rule", "") + strings.ReplaceAll(event("hook.start", ""), "05:06:", "05:07:"))
		began := time.Now()
		if m.Cue(dialogShown); time.Since(began) > 0 {
			t.Errorf("it waited %v", time.Since(began))
		}
	})
}

func TestEscIsRecordedBeforeARewindErasesIt(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	synctest.Test(t, func(*testing.T) {
		m.Add(answered("c0", "approved", "human_response") + started("c1", "bash", "{}") + event(dialogOpened, ""))
		m.Add(strings.ReplaceAll(event("hook.start", ""), "05:06:", "05:07:"))
		done := make(chan struct{})
		go func() {
			defer close(done)
			m.Cue(dialogShown)
		}()
		time.Sleep(time.Minute)
		m.Add(strings.ReplaceAll(answered("c1", "cancelled", ""), "05:06:", "05:08:"))
		time.Sleep(time.Second)
		m.Check(os.WriteFile(m.Path, []byte(m.Header), 0o600))
		<-done
	})
	m.Want(hosttest.Verdict, "bash approval_denied user")
}

func TestPayloadsOfBothCases(t *testing.T) {
	for fields, want := range map[string]string{
		`"sessionId":"s1","toolName":"view","toolArgs":{}`:                                 `"permissionDecision":"deny"`,
		`"sessionId":"s1","toolName":"view","toolArgs":"{}"`:                               `"permissionDecision":"deny"`,
		`"session_id":"s1","hook_event_name":"PreToolUse","tool_name":"Read"`:              `"permissionDecision":"deny"`,
		`"sessionId":"s1","source":"new","initialPrompt":"tripwire"`:                       `"type":"progress"`,
		`"sessionId":"s1","prompt":"tripwire peek"`:                                        "answer to peek",
		`"sessionId":"s1","toolName":"view","toolArgs":{},"toolResult":{}`:                 "",
		`"sessionId":"s1","toolName":"view","toolArgs":{},"error":"no"`:                    "",
		`"sessionId":"s1","hookName":"permissionRequest","toolName":"view","toolInput":{}`: "",
		`"sessionId":"a1","agentId":"a1","parentAgentId":"s1","prompt":"tripwire"`:         "",
		`"sessionId":"a1","agentId":"a1","parentAgentId":"s1","stopReason":"end_turn"`:     "",
		`"sessionId":"s1","stopReason":"end_turn"`:                                         "",
		`"sessionId":"s1","reason":"user_exit"`:                                            "",
	} {
		m := hosttest.New(t, dialect, "")
		m.Drill = hook.Drill{Tools: []string{"view"}}
		m.Add(m.Refused("c1"))
		said, err := m.RunHook("{" + fields + "}")
		if err != nil || !strings.Contains(said, want) || want == "" && said != "" {
			t.Errorf("%s: it said %q, %v", fields, said, err)
		}
		if !strings.Contains(said, "deny") {
			m.Want(hosttest.CallID, "c1")
		}
		m.WantWarnings()
	}
}

func TestOlderSubagentIsNoSession(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	for _, fields := range []string{`"hook_event_name":"UserPromptSubmit","prompt":"tripwire"`, `"hook_event_name":"Stop","transcript_path":""`} {
		if said, err := m.RunHook(`{"session_id":"call_0",` + fields + "}"); said != "" || err != nil {
			t.Errorf("%s: it said %q, %v", fields, said, err)
		}
	}
	m.WantWarnings()
}
