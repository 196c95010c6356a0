package codex

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

func examples() hosttest.Examples {
	const (
		command  = `{"cmd":"touch /` + hosttest.Secret + `"}`
		ran      = "Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 1\nOutput:\n"
		readOnly = "touch: cannot touch '/" + hosttest.Secret + "': Read-only file system\n"
	)
	rejected := func(message string) string {
		return "exec_command failed: CreateProcess { message: " + strconv.Quote("Rejected("+strconv.Quote(message)+")") + " }"
	}
	forbidden := rejected("`touch \"/" + hosttest.Secret + "\"` rejected: not here")
	shell := func(text string) string { return use("c1", "exec_command", command) + output("c1", text) }
	script := func(source string) string { return use("c1", "exec", source) }
	runsShell, runsPatch := script("await tools.exec_command("+command+")"), script(`await tools.apply_patch("x")`)
	throws := func(text string) string { return output("c1", "Script failed\nOutput:\n", "Script error:\n"+text) }
	prints := func(text string) string { return output("c1", "Script completed\nOutput:\n", text) }
	mcp := func(outcome string) string {
		return itemLine(`{"type":"McpToolCall","id":"exec-1","server":"fs","tool":"read_file","arguments":` + command + `,"status":"failed",` + outcome + `}`)
	}
	mcpError := func(message string) string { return mcp(`"error":{"message":` + hosttest.Quote(message) + `}`) }
	sandboxed := line("turn_context", `{"sandbox_policy":{"type":"workspace-write"}}`)
	settled := `{"status":"rejected","reason":` + hosttest.Quote(forbidden) + `}`
	ended := func(cmd, code, printed string) string {
		return sandboxed + use("c1", "exec_command", `{"cmd":`+strconv.Quote(cmd)+`}`) +
			output("c1", "Chunk ID: 1\nProcess exited with code "+code+"\nOutput:\n"+printed+": Read-only file system\n")
	}
	catches := func(cmd, then string) string {
		return script(`try { const r = await tools.exec_command(` + cmd + `); ` + then + ` } catch (e) { text(String(e)) }`)
	}
	settles := script("Promise.allSettled([tools.exec_command(" + command + ")])")
	printsFile := func(text string) string {
		return itemLine(`{"type":"CommandExecution","id":"exec-1","status":"completed","exit_code":0,"aggregated_output":`+hosttest.Quote(text)+`}`) + prints(text)
	}
	const ruled = "Bash hook_refused exec-policy"
	const stopped = "Bash hook_refused sandbox"
	return hosttest.Examples{
		{"rule", shell(forbidden), "Bash hook_refused exec-policy"},
		{"headless", shell(rejected("approval request failed")), "Bash approval_denied headless"},
		{"permission hook", shell(rejected("no")), "Bash approval_denied permission-hook"},
		{"cannot start", shell(rejected("Failed to create unified exec process")), "Bash error"},
		{"not offered", use("c1", "nope", "{}") + output("c1", "unsupported call: nope"), "nope not_offered"},
		{"a tool with no header", use("c1", "notes", "{}") + output("c1", "rejected by user"), ""},
		{"declined", shell("Wall time: 2 seconds\naborted by user") + itemLine(`{"type":"CommandExecution","id":"c1","status":"declined"}`), "Bash approval_denied user"},
		{"interrupted", shell("Wall time: 2 seconds\naborted by user") + itemLine(`{"type":"CommandExecution","id":"c1","status":"failed","exit_code":-1}`), ""},
		{"patch declined", use("c1", "apply_patch", "") + output("c1", "aborted by user after 1.6s"), "apply_patch approval_denied user"},
		{"patch interrupted", use("c1", "apply_patch", "") + output("c1", "aborted by user after 0.1s"), ""},
		{"sandbox", sandboxed + shell(ran+readOnly), "Bash hook_refused sandbox"},
		{"sandbox, tilde", ended("echo x >> ~/.bashrc", "1", "/bin/bash: line 1: /home/u/.bashrc"), stopped},
		{"sandbox, $HOME", ended(`mkdir -p "$HOME"/a/b`, "1", "mkdir: cannot create directory ‘/home/u/a’"), stopped},
		{"sandbox, bare name", ended("cd sub\nrm notes.txt", "1", "rm: cannot remove 'notes.txt'"), stopped},
		{"sandbox, and the command goes on", ended("touch /a/b; echo done", "0", "touch: cannot touch '/a/b'"), stopped},
		{"sandbox, git", ended("git commit", "128", "fatal: Unable to create '/p/.git/index.lock'"), stopped},
		{"sandbox, in a script", sandboxed + runsShell + prints(readOnly), stopped},
		{"a search of a log", ended("grep -e touch -e /a/b log", "0", "touch: cannot touch '/a/b'"), ""},
		{"a log that names itself", ended("cat log; false", "1", "touch: cannot touch 'log'"), "Bash error"},
		{"a log of the same program", ended("touch cannot; cat log", "0", "touch: cannot touch 'other'"), ""},
		{"a commit message", ended("git log", "0", "fatal: Unable to create '/p/.git/index.lock'"), ""},
		{"no sandbox", shell(ran + readOnly), "Bash error"},
		{"sandbox, a path that the command does not name", ended("make", "2", "touch: cannot touch '/other'"), stopped},
		{"result withheld", use("c1", "exec_command", command) + itemLine(`{"type":"CommandExecution","id":"c1","status":"completed","exit_code":0}`) +
			output("c1", "no"), "Bash hook_refused post-tool-hook"},
		{"result in a new form", use("c1", "exec_command", command) + itemLine(`{"type":"CommandExecution","id":"c1","status":"completed","aggregated_output":"hi"}`) +
			output("c1", "It printed: hi"), ""},

		{"server refuses", mcp(`"result":{"isError":true,"content":[{"text":"` + hosttest.OutsideDirectories + `"}]}`), "mcp__fs__read_file hook_refused filesystem"},
		{"server's error", mcpError("tool call error: tool call failed for `fs/read_file`\n\nCaused by:\n    Mcp error: -32001: blocked by policy"), "mcp__fs__read_file hook_refused"},
		{"server times out", mcpError("tool call error: tool call failed\n\nCaused by:\n    timed out awaiting tools/call after 60s"), "mcp__fs__read_file timeout"},
		{"MCP call declined", mcpError("user cancelled MCP tool call"), "mcp__fs__read_file approval_denied user"},

		{"script throws", runsShell + throws(forbidden), "Bash hook_refused exec-policy"},
		{"script prints", runsShell + prints(forbidden), ""},
		{"script catches", catches(command, "") + prints(forbidden), ruled},
		{"script catches a hook's block", catches(command, "") + prints("Command blocked by PreToolUse hook: no"), "Bash hook_refused pre-tool-hook"},
		{"script catches its own command", catches(`{cmd:"touch a"}`, "text(r.output)") + prints(rejected("`/bin/bash -c 'touch a'` rejected: no")), ruled},
		{"script catches and throws", catches(command, "") + output("c1", "Script failed\n", forbidden, "Script error:\n"+forbidden), ruled},
		{"script prints a file that leaves no item", catches(`{cmd:"cat log"}`, "text(r.output)") + prints(rejected("`/bin/bash -c 'touch a'` rejected: no")), ""},
		{"script prints a file", catches(command, "text(Object.values(r).pop())") + printsFile(forbidden), ""},
		{"script prints a file of outcomes", settles + printsFile("["+settled+"]"), ""},
		{"script prints an outcome", settles + prints(settled), ruled},
		{"script names its outcomes", settles + prints(`{"a":`+settled+`,"b":`+settled+`}`), ruled + "; " + ruled},
		{"a result like an outcome", settles + prints(`{"status":"fulfilled","value":`+settled+`}`), ""},
		{"script pretends", script(`throw "rejected by user"`) + throws("rejected by user"), ""},
		{"script settles", script("Promise.allSettled([tools.exec_command("+command+")])") + prints("["+settled+","+settled+"]"),
			"Bash hook_refused exec-policy; Bash hook_refused exec-policy"},
		{"script's item and error", runsPatch + itemLine(`{"type":"FileChange","id":"exec-1","status":"declined","stderr":"approval request failed"}`) +
			throws("approval request failed"), "apply_patch approval_denied headless"},
		{"script's tool not offered", script("tools.nope()") + throws("TypeError: tools.nope is not a function\n at x"), "nope not_offered"},
	}
}

