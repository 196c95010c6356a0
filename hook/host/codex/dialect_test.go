package codex

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

func line(kind, payload string, args ...any) string {
	return fmt.Sprintf(`{"timestamp":%q,"type":%q,"payload":%s}`+"\n", hosttest.EndedAt, kind, fmt.Sprintf(payload, args...))
}

func use(id, name, arguments string) string {
	return line("response_item", `{"type":"function_call","name":%q,"arguments":%s,"call_id":%q}`, name, hosttest.Quote(arguments), id)
}

func output(id string, parts ...string) string {
	value := hosttest.Quote(parts[0])
	if len(parts) > 1 {
		for i, part := range parts {
			parts[i] = `{"type":"input_text","text":` + hosttest.Quote(part) + "}"
		}
		value = "[" + strings.Join(parts, ",") + "]"
	}
	return line("response_item", `{"type":"function_call_output","call_id":%q,"output":%s}`, id, value)
}

func itemLine(item string) string {
	return line("event_msg", `{"type":"item_completed","item":%s}`, item)
}

func ranWith(code string) func(id, arguments, printed string) string {
	return func(id, arguments, printed string) string {
		return use(id, "exec_command", arguments) + output(id, "Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code "+code+"\nOutput:\n"+printed)
	}
}

var dialect = hosttest.Dialect{
	Host: Host, Path: "sessions/2026/03/04/rollout-s1.jsonl", Subagent: "sessions/2026/03/04/rollout-a1.jsonl",
	Header:         line("session_meta", `{"session_id":"s1","id":"s1","cwd":%q}`, hosttest.Folder),
	SubagentHeader: line("session_meta", `{"session_id":"s1","id":"a1","source":{"subagent":{"thread_spawn":{}}}}`),
	Shell:          "Bash", CommandKey: "cmd",
	Blocked: func(id, arguments, reason string) string {
		return use(id, "exec_command", arguments) + output(id, "Command blocked by PreToolUse hook: "+reason)
	},
	Ran: ranWith("0"), Failed: ranWith("1"),
	TurnEnd:      `"hook_event_name":"Stop"`,
	SubagentEnd:  `"hook_event_name":"SubagentStop","agent_transcript_path":%s`,
	SessionStart: `"hook_event_name":"SessionStart"`,
	BeforeCall:   `"hook_event_name":"PreToolUse","tool_name":%q,"tool_input":{"a":"` + hosttest.Secret + `"},"tool_use_id":"c1"`,
	Command:      `"hook_event_name":"UserPromptSubmit","prompt":"tripwire %s"`,
	Denial:       `"permissionDecision":"deny"`,
}

func TestContract(t *testing.T) { hosttest.Contract(t, dialect) }

func FuzzTranscript(f *testing.F) { hosttest.FuzzTranscript(f, dialect, newDecoder, examples()) }

func FuzzPayload(f *testing.F) { hosttest.FuzzPayload(f, dialect) }
