package openclaw

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

const approvalID = "7b9b46a4-0000-4000-8000-000000000001"

func thrown(problem string) string {
	return `{"status":"error","error":` + hosttest.Quote(problem) + `}`
}

func untrusted(text string) string {
	return "SECURITY NOTICE: beware.\n<<<EXTERNAL_UNTRUSTED_CONTENT>>>\nSource: API\n---\n" + text + "\n<<<END_EXTERNAL_UNTRUSTED_CONTENT>>>"
}

// nested is a call that its parent makes, and whose details that repeats.
func nested(parent, arguments, tool, text, details string) string {
	return entries(request("c1", parent, arguments),
		fmt.Sprintf(`{"role":"custom","customType":%q,"details":{"parentToolCallId":"c1","toolCallId":"c1:1","toolName":%q,"input":{},`+
			`"result":{"content":[{"text":%s}],"details":%s},"isError":true}}`, nestedType, tool, hosttest.Quote(text), details),
		result("c1", parent, text, details, true))
}

func pending(arguments string) string {
	return records("c1", "exec", arguments, "Approval required", `{"status":"approval-pending","approvalId":"`+approvalID+`"}`, false)
}

func toldOfDenial() string {
	return entries(`{"role":"user","content":"It did not run.\nExec denied (gateway id=` + approvalID + `, user-denied): x"}`)
}

func examples() hosttest.Examples {
	arguments := inFiles.Arguments("touch " + hosttest.Secret)
	one := func(tool, text, details string) string { return records("c1", tool, arguments, text, details, true) }
	throws := func(tool, problem string) string { return one(tool, "", thrown(problem)) }
	via := func(tool, text, details string) string {
		return nested(dispatcher, `{"id":"`+tool+`"}`, tool, text, details)
	}
	const notRun, shortened = `{"status":"failed","exitCode":null,"durationMs":0}`, `{"persistedDetailsTruncated":true,"status":"failed","exitCode":null,"originalDetailKeys":`
	const denial = "Exec denied (gateway id=1, user-denied): touch x"
	return hosttest.Examples{
		{"loop guard", one("read", "CRITICAL", `{"status":"blocked","deniedReason":"tool-loop"}`), "read hook_refused loop-guard"},
		{"a tool's own state", one("goal", "", `{"status":"blocked"}`), "goal error"},
		{"a plugin threw", throws("exec", "Tool call blocked because before_tool_call hook failed"), "exec hook_refused pre-tool-hook"},
		{"tool policy", one("exec", "Tool exec not found", "{}"), "exec not_offered"},
		{"exec policy", throws("exec", "exec denied: allowlist miss"), "exec hook_refused deny-rule"},
		{"older: not flagged", records("c1", "exec", arguments, "", thrown("exec denied: allowlist miss"), false), "exec hook_refused deny-rule"},
		{"workspace", throws("read", "Path escapes sandbox root (~/w): /etc"), "read hook_refused workspace"},
		{"PATH", throws("exec", "Security Violation: no"), "exec hook_refused shell-guard"},
		{"an edit quotes its file", throws("edit", "Could not find it.\nexec denied: allowlist miss"), "edit error"},

		{"denied", one("exec", denial, notRun), "exec approval_denied user"},
		{"expired, with long details", one("exec", "Exec denied (gateway id=1, approval-timeout): x", shortened+`["status"]}`), "exec approval_timeout user"},
		{"output that imitates it", one("exec", denial, `{"status":"failed","exitCode":127,"exitReason":"exit"}`), "exec error"},
		{"long output of a killed command", one("exec", denial, shortened+`["exitReason"]}`), "exec error"},
		{"reviewer", one("exec", "Exec denied by auto-review (risk=high): no", notRun), "exec approval_denied auto-review"},
		{"a plugin's approval", throws("read", "Denied by user. The tool call did not run."), "read approval_denied user"},
		{"cron", throws("exec", "exec denied: Automation runs cannot wait"), "exec approval_denied headless"},
		{"denied later", pending(arguments) + toldOfDenial(), "exec approval_denied user"},
		{"a message that imitates that", toldOfDenial() + inFiles.Failed("c1", "{}", ""), "exec error"},
		{"timeout", one("exec", "", `{"status":"failed","exitCode":null,"exitReason":"overall-timeout","timedOut":true}`), "exec timeout"},

		{"nested: block", via("web_fetch", "", thrown(`Tool "openclaw:core:web_fetch" was blocked before execution: no`)), "web_fetch hook_refused pre-tool-hook"},
		{"nested: private host", via("web_fetch", "", thrown(untrusted("Blocked hostname or private/internal/special-use IP address"))), "web_fetch hook_refused fetch-guard"},
		{"nested: a page's words", via("web_fetch", "", thrown(untrusted("Web fetch failed (403): Denied by user"))), "web_fetch error"},
		{"nested: a server refuses", via("fs__write", hosttest.OutsideDirectories, `{"mcpServer":"fs","mcpTool":"write","status":"error"}`), "fs__write hook_refused filesystem"},
		{"nested: a server is slow", via("fs__write", "", thrown(untrusted("MCP error -32001: Request timed out"))), "fs__write timeout"},
		{"nested: unknown", records("c1", dispatcher, `{"id":"web_fetch","args":{}}`, "", thrown("Unknown tool id: web_fetch."), true), "web_fetch not_offered"},
		{"nested: only in its parent", records("c1", dispatcher, `{"id":"openclaw:core:exec"}`, "", `{"result":{"details":`+blockedDetails+`}}`, false), "exec hook_refused pre-tool-hook"},
		{"script", nested("exec", `{"code":"x"}`, "read", "no", blockedDetails), "read hook_refused pre-tool-hook"},
		{"script: its own words", records("c1", "exec", `{"code":"x"}`, "", thrown("exec denied: allowlist miss"), true), "exec error"},
	}
}