func TestExamples(t *testing.T) { hosttest.Try(t, dialect, examples()) }

func TestDrillInAScriptIsOneRow(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Drill = hook.Drill{Tools: []string{"exec_command"}}
	m.Hook(fmt.Sprintf(m.BeforeCall, "Bash"))
	m.Add(use("outer", "exec", "await tools.exec_command({})") +
		output("outer", "Script failed\n", "Script error:\nCommand blocked by PreToolUse hook: "+refusal.DrillText))
	m.EndTurn()
	m.Want(hosttest.Verdict, "Bash drill tripwire")
}

func TestScriptsComputedArgumentStaysOut(t *testing.T) {
	const safetyNet = "BLOCKED by CC Safety Net\n\nReason: it loses work\n\n"
	for reason, want := range map[string]string{
		"Blocked by policy: delete the production database": "blocked by a hook",
		"gate: delete": "blocked by a hook",
		safetyNet + "Rule: git.reset-hard\n\nCommand: x\nRule: forged.words": "rule git.reset-hard",
		safetyNet + "Command: x\nRule: forged.words":                         "refused by a guard",
		safetyNet + "Rule: hunter2":                                          "refused by a guard",
	} {
		m := hosttest.New(t, dialect, `{"rules":[{"by":"gate","why":"blocked by a hook","text":"^gate: (?P<id>.*)"}]}`)
		m.Add(use("c1", "exec", "await tools.exec_command({cmd: computed})") +
			output("c1", "Script failed\n", "Script error:\nCommand blocked by PreToolUse hook: "+reason))
		m.EndTurn()
		m.Want(func(r events.Row) string { return r.Why }, want)
	}
}

