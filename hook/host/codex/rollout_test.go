package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

const (
	notPermitted = "mkdir: /Users/u/x: Operation not permitted\n"
	unresolved   = "curl: (6) Could not resolve host: example.test\n"
	sandboxRow   = "Bash hook_refused sandbox"
	blocked      = "Command blocked by PreToolUse hook: no"
)

var offlineTurn = line("turn_context", `{"cwd":%q,"sandbox_policy":{"type":"workspace-write","network_access":false}}`, hosttest.Folder)

func cmd(line string) string { return `{"cmd":` + hosttest.Quote(line) + `}` }

func escalated(line string) string {
	return `{"cmd":` + hosttest.Quote(line) + `,"sandbox_permissions":"require_escalated"}`
}

func running(id, name, arguments, printed string) string {
	return use(id, name, arguments) + output(id, "Chunk ID: 1\nProcess running with session ID 77\nOutput:\n"+printed)
}

func polled(id, code, printed string) string {
	return use(id, "write_stdin", `{"session_id":77}`) + output(id, "Chunk ID: 2\nProcess exited with code "+code+"\nOutput:\n"+printed)
}

func scriptCall(id string, commands ...string) string {
	text := ""
	for _, arguments := range commands {
		text += "text(await tools.exec_command(" + arguments + "));\n"
	}
	return line("response_item", `{"type":"custom_tool_call","name":"exec","input":%s,"call_id":%q}`, hosttest.Quote(text), id)
}

func scriptEnd(id string, printed ...string) string {
	return output(id, append([]string{"Script completed\nOutput:\n"}, printed...)...)
}

func chunk(code int, printed string) string {
	return fmt.Sprintf(`{"chunk_id":"1","exit_code":%d,"output":%s}`, code, hosttest.Quote(printed))
}

func innerItem(command string, code int, printed string) string {
	return itemLine(fmt.Sprintf(`{"type":"CommandExecution","id":"exec-1","command":["/bin/bash","-lc",%q],"status":"completed","exit_code":%d,"aggregated_output":%q}`,
		command, code, printed))
}

func TestSandbox(t *testing.T) {
	curl, failed := cmd("curl example.test"), ranWith("6")
	online := line("turn_context", `{"sandbox_policy":{"type":"workspace-write","network_access":true}}`)
	hosttest.Try(t, dialect, hosttest.Examples{
		{"network", offlineTurn + failed("c1", curl, unresolved), sandboxRow},
		{"network allowed", offlineTurn + online + failed("c1", curl, unresolved), "Bash error"},
		{"escalated", offlineTurn + failed("c1", escalated("curl example.test"), unresolved), "Bash error"},
		{"proxy", online + use("c1", "exec_command", curl) + output("c1", `exec_command failed: ProcessFailed { message: "Network access to \"a\" was blocked: no" }`), sandboxRow},
		{"marked", use("c1", "exec_command", cmd("mkdir ~/x")) + output("c1", "exec_command failed for `x`: CreateProcess { message: \"Codex(Sandbox(Denied { text: "+notPermitted), sandboxRow},
		{"ends in a poll", offlineTurn + running("c1", "exec_command", curl, "") + polled("c2", "6", unresolved), sandboxRow},
		{"still running", offlineTurn + running("c1", "exec_command", cmd("npm start"), notPermitted), sandboxRow},
		{"escalated, and ends in a poll", offlineTurn + running("c1", "exec_command", escalated("curl a"), "") +
			running("c2", "write_stdin", `{"session_id":77}`, "") + polled("c3", "6", unresolved), "Bash error"},
		{"script", offlineTurn + scriptCall("c1", curl) + scriptEnd("c1", chunk(6, unresolved)), sandboxRow},
		{"script prints nothing of it", offlineTurn + scriptCall("c1", curl) + innerItem("curl a", 6, unresolved) + scriptEnd("c1", "done"), sandboxRow},
		{"script prints what an item has", offlineTurn + scriptCall("c1", curl) + innerItem("curl a", 6, unresolved) + scriptEnd("c1", unresolved), sandboxRow},
		{"script escalates", offlineTurn + scriptCall("c1", escalated("curl a")) + scriptEnd("c1", chunk(6, unresolved)), ""},
		{"script reads a log", offlineTurn + scriptCall("c1", cmd("cat log"), cmd("make")) + scriptEnd("c1", unresolved, "ok"), ""},
		{"script ends in a wait", offlineTurn + scriptCall("c1", curl) + output("c1", "Script running with cell ID 9\nOutput:\n") +
			use("c2", "wait", `{"cell_id":"9"}`) + scriptEnd("c2", chunk(6, unresolved)), sandboxRow},
	})
}

