package cursor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

// common has the secret in the email, which every check of the rows looks for.
const common = `"cursor_version":"3.9","user_email":"` + hosttest.Secret + `@example.com",`

func failure(id, tool, arguments, kind, message string) string {
	return fmt.Sprintf(common+`"hook_event_name":"postToolUseFailure","tool_use_id":%q,"tool_name":%q,"tool_input":%s,"failure_type":%q,"error_message":%s`+"\n",
		id, tool, arguments, kind, hosttest.Quote(message))
}

func success(id, tool, arguments, output string) string {
	return fmt.Sprintf(common+`"hook_event_name":"postToolUse","tool_use_id":%q,"tool_name":%q,"tool_input":%s,"tool_output":%s`+"\n",
		id, tool, arguments, hosttest.Quote(output))
}

var dialect = hosttest.Dialect{
	Host: Host, Shell: "Shell", CommandKey: "command",
	Blocked: func(id, arguments, reason string) string {
		return failure(id, "Shell", arguments, "permission_denied", reason)
	},
	Ran:        func(id, arguments, output string) string { return success(id, "Shell", arguments, output) },
	Failed:     func(id, arguments, output string) string { return failure(id, "Shell", arguments, "error", output) },
	TurnEnd:    `"hook_event_name":"stop"`,
	BeforeCall: common + `"hook_event_name":"preToolUse","tool_name":%q,"tool_use_id":"c1"`,
	Command:    `"hook_event_name":"beforeSubmitPrompt","prompt":"/tripwire %s"`,
	Denial:     `{"permission":"deny","user_message":`,
}

func examples() hosttest.Examples {
	arguments := `{"a":"/` + hosttest.Secret + `"}`
	shell := func(kind, message string) string { return failure("c1", "Shell", arguments, kind, message) }
	result := func(arguments string, isError bool) string {
		return success("c1", "MCP:read_file", arguments, fmt.Sprintf(`{"content":[{"type":"text","text":%q}],"isError":%t}`, hosttest.OutsideDirectories, isError))
	}
	return hosttest.Examples{
		{"bare", shell("permission_denied", "no"), "Shell hook_refused policy"},
		{"framed", shell("permission_denied", "Command execution was blocked by a hook: no\n\nTo view or modify configured hooks, go"), "Shell hook_refused pre-tool-hook"},
		{"fails closed", shell("permission_denied", "Tool blocked because this hook is configured to fail closed"), "Shell hook_refused pre-tool-hook"},
		{"times out", shell("timeout", "Command timed out after 30s"), "Shell timeout"},
		{"interrupted", `"is_interrupt":true,` + shell("error", "stopped"), ""},
		{"fails", shell("error", "blocked by policy"), "Shell error"},
		{"server fails", failure("c1", "MCP:fs:read_file", arguments, "error", hosttest.OutsideDirectories), "MCP:fs:read_file hook_refused filesystem"},
		{"server refuses", result(arguments, true), "MCP:read_file hook_refused filesystem"},
		{"server reads a refusal", result(`{"a":"log.txt"}`, false), ""},
	}
}

func TestContract(t *testing.T) { hosttest.Contract(t, dialect) }

func TestExamples(t *testing.T) { hosttest.Try(t, dialect, examples()) }

func TestBareMessageIsNeverAReason(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(m.Blocked("c1", "{}", "do not delete the file, it is not allowed"))
	m.Want(func(r events.Row) string { return r.Why }, "denied by Cursor")
}

func TestPayloadFromWindows(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	_, err := m.RunHook("\uFEFF" + `{"conversation_id":"talk","cwd":"","workspace_roots":["/c:/src/orchard"],` + m.Refused("c1") + "}\r\n")
	m.Check(err)
	m.Want(func(r events.Row) string { return r.Session + " " + r.Project }, "talk orchard")
}

func FuzzPayload(f *testing.F) {
	var seeds []string
	for _, e := range examples() {
		seeds = slices.AppendSeq(seeds, strings.Lines(e[1]))
	}
	hosttest.FuzzPayload(f, dialect, seeds...)
}
