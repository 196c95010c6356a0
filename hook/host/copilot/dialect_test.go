package copilot

import (
	"fmt"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

func event(kind, data string) string {
	return fmt.Sprintf(`{"type":%q,"data":{%s},"timestamp":%q}`+"\n", kind, data, hosttest.EndedAt)
}

func started(id, tool, arguments string) string {
	return event(callStarted, fmt.Sprintf(`"toolCallId":%q,"toolName":%q,"arguments":%s`, id, tool, arguments))
}

func failed(id, code, message string) string {
	return event(callEnded, fmt.Sprintf(`"toolCallId":%q,"success":false,"error":{"message":%s,"code":%q}`, id, hosttest.Quote(message), code))
}

func succeeded(id, output string) string {
	return event(callEnded, fmt.Sprintf(`"toolCallId":%q,"success":true,"result":{"content":%s}`, id, hosttest.Quote(output)))
}

func answered(id, kind, source string) string {
	return event(dialogAnswered, fmt.Sprintf(`"toolCallId":%q,"result":{"kind":%q,"feedback":%q},"decisionSource":%q`, id, kind, hosttest.Secret, source))
}

func exitedWith(code int) func(id, arguments, output string) string {
	return func(id, arguments, output string) string {
		return started(id, "bash", arguments) + succeeded(id, fmt.Sprintf("%s\n<shellId: 0 completed with exit code %d>", output, code))
	}
}

func header(session string) string {
	return event("session.start", fmt.Sprintf(`"sessionId":%q,"context":{"cwd":%q}`, session, hosttest.Folder))
}

var dialect = hosttest.Dialect{
	Host: Host, Path: "session-state/s1/events.jsonl", Header: header(hosttest.Session),
	Shell: "bash", CommandKey: "command",
	Blocked: func(id, arguments, reason string) string {
		return started(id, "bash", arguments) + failed(id, "denied", "Denied by preToolUse hook: "+reason)
	},
	Ran: exitedWith(0), Failed: exitedWith(1),
	TurnEnd:      `"hook_event_name":"Stop"`,
	SessionStart: `"hook_event_name":"SessionStart"`,
	BeforeCall:   `"hook_event_name":"PreToolUse","tool_name":%q,"tool_input":{"a":"` + hosttest.Secret + `"}`,
	Command:      `"hook_event_name":"UserPromptSubmit","prompt":"The user explicitly invoked the \"/tripwire\" skill.\n\nARGUMENTS: %s\n</skill-context>"`,
	Denial:       `{"permissionDecision":"deny"`,
}

func TestContract(t *testing.T) { hosttest.Contract(t, dialect) }

func FuzzTranscript(f *testing.F) { hosttest.FuzzTranscript(f, dialect, newDecoder, examples()) }

func FuzzPayload(f *testing.F) {
	hosttest.FuzzPayload(f, dialect, `"sessionId":"s1","toolName":"bash","toolArgs":{}`)
}