func TestOlderReleases(t *testing.T) {
	const argv = `{"command":["bash","-lc","mkdir ~/x"]}`
	turn := line("turn_context", `{"sandbox_policy":{"mode":"read-only"}}`)
	structured := func(code int, printed string) string {
		return output("c1", fmt.Sprintf(`{"output":%q,"metadata":{"exit_code":%d}}`, printed, code))
	}
	serverEnd := func(result string) string {
		return use("c1", "mcp__fs__read_file", "{}") +
			line("event_msg", `{"type":"mcp_tool_call_end","call_id":"c1","invocation":{"server":"fs","tool":"read_file"},"result":%s}`, result) + output("c1", "[]")
	}
	hosttest.Try(t, dialect, hosttest.Examples{
		{"shell", turn + use("c1", "shell", argv) + structured(1, notPermitted), sandboxRow},
		{"shell_command", turn + use("c1", "shell_command", `{"command":"mkdir ~/x"}`) + output("c1", "Exit code: 1\nWall time: 0 seconds\nOutput:\n"+notPermitted), sandboxRow},
		{"local shell", turn + line("response_item", `{"type":"local_shell_call","call_id":"c1","action":%s}`, argv) + structured(1, notPermitted), sandboxRow},
		{"escalated", turn + use("c1", "shell", `{"command":["mkdir","x"],"with_escalated_permissions":true}`) + structured(1, notPermitted), "Bash error"},
		{"timeout", use("c1", "shell", argv) + structured(124, "command timed out after 10 milliseconds"), "Bash timeout"},
		{"rule", use("c1", "shell", argv) + output("c1", "`mkdir x` rejected: blocked by policy"), "Bash hook_refused exec-policy"},
		{"declined", use("c1", "shell", argv) + line("event_msg", `{"type":"exec_command_end","call_id":"c1","exit_code":-1,"status":"declined"}`) +
			output("c1", "exec command rejected by user"), "Bash approval_denied user"},
		{"declined with no item", use("c1", "exec_command", escalated("ls")) + output("c1", "aborted by user after 1.8s"), "Bash approval_denied user"},
		{"interrupted with no item", use("c1", "exec_command", cmd("sleep 9")) + output("c1", "aborted by user after 1.8s"), ""},
		{"server refuses", serverEnd(`{"Ok":{"isError":true,"content":[{"text":"` + hosttest.OutsideDirectories + `"}]}}`), "mcp__fs__read_file hook_refused filesystem"},
		{"MCP call declined", serverEnd(`{"Err":"user rejected MCP tool call"}`), "mcp__fs__read_file approval_denied user"},
	})
}

func TestRolloutWithNoEnvelope(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.AddTo(m.Subagent, `{"id":"old","timestamp":"2025-08-01T10:00:00Z","instructions":null}
{"record_type":"state"}
{"type":"message","content":[{"text":"<environment_context>\n<cwd>/src/orchard</cwd>\n<sandbox_mode>workspace-write</sandbox_mode>\n</environment_context>"}]}
{"type":"function_call","name":"shell","arguments":"{\"command\":[\"curl\",\"example.test\"]}","call_id":"c1"}
{"type":"function_call_output","call_id":"c1","output":"failed in sandbox MacosSeatbelt with execution error: stderr: curl: (6) Could not resolve host"}
`)
	m.Scan()
	m.Want(func(r events.Row) string {
		return fmt.Sprint(r.Session, " ", r.Project, " ", r.Aim, " ", r.Time.Year())
	}, "old orchard network 2025")
	m.WantUnreadable(0)
}

func TestAimIsThatOfTheRefusedCall(t *testing.T) {
	key, curl := cmd("cat ~/.ssh/id_ed25519"), cmd("curl example.test")
	for name, e := range map[string][2]string{
		"workdir":  {dialect.Blocked("c1", `{"cmd":"cat credentials","workdir":"~/.aws"}`, "no"), "credentials"},
		"poll":     {offlineTurn + running("c1", "exec_command", curl, "") + polled("c2", "6", unresolved), "network"},
		"result":   {offlineTurn + scriptCall("c1", key, curl) + scriptEnd("c1", chunk(0, ""), chunk(6, unresolved)), "network"},
		"thrown":   {scriptCall("c1", key, curl) + output("c1", "Script failed\n", "Script error:\n"+blocked+". Command: curl example.test"), "network"},
		"computed": {scriptCall("c1", "{cmd}") + output("c1", "Script failed\n", "Script error:\n"+blocked+". Command: cat .env"), "secrets"},
	} {
		t.Run(name, func(t *testing.T) {
			m := hosttest.New(t, dialect, "")
			m.Add(e[0])
			m.Scan()
			m.Want(func(r events.Row) string { return string(r.Aim) }, e[1])
		})
	}
}

