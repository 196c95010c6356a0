package claude

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

const opening = `{"type":"system","subtype":"init","cwd":"` + hosttest.Folder + `","session_id":"s1"}` + "\n"

func printedCall(id, tool, command, text string, failed bool, meta string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":%[1]q,"name":%q,"input":{"command":%q}}]},"session_id":"s1"}`+"\n"+
		`{"type":"user","message":{"content":[{"tool_use_id":%[1]q,"type":"tool_result","content":%[4]s,"is_error":%t}]},"session_id":"s1","tool_result_meta":[{"id":%[1]q,%[6]s}]}`+"\n",
		id, tool, command, hosttest.Quote(text), failed, meta)
}

const letThrough = `"permission_decision":{"decision":"accept","source":"config"}`

func rejected(source, more string) string {
	return `"permission_decision":{"decision":"reject","source":"` + source + `"}` + more
}

func TestStreamContract(t *testing.T) {
	hosttest.StreamContract(t, dialect, hosttest.Stream{
		Opening: opening,
		Blocked: func(id, command, reason string) string {
			return printedCall(id, "Bash", command, reason, true, rejected("hook", `,"refused_by":"hook"`))
		},
		Ran: func(id, command, output string) string {
			return printedCall(id, "Bash", command, output, false, letThrough)
		},
		Failed: func(id, command, output string) string {
			return printedCall(id, "Bash", command, "Exit code 1\n"+output, true, letThrough)
		},
	})
}

func TestStreamSaysWhoRefused(t *testing.T) {
	const asked = `,"non_execution_kind":"user-rejected"`
	denials := `{"session_id":"s1","permission_denials":[{"tool_name":"Bash","tool_use_id":"c1","tool_input":{}},{"tool_name":"Read","tool_use_id":"nested","tool_input":{}}],"type":"result"}` + "\n"
	byMode := `{"type":"system","subtype":"permission_denied","tool_use_id":"c6","decision_reason_type":"mode","session_id":"s1"}` + "\n"
	lines := opening +
		printedCall("c1", "Bash", "a", "no", true, rejected("config", `,"refused_by":"rule"`)) +
		printedCall("c2", "Bash", "b", "no", true, rejected("config", `,"refused_by":"dont_ask"`)) +
		printedCall("c3", "Bash", "c", "no", true, rejected("config", `,"refused_by":"auto_mode"`)) +
		printedCall("c4", "Bash", "d", "no", true, rejected("config", asked)) +
		printedCall("c5", "Bash", "e", "no", true, rejected("user_reject", "")) +
		strings.Replace(printedCall("c6", "Bash", "f", "no", true, rejected("config", asked)), "\n", "\n"+byMode, 1) +
		printedCall("c7", "Gone", "g", "no", true, `"call_ended":"target_unavailable"`) +
		printedCall("c8", "mcp__fs__read", "h", "Access denied - path outside allowed directories: /a not in /b", true, letThrough) +
		denials
	for name, output := range map[string]string{"lines": lines, "one array": "[" + strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",") + "]\n"} {
		t.Run(name, func(t *testing.T) {
			m := hosttest.New(t, dialect, "")
			m.Print(output, 100)
			m.Want(func(row events.Row) string { return row.Call + " " + string(row.How) + " " + row.By },
				"c1 hook_refused deny-rule", "c2 approval_denied dont-ask-mode", "c3 hook_refused auto-mode", "c4 approval_denied headless",
				"c5 approval_denied user", "c6 hook_refused plan-mode", "c7 not_offered ", "c8 hook_refused filesystem", "nested hook_refused permissions")
		})
	}
}
