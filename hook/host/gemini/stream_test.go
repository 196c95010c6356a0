package gemini

import (
	"fmt"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

func printedCall(id, command, ending string) string {
	return fmt.Sprintf(`{"type":"tool_use","tool_name":%q,"tool_id":%q,"parameters":{"command":%q}}`+"\n"+`{"type":"tool_result","tool_id":%[2]q,%[4]s}`+"\n", shellTool, id, command, ending)
}

func TestStreamContract(t *testing.T) {
	ran := func(id, command, output string) string {
		return printedCall(id, command, `"status":"success","output":`+hosttest.Quote(output))
	}
	hosttest.StreamContract(t, dialect, hosttest.Stream{
		Opening: `{"type":"init","session_id":"s1"}` + "\n",
		Blocked: func(id, command, reason string) string {
			return printedCall(id, command, `"status":"error","error":{"type":"policy_violation","message":`+hosttest.Quote("Tool execution blocked: "+reason)+`}`)
		},
		Ran: ran, Failed: ran,
	})
}

func TestStreamSplitsAServersName(t *testing.T) {
	for failure, want := range map[string]string{"": "my files_read", "MCP tool 'read' reported tool error": "my_files read"} {
		if server, tool := splitName("mcp_my_files_read", failure); server+" "+tool != want {
			t.Errorf("after %q: %s %s, want %s", failure, server, tool, want)
		}
	}
}