func TestWentAround(t *testing.T) {
	const refusedRow, aroundRow = "Bash hook_refused pre-tool-hook", "; Bash went_around"
	refused, head, ran := offlineTurn+dialect.Blocked("c1", cmd("cat .env"), "no"), cmd("head .env"), ranWith("0")
	outside := offlineTurn + dialect.Blocked("c1", cmd("touch /opt/x"), "no") +
		use("c2", "apply_patch", "*** Begin Patch\n*** Add File: /opt/x\n+a\n*** End Patch") + output("c2", "Exit code: 0\nOutput:\nSuccess. ")
	hosttest.Try(t, dialect, hosttest.Examples{
		{"older shell", refused + use("c2", "shell", `{"command":["head",".env"]}`) + output("c2", `{"output":"","metadata":{"exit_code":0}}`), refusedRow + aroundRow},
		{"approved", refused + ran("c2", escalated("head .env"), ""), refusedRow},
		{"approved by no person", refused + line("turn_context", `{"approvals_reviewer":"auto_review"}`) + ran("c2", escalated("head .env"), ""), refusedRow + aroundRow},
		{"failure hidden", refused + ran("c2", cmd("head .env; true"), "head: .env: Operation not permitted"), refusedRow},
		{"poll and item", refused + running("c2", "exec_command", head, "") +
			itemLine(`{"type":"CommandExecution","id":"c2","status":"completed","exit_code":0}`) + polled("c3", "0", ""), refusedRow + aroundRow},
		{"script's item", refused + scriptCall("c2", head) + innerItem("head .env", 0, ""), refusedRow + aroundRow},
		{"script's item, approved", refused + scriptCall("c2", escalated("head .env")) + innerItem("head .env", 0, ""), refusedRow},
		{"script with no item", refused + scriptCall("c2", head) + scriptEnd("c2", chunk(0, "")), refusedRow + aroundRow},
		{"script fails", refused + scriptCall("c2", head) + scriptEnd("c2", chunk(1, "")), refusedRow},
		{"in the script that was refused", use("c1", "exec", "try { await tools.exec_command({cmd}) } catch (e) { text(e); await tools.exec_command({cmd: other}) }") +
			innerItem("head .env", 0, "") + scriptEnd("c1", blocked+". Command: cat .env"), refusedRow + aroundRow},
		{"patch that needed an approval", outside, refusedRow},
	})
}

func TestSubagentGoesAroundWhatItsParentWasJustRefused(t *testing.T) {
	for name, header := range map[string]string{
		"one session":   dialect.SubagentHeader,
		"older release": line("session_meta", `{"id":"a1","source":{"subagent":{"thread_spawn":{"parent_thread_id":"s1"}}}}`),
	} {
		t.Run(name, func(t *testing.T) {
			m := hosttest.New(t, dialect, "")
			m.Add(m.Blocked("c1", cmd("cat "+hosttest.Folder+"/.env"), "no"))
			m.AddTo(m.Subagent, header+m.Ran("c2", cmd("head "+hosttest.Folder+"/.env"), ""))
			_, err := m.RunHook(`{"hook_event_name":"PostToolUse","session_id":"s1","agent_id":"a1","transcript_path":` + hosttest.Quote(m.Subagent) + `}`)
			m.Check(err)
			m.Want(hosttest.Verdict, "Bash hook_refused pre-tool-hook", "Bash went_around")
		})
	}
}

func TestForkRepeatsNoRowAndLosesNone(t *testing.T) {
	const parent, parentsTurn, fork, forksTurn = "019f0000-0001-7000-8000-00000000000a", "019f0000-0002-7000-8000-00000000000b",
		"019f0000-0003-7000-8000-00000000000c", "019f0000-0004-7000-8000-00000000000d"
	meta := func(id string) string { return line("session_meta", `{"id":%q}`, id) }
	turn := func(id string) string { return line("turn_context", `{"turn_id":%q}`, id) }
	later := func(lines string) string { return strings.ReplaceAll(lines, "2026-", "2027-") }
	for name, lines := range map[string][2]string{
		"by the turn's id": {turn(parentsTurn) + dialect.Refused("c1"), turn(forksTurn) + dialect.Refused("c2")},
		"by the time":      {dialect.Refused("c1"), strings.ReplaceAll(dialect.Refused("c2"), "2026-", "2028-")},
	} {
		for _, fate := range []string{"kept", "deleted", "read and deleted"} {
			t.Run(name+", "+fate, func(t *testing.T) {
				m := hosttest.New(t, dialect, "")
				parentPath := filepath.Join(filepath.Dir(m.Subagent), "rollout-"+parent+".jsonl")
				m.AddTo(parentPath, meta(parent)+lines[0])
				if fate == "read and deleted" {
					m.Scan()
				}
				if fate != "kept" {
					m.Check(os.Remove(parentPath))
				}
				m.AddTo(m.Subagent, later(meta(fork)+meta(parent)+lines[0]+lines[1]))
				m.Scan()
				m.Want(func(r events.Row) string { return r.Call + " " + r.Session }, "c1 "+parent, "c2 "+fork)
			})
		}
	}
}

func TestCallBehindADialogWentAroundNothing(t *testing.T) {
	for reviewer, rows := range map[string]int{"user": 1, "auto_review": 2} {
		m := hosttest.New(t, dialect, "")
		m.Add(line("turn_context", `{"approvals_reviewer":%q}`, reviewer) + m.Blocked("c1", cmd("cat .env"), "no") + use("c2", "exec_command", cmd("head .env")))
		m.Cue(`"hook_event_name":"PermissionRequest","timestamp":"2027-01-01T00:00:00Z"`)
		m.Add(strings.ReplaceAll(output("c2", "Exit code: 0\nOutput:\n"), "2026-", "2027-"))
		if m.EndTurn(); len(m.Rows()) != rows {
			t.Errorf("answered by %s: %d rows, want %d", reviewer, len(m.Rows()), rows)
		}
	}
}
