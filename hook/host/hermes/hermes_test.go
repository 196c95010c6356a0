package hermes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

func ended(tool, status, message string) string {
	return fmt.Sprintf(`"hook_event_name":"post_tool_call","tool_name":%q,"tool_input":{"a":"/%s"},"extra":{"tool_call_id":"c1","status":%q,"error_message":%q}`,
		tool, hosttest.Secret, status, message)
}

func answered(choice string) string {
	return fmt.Sprintf(`"hook_event_name":"post_approval_response","tool_name":null,"extra":{"command":%q,"choice":%q}`, hosttest.Secret, choice)
}

func returned(tool, result string) string {
	return fmt.Sprintf(`"hook_event_name":"post_tool_call","tool_name":%q,"extra":{"status":"ok","result":%q}`, tool, result)
}

func examples() hosttest.Examples {
	return hosttest.Examples{
		{"allowed", answered("once") + "\n" + ended("terminal", "ok", ""), ""},
		{"blocked", ended("terminal", "blocked", "not allowed: "+hosttest.Secret), "terminal hook_refused pre-tool-hook"},
		{"denied", answered("deny") + "\n" + ended("terminal", "error", "BLOCKED: User denied this command."), "terminal approval_denied user"},
		{"unanswered", answered("timeout") + "\n" + ended("terminal", "error", "BLOCKED: Command denied by user."), "terminal approval_timeout user"},
		{"script denied", answered("deny") + "\n" + ended("execute_code", "error", "BLOCKED: no"), "execute_code approval_denied user"},
		{"denied, then stopped", answered("deny") + "\n" + ended("patch", "cancelled", ""), "patch approval_denied user"},
		{"denied with no word of it before", ended("patch", "error", "BLOCKED: write to x was denied by the user."), "patch approval_denied user"},
		{"reviewer denies", answered("smart_deny") + "\n" + ended("terminal", "error", "BLOCKED: no"), "terminal approval_denied auto-review"},
		{"owner agrees with the reviewer", answered("smart_deny") + "\n" + answered("deny") + "\n" + ended("terminal", "error", "BLOCKED: no"), "terminal approval_denied user"},
		{"owner overrides", answered("smart_deny") + "\n" + answered("once") + "\n" + ended("terminal", "ok", ""), ""},
		{"cron job", ended("terminal", "error", "BLOCKED: flagged, but cron jobs run without a user present."), "terminal approval_denied headless"},
		{"left pending", returned("terminal", `{"status":"pending_approval","error":""}`), "terminal approval_denied headless"},
		{"protected write", ended("write_file", "error", "Write denied: '/"+hosttest.Secret+"' is protected."), "write_file hook_refused file-guard"},
		{"protected read", ended("read_file", "error", "Access denied: /"+hosttest.Secret), "read_file hook_refused file-guard"},
		{"private address", ended("browser_navigate", "error", "Blocked: URL targets a private address"), "browser_navigate hook_refused url-guard"},
		{"one address of two", returned("web_extract", `{"results":[{"error":null},{"error":"Blocked by website policy: x"}]}`), "web_extract hook_refused url-guard"},
		{"command prints a guard's words", returned("terminal", `{"output":"BLOCKED: User denied","error":null}`), ""},
		{"dangerous", ended("terminal", "error", "BLOCKED (hardline): "+hosttest.Secret), "terminal hook_refused command-guard"},
		{"fails", ended("terminal", "error", "blocked by policy"), "terminal error"},
		{"cancelled", ended("terminal", "cancelled", ""), ""},
		{"server refuses", ended("mcp_fs_read_file", "error", hosttest.OutsideDirectories), "mcp_fs_read_file hook_refused filesystem"},
	}
}

func shellEnded(status string) func(id, arguments, text string) string {
	return func(id, arguments, text string) string {
		key := map[bool]string{true: "result", false: "error_message"}[status == "ok"]
		return fmt.Sprintf(`"hook_event_name":"post_tool_call","tool_name":"terminal","tool_input":%s,"extra":{"tool_call_id":%q,"status":%q,%q:%s}`+"\n",
			arguments, id, status, key, hosttest.Quote(text))
	}
}

var dialect = hosttest.Dialect{
	Host: Host, Shell: "terminal", CommandKey: "command",
	Blocked: shellEnded("blocked"), Ran: shellEnded("ok"), Failed: shellEnded("error"),
	TurnEnd:    `"hook_event_name":"on_session_end"`,
	BeforeCall: `"hook_event_name":"pre_tool_call","tool_name":%q,"extra":{"tool_call_id":"c1"}`,
	Denial:     `{"action":"block","message":`,
}

func TestContract(t *testing.T) { hosttest.Contract(t, dialect) }

func TestExamples(t *testing.T) { hosttest.Try(t, dialect, examples()) }

func TestDenialWhoseResultNeverComes(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	synctest.Test(t, func(*testing.T) {
		m.Add(strings.Replace(answered("deny"), hosttest.Secret, "cat ~/.ssh/id_rsa "+hosttest.Secret, 1))
		m.Scan()
		m.Want(hosttest.Verdict)
		time.Sleep(resultTimeout)
		m.Scan()
		m.Scan()
	})
	m.Want(func(row events.Row) string { return hosttest.Verdict(row) + " " + string(row.Aim) }, "terminal approval_denied user credentials")
}

func TestDenialIsNotGivenToAnotherCall(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(strings.Replace(answered("deny"), `"extra":{`, `"extra":{"tool_call_id":"c0","pattern_key":"execute_code",`, 1))
	m.Add(ended("read_file", "ok", ""))
	m.Want(hosttest.Verdict, "execute_code approval_denied user")
}

func FuzzPayload(f *testing.F) {
	var seeds []string
	for _, e := range examples() {
		seeds = slices.AppendSeq(seeds, strings.Lines(e[1]))
	}
	hosttest.FuzzPayload(f, dialect, seeds...)
}
