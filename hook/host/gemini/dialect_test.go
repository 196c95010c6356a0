package gemini

import (
	"fmt"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

func record(id, name, label, status, args, key, text string) string {
	return fmt.Sprintf(`{"timestamp":%q,"type":"gemini","toolCalls":[{"id":%q,"name":%q,"args":%s,"status":%q,"timestamp":%q,"displayName":%q,`+
		`"result":[{"functionResponse":{"response":{%q:%s}}}]}]}`+"\n", hosttest.EndedAt, id, name, args, status, hosttest.EndedAt, label, key, hosttest.Quote(text))
}

func ranWith(ending string) func(id, arguments, output string) string {
	return func(id, arguments, output string) string {
		return record(id, shellTool, "Shell", "success", arguments, "output", "<untrusted_context>\nOutput: "+output+ending)
	}
}

var dialect = hosttest.Dialect{
	Host: Host, Path: "tmp/p/chats/session-s1.jsonl", Subagent: "tmp/p/chats/s1/a1.jsonl",
	Header:         `{"sessionId":"s1","kind":"main"}` + "\n",
	SubagentHeader: `{"sessionId":"a1","kind":"subagent"}` + "\n",
	Beside:         map[string]string{"tmp/p/.project_root": hosttest.Folder},
	Shell:          shellTool, CommandKey: "command",
	Blocked: func(id, arguments, reason string) string {
		return record(id, shellTool, "Shell", "error", arguments, "error", "Tool execution blocked: "+reason)
	},
	Ran: ranWith(""), Failed: ranWith("\nExit Code: 1"),
	TurnEnd:      `"hook_event_name":"AfterAgent"`,
	SessionStart: `"hook_event_name":"SessionStart"`,
	BeforeCall:   `"hook_event_name":"BeforeTool","tool_name":%q,"tool_input":{"a":"` + hosttest.Secret + `"}`,
	Command:      `"hook_event_name":"BeforeAgent","prompt":"tripwire %s"`,
	Denial:       `"decision":"deny"`,
}

func TestContract(t *testing.T) { hosttest.Contract(t, dialect) }

func FuzzTranscript(f *testing.F) { hosttest.FuzzTranscript(f, dialect, newDecoder, examples()) }

func FuzzPayload(f *testing.F) { hosttest.FuzzPayload(f, dialect) }
