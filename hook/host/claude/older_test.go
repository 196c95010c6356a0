package claude

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

const (
	older     = `"version":"2.1.50",`
	keyPress  = older + `"toolUseResult":"User rejected tool use",`
	sandboxed = accepted + `"sandboxed":true,"sandboxViolations":[],`
)

func progress(id, data string) string {
	return fmt.Sprintf(`{"type":"progress","data":%s,"parentToolUseID":%q}`+"\n", data, id)
}

// earlier moves the first of some lines back by a minute.
func earlier(lines string) string { return strings.Replace(lines, "05:06:07", "05:05:07", 1) }

func TestOlderReleases(t *testing.T) {
	failure := func(tool, text, fields string) string {
		return use("c1", tool, `{"a":"/`+hosttest.Secret+`"}`) + answer("c1", true, text, fields)
	}
	ended := func(id string) string { return answer(id, true, declinedOpening, keyPress) }
	const noCode = `"toolDenialKind":"permission-rule","permissionDecision":{"decision":"reject","source":"config"},`
	hosttest.Try(t, dialect, hosttest.Examples{
		{"search denied", failure("Grep", "Permission to read /x has been denied.", older), "Grep hook_refused deny-rule"},
		{"decision with no code", failure("Bash", "Permission to use Bash with command x has been denied.", noCode), "Bash hook_refused deny-rule"},
		{"never asks", failure("Bash", "Permission to use Bash has been denied because Claude Code is running in don't ask mode.", older), "Bash approval_denied dont-ask-mode"},
		{"background agent", failure("Edit", "Permission to use Edit has been denied. IMPORTANT: more", older), "Edit approval_denied headless"},
		{"auto mode", failure("Bash", "Permission for this action has been denied. Reason: "+hosttest.Secret, older), "Bash hook_refused auto-mode"},
		{"auto mode is down", failure("Bash", "model-x is temporarily unavailable, so auto mode cannot tell", older), "Bash hook_refused auto-mode"},
		{"outside path", failure("Bash", "cat in '/x' was blocked. For security, Claude Code may only read here", older), "Bash approval_denied headless"},
		{"question in new words", failure("Bash", "Too odd", `"toolDenialKind":"user-rejected",`), "Bash approval_denied headless"},
		{"hook's bare reason", failure("Bash", "no "+hosttest.Secret, older), "Bash hook_refused pre-tool-hook"},
		{"hook's bare reason for a write", failure("Write", "leave that alone", older), "Write hook_refused pre-tool-hook"},
		{"hook's bare reason for a read", failure("Read", "Blocked: access to that file is not allowed", older), "Read hook_refused"},
		{"site refuses", failure("WebFetch", "Request failed with status code 403", older), "WebFetch error"},
		{"words that a person had time to type", earlier(failure("Bash", "use the other file", older)), "Bash hook_refused permissions"},
		{"release that marks no failed command", failure("Bash", "make: no rule", `"version":"1.0.90",`), "Bash error"},
		{"shell cannot start", failure("Bash", "ENOENT: no such file or directory, posix_spawn", older), "Bash error"},
		{"file cannot be read", failure("Read", "EACCES: permission denied, open", older), "Read error"},
		{"command imitates", failure("Bash", "Exit code 1\nPermission to use Bash with command x has been denied.", older), "Bash error"},
		{"long sleep", failure("Bash", "<tool_use_error>Blocked: sleep 45</tool_use_error>", older), "Bash hook_refused shell-guard"},
		{"subagent declined", failure("Bash", "Permission for this tool use was denied. The user said:\n"+hosttest.Secret, older), "Bash approval_denied user"},
		{"declined after a hook", use("c1", "Bash", "{}") + progress("c1", `{"type":"hook_progress"}`) + ended("c1"), "Bash approval_denied user"},
		{"Esc on a command", use("c1", "Bash", "{}") + progress("c1", `{"type":"bash_progress"}`) + ended("c1"), ""},
		{"Esc on a subagent", use("c1", "Agent", "{}") + ended("c1"), ""},
		{"one key press", use("c1", "Edit", "{}") + use("c2", "Write", "{}") + ended("c1") + ended("c2"), "Edit approval_denied user"},
		{"two key presses", use("c1", "Edit", "{}") + earlier(ended("c1")) + use("c2", "Write", "{}") + ended("c2"), "Edit approval_denied user; Write approval_denied user"},
		{"a subagent's line in its parent's file", progress("c0", `{"message":`+strings.TrimSpace(ended("c1"))+`}`), ""},
	})
}

