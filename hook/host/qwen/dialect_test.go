package qwen

import (
	"fmt"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/host/geminiwords"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

const shell = geminiwords.ShellTool

func line(kind, rest string) string {
	return fmt.Sprintf(`{"sessionId":"s1","timestamp":%q,"type":%q,"cwd":%q,%s}`+"\n", hosttest.EndedAt, kind, hosttest.Folder, rest)
}

// request is a call as the model asked for it.
type request struct{ id, tool, arguments string }

func (r request) asked() string {
	return line("assistant", fmt.Sprintf(`"message":{"role":"model","parts":[{"functionCall":{"id":%q,"name":%q,"args":%s}}]}`, r.id, r.tool, r.arguments))
}

func (r request) telemetry(promptID string, e ending) string {
	return line("system", fmt.Sprintf(`"systemPayload":{"uiEvent":{"event.name":"qwen-code.tool_call","call_id":%q,"function_name":%q,"function_args":%s,`+
		`"status":%q,"error_type":%q,"execution_status":%q,"decision":%q,"error":%s,"prompt_id":%q}}`,
		r.id, r.tool, r.arguments, e.status, e.errorType, e.execution, e.decision, hosttest.Quote(e.text), promptID))
}

func (r request) result(e ending, rest string) string {
	key := map[bool]string{true: "output", false: "error"}[e.status == "success"]
	return line("tool_result", fmt.Sprintf(`"message":{"role":"user","parts":[{"functionResponse":{"id":%q,"name":%q,"response":{%q:%s}}}]},%s`,
		r.id, r.tool, key, hosttest.Quote(e.text), rest))
}

// ended returns all that a session writes of a call of its own.
func (r request) ended(e ending) string {
	marks := fmt.Sprintf(`"toolCallResult":{"callId":%q,"status":%q,"errorType":%q,"executionStatus":%q}`, r.id, e.status, e.errorType, e.execution)
	return r.asked() + r.telemetry("s1########0", e) + r.result(e, marks)
}

func denied(decision, text string) ending {
	return ending{"error", "execution_denied", "not_started", decision, text}
}

func exitedWith(code string) func(id, arguments, output string) string {
	return func(id, arguments, output string) string {
		return request{id, shell, arguments}.ended(ending{status: "success", text: "Command: x\nOutput: " + output + "\nExit Code: " + code})
	}
}

var dialect = hosttest.Dialect{
	Host: Host, Path: "projects/p/chats/s1.jsonl", Header: line("user", `"message":{"role":"user","parts":[{"text":"go"}]}`),
	Beside: map[string]string{"projects/p/subagents/s1/agent-a1.meta.json": `{"agentType":"explore"}`},
	Shell:  shell, CommandKey: "command",
	Blocked: func(id, arguments, reason string) string {
		return request{id, shell, arguments}.ended(denied("auto_accept", reason))
	},
	Ran: exitedWith("0"), Failed: exitedWith("1"),
	TurnEnd:      `"hook_event_name":"Stop"`,
	SessionStart: `"hook_event_name":"Stop","last_assistant_message":"done"`,
	BeforeCall:   `"hook_event_name":"PreToolUse","tool_use_id":"made-up","tool_name":%q,"tool_input":{"a":"` + hosttest.Secret + `"}`,
	Command:      `"hook_event_name":"UserPromptSubmit","prompt":"tripwire %s"`,
	Denial:       `"permissionDecision":"deny"`,
}

func TestContract(t *testing.T) { hosttest.Contract(t, dialect) }

func FuzzTranscript(f *testing.F) { hosttest.FuzzTranscript(f, dialect, newDecoder, examples()) }

func FuzzPayload(f *testing.F) { hosttest.FuzzPayload(f, dialect) }