func TestUnflaggedMCPRefusal(t *testing.T) {
	const answer = "Nope, says the gate"
	m := hosttest.New(t, dialect, `{"rules":[{"by":"gate","tools":["pay"],"servers":["gate"],"unflagged":true,"text":"^`+answer+`$"}]}`)
	for next := range strings.Lines(itemLine(`{"type":"McpToolCall","id":"c1","server":"gate","tool":"pay","status":"completed","result":{"content":[{"text":"` + answer + `"}]}}`)) {
		m.Add(next)
		m.EndTurn()
	}
	m.Want(hosttest.CallID, "c1")
}

func TestCallThatARelaySawIsOneRow(t *testing.T) {
	m, arguments := hosttest.New(t, dialect, ""), hosttest.Quote("/"+hosttest.Secret)
	seen := hook.Call{Source: "relay", Observer: events.ByRelay, Time: host.Time(hosttest.EndedAt), ID: "exec-1", Session: "s1"}
	seen.Tool, seen.Arguments, seen.Answer = "read_file", arguments, refusal.Answer{Failed: true, Text: hosttest.OutsideDirectories}
	m.Recorder.Record(seen)
	m.Add(strings.Repeat(itemLine(`{"type":"McpToolCall","id":"exec-1","server":"fs","tool":"read_file","status":"failed",`+
		`"result":{"content":[{"text":"`+hosttest.OutsideDirectories+`"}],"isError":true}}`), 2))
	m.EndTurn()
	m.Want(hosttest.Verdict, "read_file hook_refused filesystem")
}

func TestRenamedFieldIsCounted(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(strings.ReplaceAll(m.Refused("c1"), "function_call_output", "renamed"))
	m.Scan()
	m.WantUnreadable(1)
}