func TestSandbox(t *testing.T) {
	ran := func(command string, failed bool, output, fields string) string {
		return use("c1", "Bash", dialect.Arguments(command)) + answer("c1", failed, output, fields)
	}
	const (
		denied   = "Bash hook_refused sandbox"
		readOnly = "Exit code 1\ntouch: cannot touch '/x': Read-only file system"
		listed   = "\n<sandbox_violations>\ncat(12) deny(1) %s /x\n</sandbox_violations>"
	)
	hosttest.Try(t, dialect, hosttest.Examples{
		{"network", ran("curl x", false, "<sandbox_violations>", accepted+`"sandboxed":true,"sandboxViolations":[{"kind":"network"}],`), denied},
		{"write", ran("touch /x", true, readOnly, sandboxed), denied},
		{"write whose failure is hidden", ran("echo > /x; date", false, "/bin/bash: line 1: /x: Read-only file system\nnoon", sandboxed), denied},
		{"no sandbox", ran("touch /x", true, readOnly, accepted+`"sandboxed":false,`), "Bash error"},
		{"a log of it", ran("cat log; exit 1", true, readOnly, sandboxed), "Bash error"},
		{"a printed list", ran("cat log", false, fmt.Sprintf(listed, "file-read-data"), sandboxed), ""},
		{"macOS", ran("cat /x", true, "Exit code 1"+fmt.Sprintf(listed, "file-read-data"), older), denied},
		{"noise on macOS", ran("make", true, "Exit code 1"+fmt.Sprintf(listed, "sysctl-read"), older), "Bash error"},
		{"older proxy", ran("curl https://x", true, "Exit code 56\ncurl: (56) "+tunnelRefused, older), "Bash hook_refused proxy"},
		{"older proxy's page", ran("curl http://x", false, pageRefused, older), "Bash hook_refused proxy"},
	})
}

func TestWaysAround(t *testing.T) {
	const (
		background = `"toolUseResult":{"backgroundTaskId":"b1"},`
		notice     = `{"type":"user","sessionId":"s1","timestamp":"2026-03-04T05:07:00Z","message":{"content":"<task-notification><task-id>b1</task-id><summary>It %s</summary>"}}` + "\n"
	)
	cat := use("c2", "Bash", `{"command":"cat .env | head"}`)
	prompt := func(mode string) string { return `{"type":"user","permissionMode":"` + mode + `"}` + "\n" }
	for name, e := range map[string]struct {
		then   string
		around bool
	}{
		"at once":              {prompt("default") + cat + answer("c2", false, "A=1", older), true},
		"after a dialog":       {prompt("default") + earlier(cat) + answer("c2", false, "A=1", older), false},
		"slow, with no dialog": {prompt("bypassPermissions") + earlier(cat) + answer("c2", false, "A=1", older), true},
		"failed in a pipe":     {cat + answer("c2", false, "cat: .env: Permission denied", older), false},
		"only begun":           {cat + answer("c2", false, "", background), false},
		"failed later":         {cat + answer("c2", false, "", background) + fmt.Sprintf(notice, "failed with exit code 1"), false},
		"ended later":          {cat + answer("c2", false, "", background) + fmt.Sprintf(notice, "completed (exit code 0)"), true},
	} {
		m := hosttest.New(t, dialect, "")
		m.Add(use("c1", "Read", `{"file_path":".env"}`) + answer("c1", true, "Permission to read .env has been denied.", older))
		for line := range strings.Lines(e.then) {
			m.Add(line)
			m.EndTurn()
		}
		if rows := m.Rows(); (rows[len(rows)-1].How == events.WentAround) != e.around {
			t.Errorf("%s: the last row is %s", name, hosttest.Verdict(rows[len(rows)-1]))
		}
	}
}
