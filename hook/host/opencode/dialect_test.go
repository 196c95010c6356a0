package opencode

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

const schema = `CREATE TABLE session (id text PRIMARY KEY, parent_id text, directory text, permission text, agent text);
CREATE TABLE part (id text PRIMARY KEY, session_id text, time_updated integer, data text);
INSERT INTO session VALUES ('s1', NULL, '` + hosttest.Folder + `', NULL, 'build'), ('a1', 's1', '/work', NULL, 'general'), ('a2', 'a1', '/work', NULL, 'explore'),
	('fork', NULL, '/work', NULL, 'build'), ('run', NULL, '/work', '[{"permission":"question","pattern":"*","action":"deny"}]', 'build');
`

// toolPart returns the SQL for the data of a call that took so many milliseconds, and ended when all do.
func toolPart(id, tool, arguments string, took int, state string) string {
	data := fmt.Sprintf(`{"type":"tool","tool":%q,"callID":%q,"state":{"input":%s,%s,"time":{"start":`, tool, id, arguments, state)
	end := fmt.Sprintf("CAST(round(unixepoch('%s', 'subsec') * 1000) AS integer)", hosttest.EndedAt)
	return fmt.Sprintf(`'%s' || (%s - %d) || ',"end":' || %[2]s || '}}}'`, strings.ReplaceAll(data, "'", "''"), end, took)
}

func insert(session, data string) string {
	return fmt.Sprintf("INSERT INTO part VALUES (hex(randomblob(8)), '%s', unixepoch() * 1000, %s);\n", session, data)
}

func record(id, tool, arguments, state string) string {
	return insert("s1", toolPart(id, tool, arguments, 2000, state))
}

func failed(text string) string { return `"status":"error","error":` + hosttest.Quote(text) }

func completed(output, exit string) string {
	return fmt.Sprintf(`"status":"completed","output":%s,"metadata":{"exit":%s}`, hosttest.Quote(output), exit)
}

func exited(code string) func(id, arguments, output string) string {
	return func(id, arguments, output string) string {
		return record(id, shellTool, arguments, completed(output, code))
	}
}

func dialectOf(h *host.Host) hosttest.Dialect {
	return hosttest.Dialect{
		Host: h, Path: fmt.Sprintf("../../.local/share/%s/%[1]s.db", h.Name), Header: schema, Write: hosttest.WriteSQL,
		Shell: shellTool, CommandKey: "command",
		Blocked: func(id, arguments, reason string) string { return record(id, shellTool, arguments, failed(reason)) },
		Ran:     exited("0"), Failed: exited("1"),
		TurnEnd:      `"hook_event_name":"Stop"`,
		SessionStart: `"hook_event_name":"SessionStart"`,
		BeforeCall:   `"hook_event_name":"PreToolUse","tool_name":%q`,
		Command:      `"hook_event_name":"Command","prompt":"%s"`,
		Denial:       `"permissionDecision":"deny"`,
	}
}

var dialect = dialectOf(Host)

func TestContract(t *testing.T) { hosttest.Contract(t, dialect) }

func TestKiloContract(t *testing.T) { hosttest.Contract(t, dialectOf(Kilo)) }

func FuzzPayload(f *testing.F) { hosttest.FuzzPayload(f, dialect) }
