package claude

import (
	"strings"

	"github.com/tidwall/gjson"
)

// signs are what a line may hold.
type signs struct{ call, mcp, result, failure bool }

// signsOf takes one quick pass, since every sign has an underscore.
func signsOf(text string) (seen signs) {
	for at := 0; ; at++ {
		next := strings.IndexByte(text[at:], '_')
		if next < 0 {
			return seen
		}
		at += next
		switch before, rest := text[:at], text[at+1:]; {
		case strings.HasPrefix(rest, `use"`):
			seen.call = seen.call || strings.HasSuffix(before, `"tool`)
		case strings.HasPrefix(rest, `result"`):
			seen.result = true
		case strings.HasPrefix(rest, `error"`):
			seen.failure = seen.failure || !strings.HasPrefix(strings.TrimLeft(rest[len(`error"`):], ": "), "false")
		case strings.HasSuffix(before, `"mcp`):
			seen.mcp = true
		}
	}
}

// row is the top level of one line.
type row struct {
	kind, session, agent string
	timestamp, cwd       string
	denialKind, ended    string
	byPerson             bool

	content, decision, mcpMeta, attachment gjson.Result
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
		case "toolDenialKind":
			row.denialKind = value.Str
		case "toolCallEnded":
			row.ended = value.Str
		case "toolDenialByPerson":
			row.byPerson = value.Bool()
		case "timestamp":
			row.timestamp = value.Str
		case "cwd":
			row.cwd = value.Str
		case "message":
			row.content = value.Get("content")
		case "permissionDecision":
			row.decision = value
		case "mcpMeta":
			row.mcpMeta = value
		case "attachment":
			row.attachment = value
		}
		return true
	})
	return row
}

// approved reports whether a person allowed the call. An allow rule has a user's source too, but names the rule.
func (r *row) approved() bool {
	return strings.HasPrefix(r.decision.Get("source").Str, "user") && r.decision.Get("reasonType").Str != "rule"
}