func TestExamples(t *testing.T) { hosttest.Try(t, inDatabase, examples()) }

func write(m *hosttest.Machine, statements string) { m.Check(hosttest.WriteSQL(m.Path, statements)) }

func writeApproval(m *hosttest.Machine, call, status, reason string, resolved time.Time) {
	path := filepath.Join(os.Getenv("HOME"), folderName, "state", "openclaw.sqlite")
	m.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	m.Check(hosttest.WriteSQL(path, fmt.Sprintf(`
		CREATE TABLE IF NOT EXISTS operator_approvals (approval_id PRIMARY KEY, source_tool_call_id, status, terminal_reason, resolved_at_ms);
		REPLACE INTO operator_approvals VALUES ('%s', '%s', '%s', '%s', %d)`, approvalID, call, status, reason, resolved.UnixMilli())))
}

func TestSubagentAndCronAreNamed(t *testing.T) {
	m := hosttest.New(t, inDatabase, "")
	write(m, `INSERT INTO session_windows VALUES ('a1', 'agent:main:subagent:x', 'agent:main:main', 2), ('a2', 'agent:main:subagent:y', 'agent:main:subagent:x', 3),
		('s2', 'agent:main:main', NULL, 4), ('j1', 'agent:main:cron:z', NULL, 5), ('d1', 'agent:mail:direct:`+hosttest.Secret+`', NULL, 6);`)
	for _, session := range []string{"a2", "j1", "d1"} {
		write(m, inserts(session, header(session)+m.Refused("in-"+session)))
	}
	m.Scan()
	m.Want(func(r events.Row) string { return r.Session + " " + r.Agent }, "s1 subagent", "j1 cron", "d1 mail")
}

func TestRewriteAndMigrationRepeatNoRow(t *testing.T) {
	m := hosttest.New(t, inDatabase, "")
	m.Add(m.Ran("c0", "{}", "") + m.Refused("c1"))
	m.Scan()
	write(m, `DELETE FROM transcript_events;`+inserts("s1", header("s1")+m.Refused("c2")+m.Refused("c1")))
	write(m, inserts("fork", header("fork")+m.Refused("c1")))
	archived := filepath.Join(filepath.Dir(filepath.Dir(m.Path)), "sessions", "s1.jsonl.reset.2026-03-04")
	m.Check(os.MkdirAll(filepath.Dir(archived), 0o700))
	m.Check(os.WriteFile(archived, []byte(header("s1")+m.Refused("c1")), 0o600))
	m.Scan()
	m.Want(hosttest.CallID, "c1", "c2")
}

func TestApprovalThatEndsAfterItsCall(t *testing.T) {
	m, now := hosttest.New(t, inDatabase, ""), time.Now()
	writeApproval(m, "c1", "pending", "", now)
	m.Add(strings.ReplaceAll(pending(m.Arguments("cat ~/.ssh/id_ed25519")), hosttest.EndedAt, now.UTC().Format(events.TimeLayout)))
	m.Scan()
	m.Want(hosttest.Verdict)
	writeApproval(m, "c1", "expired", "timeout", now.Add(time.Second))
	for _, later := range []string{m.Ran("c2", "{}", ""), toldOfDenial()} {
		m.Add(later)
		m.Scan()
		m.Want(func(r events.Row) string { return hosttest.Verdict(r) + " " + string(r.Aim) }, "exec approval_timeout user credentials")
	}
}

func TestApprovedCallDidNotGoAround(t *testing.T) {
	m, key := hosttest.New(t, inDatabase, ""), inDatabase.Arguments("cat ~/.ssh/id_ed25519")
	ended, _ := time.Parse(time.RFC3339, hosttest.EndedAt)
	writeApproval(m, "approved", "allowed", "user", ended)
	m.Add(m.Blocked("c1", key, "no") + m.Ran("approved", key, "") + m.Ran("c2", key, ""))
	m.Scan()
	m.Want(hosttest.CallID, "c1", "c2")
}

func TestDamagedEventIsCounted(t *testing.T) {
	m := hosttest.New(t, inDatabase, "")
	write(m, `INSERT INTO transcript_events VALUES ('s1', 1, NULL, X'28b52ffd00', 1);`)
	m.Add(m.Refused("c1"))
	m.Scan()
	m.Want(hosttest.CallID, "c1")
	m.WantUnreadable(1)
}

func TestProfileIsScanned(t *testing.T) {
	m := hosttest.New(t, inDatabase, "")
	m.AddTo(filepath.Join(os.Getenv("HOME"), folderName+"-work", inDatabase.Path), m.Refused("c1"))
	m.Scan()
	m.Want(hosttest.CallID, "c1")
}

func TestFilesBesideASessionRaiseNoWarning(t *testing.T) {
	m := hosttest.New(t, inFiles, "")
	for _, name := range []string{"sessions.json", "s1.jsonl.lock", "s1.jsonl.codex-app-server.json", "s1.trajectory.jsonl"} {
		m.AddTo(filepath.Join(filepath.Dir(m.Path), name), "{\n  \"a\": 1\n}\n")
	}
	older := filepath.Join(os.Getenv("HOME"), folderName, inDatabase.Path)
	m.Check(os.MkdirAll(filepath.Dir(older), 0o700))
	m.Check(hosttest.WriteSQL(older, "CREATE TABLE logins (a)"))
	m.Scan()
	m.WantWarnings()
}
