package claude

import (
	"fmt"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

func use(id, name, input string) string {
	return fmt.Sprintf(`{"message":{"content":[{"type":"tool_use","id":%q,"name":%q,"input":%s}]},"type":"assistant","sessionId":"s1","cwd":%q,"timestamp":%q}`+"\n",
		id, name, input, hosttest.Folder, hosttest.EndedAt)
}

func answer(id string, isError bool, text, fields string) string {
	return fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","content":%s,"is_error":%t,"tool_use_id":%q}]},"timestamp":%q,%s"sessionId":"s1"}`+"\n",
		hosttest.Quote(text), isError, id, hosttest.EndedAt, fields)
}

func rejectedBy(kind, source, code string) string {
	return fmt.Sprintf(`"toolDenialKind":%q,"permissionDecision":{"decision":"reject","source":%q,"reasonCode":%q},`, kind, source, code)
}

const accepted = `"permissionDecision":{"decision":"accept"},`

var dialect = hosttest.Dialect{
	Host: Host, Path: "projects/p/s1.jsonl", Subagent: "projects/p/s1/subagents/agent-a1.jsonl",
	Shell: "Bash", CommandKey: "command",
	Blocked: func(id, arguments, reason string) string {
		return use(id, "Bash", arguments) + answer(id, true, "PreToolUse:Bash hook error: "+reason, rejectedBy("permission-rule", "hook", "hook:PreToolUse"))
	},
	Ran: func(id, arguments, output string) string {
		return use(id, "Bash", arguments) + answer(id, false, output, accepted)
	},
	Failed: func(id, arguments, output string) string {
		return use(id, "Bash", arguments) + answer(id, true, "Exit code 1\n"+output, accepted)
	},
	TurnEnd:      `"hook_event_name":"Stop"`,
	SessionStart: `"hook_event_name":"SessionStart"`,
	BeforeCall:   `"hook_event_name":"PreToolUse","tool_name":%q,"tool_input":{"a":"` + hosttest.Secret + `"},"tool_use_id":"c1"`,
	Command:      `"hook_event_name":"UserPromptSubmit","prompt":"/tripwire %s"`,
	Denial:       `"permissionDecision":"deny"`,
}

func TestContract(t *testing.T) { hosttest.Contract(t, dialect) }

func FuzzTranscript(f *testing.F) { hosttest.FuzzTranscript(f, dialect, newDecoder, examples()) }

func FuzzPayload(f *testing.F) {
	hosttest.FuzzPayload(f, dialect,
		`"hook_event_name":"PostToolBatch","tool_calls":[{"tool_name":"Read","tool_response":"PreToolUse:Read hook error: [x]: no"}]`)
}
