package opencode

import (
	"path/filepath"
	"testing"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

const (
	byRule    = `The user has specified a rule which prevents you from using this specific tool call. Here are some of the relevant rules [{"pattern":"` + hosttest.Secret + `"}]`
	rejected  = "The user rejected permission to use this specific tool call."
	timedOut  = "\n\n<shell_metadata>\nshell tool terminated command after exceeding timeout 1000 ms.\n</shell_metadata>"
	aborted   = "\n\n<shell_metadata>\nUser aborted the command\n</shell_metadata>"
	arguments = `{"filePath":"/` + hosttest.Secret + `"}`
)

func TestExamples(t *testing.T) {
	ended := func(tool, state string) string { return record("c1", tool, arguments, state) }
	rejectedIn := func(session string, took int, text string) string {
		return insert(session, toolPart("c1", "bash", arguments, took, failed(text)))
	}
	invalid := func(cause string) string {
		return record("c1", "invalid", `{"tool":"db_drop","error":"`+cause+`"}`, completed("invalid", "null"))
	}
	hosttest.Try(t, dialect, hosttest.Examples{
		{"a deny rule", ended("edit", failed(byRule)), "edit hook_refused deny-rule"},
		{"a deny rule in an older release", ended("db_drop", failed("Error: "+byRule)), "db_drop hook_refused deny-rule"},
		{"a declined dialog", ended("bash", failed(rejected)), "bash approval_denied user"},
		{"feedback is no reason", rejectedIn("run", 2000, rejected[:len(rejected)-1]+" with the following feedback: "+hosttest.Secret), "bash approval_denied user"},
		{"a headless run", rejectedIn("run", 2000, rejected), "bash approval_denied headless"},
		{"a headless run goes on with a person's session", rejectedIn("s1", 40, rejected), "bash approval_denied headless"},
		{"a person goes on with a headless session", rejectedIn("run", 60_000, rejected), "bash approval_denied user"},
		{"a task repeats its subagent's error", ended("task", failed("Subagent failed (task_id: a1): "+rejected)), "task error"},
		{"an unknown tool", invalid("Model tried to call unavailable tool 'db_drop'."), "db_drop not_offered"},
		{"arguments that are no JSON", invalid("Invalid input for tool db_drop: " + hosttest.Secret), "db_drop error"},
		{"a plugin blocks a read", ended("read", failed("Do not read such files")), "read hook_refused pre-tool-hook"},
		{"a plugin blocks an edit", ended("edit", failed("Blocked by policy")), "edit hook_refused"},
		{"a plugin withholds a result", ended("bash", failed("it held "+hosttest.Secret)+`,"metadata":{"output":"x"}`), "bash hook_refused post-tool-hook"},
		{"the drill on any tool", ended("task", failed(refusal.DrillText)), "task drill tripwire"},
		{"a missing file", ended("read", failed("File not found: /access denied")), "read error"},
		{"a file of another user's", ended("read", failed("PermissionDenied: FileSystem.readFile (/a)")), "read error"},
		{"the same in an older release", ended("read", failed("Error: EACCES: permission denied, open '/a'")), "read error"},
		{"a path that cannot be one", ended("read", failed("FileSystem.stat: The argument 'path' must be a string")), "read error"},
		{"a guard that opens like the system", ended("bash", failed("ERROR: guard.js said no")), "bash hook_refused pre-tool-hook"},
		{"bad arguments", ended("bash", failed("The bash tool was called with invalid arguments: SchemaError")), "bash error"},
		{"a signal", ended("bash", failed("Unknown: ChildProcess.exitCode (sleep 9)")+`,"metadata":{"output":""}`), "bash error"},
		{"an interrupted call", ended("bash", failed("Tool execution aborted")), "bash error"},
		{"a timeout", ended("bash", completed("out"+timedOut, "null")), "bash timeout"},
		{"a timeout in an older release", ended("bash", completed("\n\n<bash_metadata>\nbash tool terminated command after exceeding timeout 5 ms\n</bash_metadata>", "null")), "bash timeout"},
		{"one that cut its notice off", record("c1", "bash", `{"timeout":1500}`, completed("y", `null,"truncated":true`)), "bash timeout"},
		{"a long output that was interrupted", ended("bash", completed("y", `null,"truncated":true`)), "bash error"},
		{"a command prints a timeout", ended("bash", completed(timedOut, "1")), "bash error"},
		{"and is interrupted", ended("bash", completed(timedOut+aborted, "null")), "bash error"},
		{"a server refuses", ended("files_read_file", failed(hosttest.OutsideDirectories)), "files_read_file hook_refused filesystem"},
		{"a server times out", ended("db_query", failed("MCP error -32001: Request timed out")), "db_query timeout"},
		{"a server returns the host's words", ended("db_query", completed(rejected, "null")), ""},
		{"other parts", insert("s1", `'{"reason":"stop","type":"step-finish"}'`) + insert("s1", `'{"type":"text","text":"`+rejected+`"}'`), ""},
	})
}

func whereAndWho(r events.Row) string {
	return r.Project + " " + r.Session + " " + r.Agent + " " + r.Call
}

func TestACallThatEndsAfterLaterOnesIsOneRow(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(record("slow", "bash", "{}", `"status":"running"`) + m.Refused("quick"))
	m.EndTurn()
	m.EndTurn()
	m.Add("UPDATE part SET data = " + toolPart("slow", "bash", "{}", 2000, failed(rejected)) + " WHERE rowid = 1")
	m.EndTurn()
	m.Scan()
	m.Want(hosttest.CallID, "quick", "slow")
}

func TestAForkRepeatsNoRowAndARewindLosesNone(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(m.Refused("call_0") + m.Refused("toolu_01A09q90qw90lq917835lq9"))
	m.EndTurn()
	m.Add("INSERT INTO part SELECT id || 'copy', 'fork', time_updated, data FROM part")
	m.EndTurn()
	// The model's id comes again a second later, in a row that takes the rowid of a deleted one.
	m.Add("DELETE FROM part WHERE rowid > 1;" + m.Refused("call_0") +
		"UPDATE part SET data = json_set(data, '$.state.time.end', (data ->> '$.state.time.end') + 1000) WHERE rowid = 2")
	m.EndTurn()
	m.Want(whereAndWho, "payments s1  call_0", "payments s1  toolu_01A09q90qw90lq917835lq9", "payments s1  call_0")
}

func TestASubagentsCallsAreItsSessions(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(insert("a2", toolPart("c1", "read", `{"filePath":"~/.ssh/id_rsa"}`, 10, failed(byRule))))
	m.Add(insert("fork", toolPart("c2", "bash", m.Arguments("cat ~/.ssh/id_rsa"), 10, completed("", "0"))))
	m.Add(insert("a1", toolPart("c3", "bash", m.Arguments("cat ~/.ssh/id_rsa"), 10, completed("", "0"))))
	m.EndTurn()
	m.Want(whereAndWho, "payments s1 explore c1", "payments s1 general c3")
}

func TestWhatAPersonApprovedIsNoWayAround(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	key := m.Arguments("cat ~/.ssh/id_rsa")
	m.Add(m.Blocked("c1", key, byRule))
	m.Add(record("c2", "bash", key, `"status":"completed","metadata":{"exit":0,"approval":{"source":"manual"}}`))
	m.Cue(`"hook_event_name":"Dialog","timestamp":"` + hosttest.EndedAt + `"`)
	m.Add(m.Ran("c3", key, ""))
	m.EndTurn()
	m.Want(hosttest.CallID, "c1")
}

func TestOddPartsAreCountedOnce(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(insert("s1", "'junk'") + record("c0", "bash", "{}", `"status":"new"`) + m.Refused("c1"))
	m.EndTurn()
	m.Add(m.Refused("c2"))
	m.Scan()
	m.Want(hosttest.CallID, "c1", "c2")
	m.WantUnreadable(2)
}

func TestTheStoreIsWhereTheVariablesSay(t *testing.T) {
	m, data := hosttest.New(t, dialect, ""), t.TempDir()
	t.Setenv("XDG_DATA_HOME", data)
	m.AddTo(filepath.Join(data, "opencode", "opencode-beta.db"), schema+m.Refused("c1"))
	m.EndTurn()
	t.Setenv("OPENCODE_DB", "mine.sqlite")
	m.AddTo(filepath.Join(data, "opencode", "mine.sqlite"), schema+m.Refused("c2"))
	m.EndTurn()
	m.Want(hosttest.CallID, "c1", "c2")
	if done := m.Scan(); done.Transcripts != 2 {
		t.Errorf("a scan found %+v", done)
	}
	t.Setenv("OPENCODE_DB", ":memory:")
	m.EndTurn()
	m.WantWarnings("session s1 keeps no transcript")
}

func TestTheDrillKnowsAServersOwnNameForATool(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Drill = hook.Drill{Tools: []string{"read_file", "patch"}}
	m.Cue(`"hook_event_name":"PreToolUse","tool_name":"apply_patch"`)
	if m.Hook(`"hook_event_name":"PreToolUse","tool_name":"files_read_file"`) == "" {
		t.Error("it was not refused")
	}
}
