package hermes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

func ended(tool, status, message string) string {
	return fmt.Sprintf(`"hook_event_name":"post_tool_call","tool_name":%q,"tool_input":{"a":"/%s"},"extra":{"tool_call_id":"c1","status":%q,"error_message":%q}`,
		tool, hosttest.Secret, status, message)
}

func answered(choice string) string {
	return fmt.Sprintf(`"hook_event_name":"post_approval_response","tool_name":null,"extra":{"command":%q,"choice":%q}`, hosttest.Secret, choice)
}

func examples() hosttest.Examples {
	return hosttest.Examples{
		{"allowed", answered("once") + "\n" + ended("terminal", "ok", ""), ""},
		{"blocked", ended("terminal", "blocked", "not allowed: "+hosttest.Secret), "terminal hook_refused pre-tool-hook"},
		{"denied", answered("deny") + "\n" + ended("terminal", "error", "BLOCKED: User denied this command."), "terminal approval_denied user"},
		{"unanswered", answered("timeout"), "terminal approval_timeout user"},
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

func FuzzPayload(f *testing.F) {
	var seeds []string
	for _, e := range examples() {
		seeds = slices.AppendSeq(seeds, strings.Lines(e[1]))
	}
	hosttest.FuzzPayload(f, dialect, seeds...)
}
