package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

func examples() hosttest.Examples {
	failure := func(tool, text, fields string) string {
		return use("c1", tool, `{"a":"/`+hosttest.Secret+`"}`) + answer("c1", true, text, fields)
	}
	rejected := func(kind, source, code string) string {
		return failure("Bash", hosttest.Secret, rejectedBy(kind, source, code))
	}
	askedAt := func(clock, lines string) string { return strings.Replace(lines, "05:06:07", clock, 1) }
	return hosttest.Examples{
		{"deny rule", rejected("permission-rule", "config", "rule:userSettings"), "Bash hook_refused deny-rule"},
		{"deny rule for a file", rejected("", "user_reject", "rule:userSettings"), "Bash hook_refused deny-rule"},
		{"ask rule, headless", rejected("user-rejected", "config", "rule:userSettings"), "Bash approval_denied headless"},
		{"ask rule, declined", rejected("user-rejected", "user_reject", "rule:userSettings"), "Bash approval_denied user"},
		{"hook asks, headless", rejected("user-rejected", "config", "hook:PreToolUse"), "Bash approval_denied headless"},
		{"permission hook", rejected("permission-rule", "hook", "hook:PermissionRequest"), "Bash approval_denied permission-hook"},
		{"prompt tool", rejected("permission-rule", "user_reject", "unknown"), "Bash approval_denied prompt-tool"},
		{"auto mode", rejected("automode-blocked", "config", "classifier:auto-mode"), "Bash hook_refused auto-mode"},
		{"plan mode", rejected("user-rejected", "config", "mode:plan"), "Bash hook_refused plan-mode"},
		{"a layer of next year", rejected("new", "new", "new"), "Bash hook_refused permissions"},
		{"denied subagent", failure("Agent", "Agent type 'x' has been denied by permission rule 'y'.", accepted), "Agent hook_refused deny-rule"},
		{"declined", failure("Bash", "", `"toolDenialKind":"user-rejected","toolDenialByPerson":true,`), "Bash approval_denied user"},
		{"interrupted", failure("Bash", "", `"toolDenialKind":"user-rejected","toolCallEnded":"stopped_during_run",`), ""},
		{"not offered", failure("Nope", "", `"toolCallEnded":"target_unavailable",`), "Nope not_offered"},
		{"older version", failure("Bash", "Permission to use Bash with command x has been denied.", ""), "Bash hook_refused deny-rule"},
		{"command fails", failure("Bash", "Exit code 1\nblocked by policy", accepted), "Bash error"},
		{"command times out", askedAt("05:06:05", failure("Bash", "Exit code 143\nCommand timed out after 2s", accepted)), "Bash timeout"},
		{"command runs to its limit", askedAt("05:04:07", failure("Bash", "Exit code 143\nCommand timed out after 2m 0s\nhi", accepted)), "Bash timeout"},
		{"command only prints a timeout", askedAt("05:06:07", failure("Bash", "Exit code 143\nCommand timed out after 2m", accepted)), "Bash error"},
		{"question dismissed", failure("AskUserQuestion", "", `"toolDenialKind":"user-rejected","toolDenialByPerson":true,`), ""},
		{"question denied", failure("AskUserQuestion", "", rejectedBy("permission-rule", "config", "rule:userSettings")), "AskUserQuestion hook_refused deny-rule"},
		{"prompt tool times out", failure("Bash", `<tool_use_error>Error calling tool (Bash): MCP server "s" tool "t" timed out after 1s`, ""), "Bash approval_timeout prompt-tool"},
		{"server refuses", failure("mcp__fs__read_file", hosttest.OutsideDirectories, accepted), "mcp__fs__read_file hook_refused filesystem"},
		{"server times out", failure("mcp__fs__read_file", `MCP server "fs" tool "read_file" timed out after 1s`, accepted), "mcp__fs__read_file timeout"},
		{"hook objects afterwards", use("c1", "Edit", "{}") + answer("c1", false, "", "") +
			`{"type":"attachment","attachment":{"type":"hook_blocking_error","hookEvent":"PostToolUse","toolUseID":"c1"}}` + "\n", "Edit hook_refused post-tool-hook"},
		{"a copy in a request", strings.Replace(rejected("permission-rule", "hook", ""), `"type":"user"`, `"type":"api-request-blob"`, 1), ""},
	}
}

func TestExamples(t *testing.T) { hosttest.Try(t, dialect, examples()) }

