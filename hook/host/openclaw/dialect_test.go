package openclaw

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

func entries(messages ...string) (lines string) {
	for _, message := range messages {
		lines += fmt.Sprintf(`{"type":"message","timestamp":%q,"message":%s}`+"\n", hosttest.EndedAt, message)
	}
	return lines
}

func request(id, tool, arguments string) string {
	return fmt.Sprintf(`{"role":"assistant","content":[{"type":"toolCall","id":%q,"name":%q,"arguments":%s}]}`, id, tool, arguments)
}

func result(id, tool, text, details string, failed bool) string {
	return fmt.Sprintf(`{"role":"toolResult","toolCallId":%q,"toolName":%q,"content":[{"type":"text","text":%s}],"details":%s,"isError":%t}`,
		id, tool, hosttest.Quote(text), details, failed)
}

func records(id, tool, arguments, text, details string, failed bool) string {
	return entries(request(id, tool, arguments), result(id, tool, text, details, failed))
}

func header(id string) string {
	return fmt.Sprintf(`{"type":"session","id":%q,"cwd":%q}`+"\n", id, hosttest.Folder)
}

func exitsWith(code int) func(id, arguments, output string) string {
	return func(id, arguments, output string) string {
		return records(id, "exec", arguments, output, fmt.Sprintf(`{"status":"completed","exitCode":%d,"exitReason":"exit"}`, code), false)
	}
}

const blockedDetails = `{"status":"blocked","deniedReason":"plugin-before-tool-call"}`

// inFiles is a release that writes JSONL.
var inFiles = hosttest.Dialect{
	Host: Host, Path: "agents/main/sessions/s1.jsonl", Header: header("s1"),
	Shell: "exec", CommandKey: "command",
	Blocked: func(id, arguments, reason string) string {
		return records(id, "exec", arguments, reason, blockedDetails, true)
	},
	Ran: exitsWith(0), Failed: exitsWith(1),
	TurnEnd:      `"hook_event_name":"Stop"`,
	SessionStart: `"hook_event_name":"SessionStart"`,
	BeforeCall:   `"hook_event_name":"PreToolUse","tool_name":%q,"tool_use_id":"c1","tool_input":{"a":"` + hosttest.Secret + `"}`,
	Command:      `"hook_event_name":"Command","prompt":"%s"`,
	Denial:       `"permissionDecision":"deny"`,
}

var inDatabase = func() hosttest.Dialect {
	d := inFiles
	d.Path, d.Write = "agents/main/agent/"+databaseName, func(path, lines string) error { return hosttest.WriteSQL(path, inserts("s1", lines)) }
	return d
}()

const schema = `
CREATE TABLE IF NOT EXISTS transcript_events (session_id, seq, event_json, event_zstd, created_at, PRIMARY KEY (session_id, seq));
CREATE TABLE IF NOT EXISTS session_windows (session_id PRIMARY KEY, session_key, spawned_by, created_at);
INSERT OR IGNORE INTO session_windows VALUES ('s1', 'agent:main:main', NULL, 1);
`

// inserts returns the SQL that adds entries to a session. The longer ones are compressed.
func inserts(session, lines string) string {
	statements := schema
	for line := range strings.Lines(lines) {
		text, frame := fmt.Sprintf("CAST(X'%x' AS TEXT)", line), "NULL"
		if len(line) > 300 {
			text, frame = "NULL", fmt.Sprintf("X'%x'", zstd.EncodeTo(nil, []byte(line)))
		}
		statements += fmt.Sprintf("INSERT INTO transcript_events SELECT '%s', count(*), %s, %s, random() FROM transcript_events WHERE session_id = '%[1]s';\n", session, text, frame)
	}
	return statements
}

func TestContractInDatabase(t *testing.T) { hosttest.Contract(t, inDatabase) }

func TestContractInFiles(t *testing.T) { hosttest.Contract(t, inFiles) }

func FuzzTranscript(f *testing.F) { hosttest.FuzzTranscript(f, inFiles, newFileDecoder, examples()) }

func FuzzPayload(f *testing.F) { hosttest.FuzzPayload(f, inFiles) }
