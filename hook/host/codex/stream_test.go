package codex

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

const opening = `{"type":"thread.started","thread_id":"s1"}` + "\n"

func logged(text string) string {
	return "2026-01-02T10:00:00.000000Z ERROR" + routerError + text + "\n"
}

func printedCommand(code, status string) func(id, command, output string) string {
	return func(id, command, output string) string {
		return fmt.Sprintf(`{"type":"item.completed","item":{"id":%q,"type":"command_execution","command":%q,"aggregated_output":%s,"exit_code":%s,"status":%q}}`+"\n",
			id, command, hosttest.Quote(output), code, status)
	}
}

func TestStreamContract(t *testing.T) {
	hosttest.StreamContract(t, dialect, hosttest.Stream{
		Opening: opening,
		Blocked: func(_, command, reason string) string {
			return logged("Command blocked by PreToolUse hook: " + reason + "\n\nMore of it. Command: " + command)
		},
		Ran: printedCommand("0", "completed"), Failed: printedCommand("1", "failed"),
	})
}

func TestStreamAndLogTogether(t *testing.T) {
	item := printedCommand("null", "failed")("item_0", "cat .env", "")
	reason := logged(`exec_command failed: CreateProcess { message: "Rejected(\"approval request failed\")" }`)
	unknown := logged("unsupported call: gone")
	for name, c := range map[string]struct {
		output string
		want   []string
		gap    bool
	}{
		"the item comes first":     {output: item + reason, want: []string{"Bash approval_denied secrets"}},
		"the reason comes first":   {output: reason + unknown + item, want: []string{"Bash approval_denied secrets", "gone not_offered "}},
		"a reason has no item":     {output: logged("approval policy is Never; reject command"), want: []string{"Bash approval_denied "}},
		"an item has no reason":    {output: item},
		"a run in text follows":    {output: "OpenAI Codex v1.0.0\n" + unknown},
		"the log names no command": {output: logged("Command blocked by PreToolUse hook: no"), want: []string{"Bash hook_refused "}, gap: true},
		"a reason echoes a log's line": {
			output: logged("Command blocked by PreToolUse hook: no. Command: ls\n" + strings.Replace(unknown, "T10", "T09", 1)),
			want:   []string{"Bash hook_refused run"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := hosttest.New(t, dialect, "")
			if gaps := m.Print(opening+c.output, 100); len(gaps) > 0 != c.gap {
				t.Errorf("gaps: %v", gaps)
			}
			m.Want(func(row events.Row) string { return row.Tool + " " + string(row.How) + " " + string(row.Aim) }, c.want...)
		})
	}
}

func TestAFilterCanSilenceTheLog(t *testing.T) {
	for filter, want := range map[string]bool{
		"": true, "info": true, "error,hyper=off": true, "off,codex_core=error": true, "codex_core": true,
		"off": false, "my_app=debug": false, "info,codex_core::tools=off": false,
	} {
		if showsRouterErrors(filter) != want {
			t.Errorf("%q: want %t", filter, want)
		}
	}
}