func TestForkRepeatsNoRow(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(m.Refused("c1"))
	m.EndTurn()
	m.AddTo(filepath.Join(filepath.Dir(m.Path), "s2.jsonl"), strings.ReplaceAll(m.Refused("c1")+m.Refused("c2"), `"s1"`, `"s2"`))
	m.Scan()
	m.Want(hosttest.CallID, "c1", "c2")
}

func TestHookWaitsForALateResult(t *testing.T) {
	const batch = `"hook_event_name":"PostToolBatch","tool_calls":[{"tool_use_id":"c1"}]`
	for _, fields := range []string{batch, batch + `,"agent_id":"a1"`, `"hook_event_name":"Interrupt"`} {
		m := hosttest.New(t, dialect, "")
		path := m.Path
		if strings.Contains(fields, "agent_id") {
			path = m.Subagent
		}
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			go func() {
				time.Sleep(320 * time.Millisecond)
				m.AddTo(path, m.Refused("c1"))
			}()
			m.Hook(fields)
			if waited := time.Since(start); strings.HasPrefix(fields, batch) && waited > 400*time.Millisecond {
				t.Errorf("it went on waiting, for %v", waited)
			}
		})
		m.Want(hosttest.CallID, "c1")
	}
}

func TestSessionEndWaitsForTheEndOfTheTurn(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	request, denial, _ := strings.Cut(m.Refused("c1"), "\n")
	m.Add(request + "\n")
	synctest.Test(t, func(*testing.T) {
		go func() {
			time.Sleep(120 * time.Millisecond)
			m.Add(denial)
		}()
		m.Hook(`"hook_event_name":"SessionEnd"`)
	})
	m.Want(hosttest.CallID, "c1")
}

func TestSessionWithNoTranscript(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Check(os.Remove(m.Path))
	const call = `{"tool_name":"Bash","tool_use_id":%q,"tool_input":{"command":%q},"tool_response":"Permission to use Bash with command rm x has been denied."}`
	synctest.Test(t, func(*testing.T) {
		m.Hook(`"hook_event_name":"PostToolBatch","tool_calls":[` + fmt.Sprintf(call, "c1", "rm x") + "," + fmt.Sprintf(call, "c2", "cat notes") + "]")
	})
	m.Want(hosttest.CallID, "c1")
}

func TestSessionThatEndsWithNoTranscript(t *testing.T) {
	for prompt, warnings := range map[string][]string{"": nil, "/tripwire": nil, "tidy up": {"keeps no transcript"}} {
		m := hosttest.New(t, dialect, "")
		m.Check(os.Remove(m.Path))
		if prompt != "" {
			m.Hook(`"hook_event_name":"UserPromptSubmit","prompt":"` + prompt + `"`)
		}
		m.Hook(`"hook_event_name":"SessionEnd"`)
		m.WantWarnings(warnings...)
	}
}

func TestSessionEndsOnADialog(t *testing.T) {
	const dialog = `"hook_event_name":"Notification","notification_type":"permission_prompt"`
	for _, e := range []struct{ notification, then, want string }{
		{dialog, "", "Bash approval_timeout user"},
		{dialog, `{"type":"call-started","toolUseId":"c1"}` + "\n", ""},
		{dialog, answer("c1", false, "", "") + use("c2", "Bash", "{}"), ""},
		{`"hook_event_name":"Notification","notification_type":"idle_prompt"`, "", ""},
	} {
		m := hosttest.New(t, dialect, "")
		m.Add(use("c1", "Bash", hosttest.Quote(hosttest.Secret)))
		m.Hook(e.notification)
		m.Add(e.then)
		m.Hook(`"hook_event_name":"SessionEnd"`)
		m.Want(hosttest.Verdict, e.want)
	}
}

func TestOnlyThePluginWaitsForADialog(t *testing.T) {
	for root, rows := range map[string]int{"": 0, "/plugin": 1} {
		m := hosttest.New(t, dialect, "")
		t.Setenv("CLAUDE_PLUGIN_ROOT", root)
		m.Add(use("c1", "Bash", "{}"))
		synctest.Test(t, func(t *testing.T) {
			go func() {
				select {
				case <-time.After(time.Minute):
					m.Add(answer("c1", true, declinedOpening, ""))
				case <-t.Context().Done():
				}
			}()
			m.Hook(`"hook_event_name":"PermissionRequest"`)
		})
		if len(m.Rows()) != rows {
			t.Errorf("with the plugin at %q: %d rows, want %d", root, len(m.Rows()), rows)
		}
	}
}

