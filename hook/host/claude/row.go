package claude

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host/sandbox"
)

// signs are what a line may hold.
type signs struct{ call, mcp, result, failure bool }

// signsOf takes one quick pass, since every sign has an underscore.
func signsOf(text string) (seen signs) {
	for at := 0; ; at++ {
		next := strings.IndexByte(text[at:], '_')
		if next < 0 || at+next+1 == len(text) {
			return seen
		}
		at += next
		switch before, rest := text[:at], text[at+1:]; rest[0] {
		case 'u':
			seen.call = seen.call || strings.HasPrefix(rest, `use"`) && strings.HasSuffix(before, `"tool`)
		case 'r':
			seen.result = seen.result || strings.HasPrefix(rest, `result"`)
		case 'e':
			flag, ok := strings.CutPrefix(rest, `error"`)
			seen.failure = seen.failure || ok && !strings.HasPrefix(strings.TrimLeft(flag, ": "), "false")
		case 'v':
			seen.failure = seen.failure || strings.HasPrefix(rest, "violations") && strings.HasSuffix(before, "sandbox")
		case '_':
			seen.mcp = seen.mcp || strings.HasSuffix(before, `"mcp`)
		}
	}
}

// edgeBytes is how far from a line's ends its own short fields lie.
const edgeBytes = 1 << 10

// isProgress reports whether a line only tells how a call is getting on. Older
// releases write many, some with copies of what a subagent's own file has.
func isProgress(text string) bool {
	fields, _, _ := strings.Cut(strings.TrimPrefix(text, "{"), "{")
	return strings.HasSuffix(fields, `"type":"progress","data":`)
}

// mayShowSandbox reports whether a result that is no failure may still tell of the sandbox.
// It looks for "sandboxed" from its x, which is rare.
func mayShowSandbox(text string) bool {
	tail := text[max(len(text)-edgeBytes, 0):]
	return strings.Contains(tail, `xed":true`) && sandbox.Mentioned(text) || strings.Contains(tail, pageRefused)
}

// row is the top level of one line.
type row struct {
	kind, session       string
	agent, agentType    string
	timestamp, cwd      string
	version, entrypoint string

	// Newer releases say how a call ended.
	denialKind, ended   string
	beforeRun, byPerson bool

	content, outcome, decision, mcpMeta, attachment gjson.Result
	sandboxed, violations                           gjson.Result
}

func rowOf(text string) (row row) {
	gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "type":
			row.kind = value.Str
		case "sessionId":
			row.session = value.Str
		case "agentId":
			row.agent = value.Str
		case "attributionAgent":
			row.agentType = value.Str
		case "timestamp":
			row.timestamp = value.Str
		case "cwd":
			row.cwd = value.Str
		case "version":
			row.version = value.Str
		case "entrypoint":
			row.entrypoint = value.Str
		case "toolDenialKind":
			row.denialKind = value.Str
		case "toolCallEnded":
			row.ended = value.Str
		case "toolDenialBeforeRun":
			row.beforeRun = value.Bool()
		case "toolDenialByPerson":
			row.byPerson = value.Bool()
		case "message":
			row.content = value.Get("content")
		case "toolUseResult":
			row.outcome = value
		case "permissionDecision":
			row.decision = value
		case "mcpMeta":
			row.mcpMeta = value
		case "attachment":
			row.attachment = value
		case "sandboxed":
			row.sandboxed = value
		case "sandboxViolations":
			row.violations = value
		}
		return true
	})
	return row
}

// marksFailedCommands reports whether the release is known to open a failed command's output with "Exit code".
func (r *row) marksFailedCommands() bool {
	var major, minor, patch int
	_, _ = fmt.Sscanf(r.version, "%d.%d.%d", &major, &minor, &patch) // What is unknown counts as the oldest.
	return major > 2 || major == 2 && (minor > 0 || patch >= 76)
}