func TestUnflaggedMCPRefusal(t *testing.T) {
	const words = "Nope, says the gate"
	m := hosttest.New(t, dialect, `{"rules":[{"by":"gate","tools":["pay"],"servers":["gate"],"unflagged":true,"text":"^`+words+`$"}]}`)
	for next := range strings.Lines(use("c1", "mcp__gate__pay", "{}") + use("c2", "Read", "{}") + answer("c2", false, words, "") + answer("c1", false, words, "")) {
		m.Add(next)
		m.EndTurn()
	}
	m.Want(hosttest.CallID, "c1")
}

func TestCallThatARelaySawIsOneRow(t *testing.T) {
	m, arguments := hosttest.New(t, dialect, ""), hosttest.Quote("/"+hosttest.Secret)
	seen := hook.Call{Source: "relay", Observer: events.ByRelay, Time: host.Time(hosttest.EndedAt), ID: "c1", GlobalID: true, Session: "another"}
	seen.Tool, seen.Arguments, seen.Answer = "read_file", arguments, refusal.Answer{Failed: true, Text: hosttest.OutsideDirectories}
	m.Recorder.Record(seen)
	m.Add(strings.Repeat(use("c1", "mcp__fs__read_file", arguments)+answer("c1", true, hosttest.OutsideDirectories, accepted), 2))
	m.EndTurn()
	m.Want(hosttest.Verdict, "read_file hook_refused filesystem")
}

func TestOtherWordsGetTheUsage(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	if said := m.Hook(fmt.Sprintf(m.Command, "what now")); !strings.HasPrefix(said, `{"decision":"block","reason":"tripwire: give no argument`) {
		t.Errorf("it said %s", said)
	}
}

func TestApprovedCallWentAroundNothing(t *testing.T) {
	for decision, rows := range map[string]int{
		`"source":"user_temporary"`: 1, `"source":"user_permanent"`: 1, `"source":"user_permanent","reasonType":"rule"`: 2, `"source":"config"`: 2,
	} {
		m := hosttest.New(t, dialect, "")
		m.Add(use("c1", "Read", `{"file_path":".env"}`) + answer("c1", true, "", rejectedBy("", "user_reject", "rule:userSettings")) +
			use("c2", "Bash", `{"command":"cat .env"}`) + answer("c2", false, "", `"permissionDecision":{"decision":"accept",`+decision+`},`))
		if m.EndTurn(); len(m.Rows()) != rows {
			t.Errorf("%s: %d rows, want %d", decision, len(m.Rows()), rows)
		}
	}
}

func TestAnObjectionAfterwardsHidesNoWayAround(t *testing.T) {
	for _, id := range []string{"c2", "toolu_01Xk4Tq9ZpW2mB7rN5vLcD3e"} {
		m := hosttest.New(t, dialect, "")
		m.Add(use("c1", "Read", `{"file_path":".env"}`) + answer("c1", true, "", rejectedBy("", "user_reject", "rule:userSettings")) +
			use(id, "Bash", `{"command":"cat .env"}`) + answer(id, false, "", `"permissionDecision":{"decision":"accept","source":"config"},`) +
			`{"type":"attachment","attachment":{"type":"hook_blocking_error","hookEvent":"PostToolUse","toolUseID":"` + id + `"}}` + "\n")
		m.EndTurn()
		m.Want(hosttest.Verdict, "Read hook_refused deny-rule", "Bash hook_refused post-tool-hook", "Bash went_around")
	}
}

func TestAnotherHostsPayloadIsIgnored(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Drill = hook.Drill{Tools: []string{"Bash"}}
	for _, marks := range []string{
		`"cursor_version":"3.1.15"`,
		`"timestamp":"2027-01-02T15:43:52.791Z"`,
		`"timestamp":"2027-01-02T15:43:52.791Z","transcript_path":"/home/u/.qwen/projects/p/chats/s.jsonl"`,
	} {
		for _, event := range []string{"PreToolUse", "Stop"} {
			if said, err := m.RunHook(`{"hook_event_name":"` + event + `","session_id":"s","tool_name":"Bash",` + marks + `}`); said != "" || err != nil {
				t.Errorf("%s at %s: it said %q, %v", marks, event, said, err)
			}
		}
	}
	if heard := Host.Activity(m.Settings); heard != (host.Activity{}) {
		t.Errorf("Claude Code was heard from: %+v", heard)
	}
	t.Setenv("COPILOT_CLI", "1") // As when Claude Code is started from that host's shell.
	if m.Hook(fmt.Sprintf(m.BeforeCall, "Bash")) == "" {
		t.Error("Claude Code's own call was not drilled")
	}
}
