package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
)

// request is a call of the model's, with the items that came after it.
type request struct {
	hook.Call
	items []item
}

type item struct {
	id       string
	declined bool
	result   string // How it starts.
	ran      bool
	imitates bool // It ran, and has words that a script could print as a refusal.
}

func itemOf(ended gjson.Result) item {
	result := strings.TrimSpace(cmp.Or(ended.Get("aggregated_output").Str, ended.Get("result.content.0.text").Str))
	exit := ended.Get("exit_code")
	ran := result != "" || exit.Type == gjson.Number && exit.Int() >= 0
	return item{
		id:       strings.Clone(ended.Get("id").Str),
		declined: ended.Get("status").Str == "declined",
		result:   strings.Clone(result[:min(len(result), 100)]),
		ran:      ran,
		imitates: (ran || ended.Get("result").IsObject()) && mayShowRefusal(ended.Raw),
	}
}

// requestOf finds the request that has this id.
func (d *decoder) requestOf(id string) request {
	found := request{Call: d.newCall(id)}
	found.ArgumentsLost = true
	for line := range d.Back(`"` + id + `"`) {
		call := gjson.Get(line.Text, "payload")
		if kind := call.Get("type").Str; kind != "function_call" && kind != "custom_tool_call" || call.Get("call_id").Str != id {
			continue
		}
		name := call.Get("name").Str
		if namespace := call.Get("namespace").Str; strings.HasPrefix(namespace, "mcp__") {
			name = strings.TrimSuffix(namespace, "__") + "__" + name
		}
		nameCall(&found.Call, name)
		found.Arguments, found.ArgumentsLost = cmp.Or(call.Get("arguments").Str, call.Get("input").Str), line.Clipped
		found.Occurrence = gjson.Get(line.Text, "timestamp").Str
		found.Started = host.Time(found.Occurrence)
		for later := range d.Since(line) {
			if gjson.Get(later.Text, "payload.type").Str != "item_completed" {
				continue
			}
			if ended := gjson.Get(later.Text, "payload.item"); isCall(ended.Get("type").Str) {
				found.items = append(found.items, itemOf(ended))
			}
		}
		break
	}
	return found
}

// isCall reports whether an item of this type is the end of a tool call.
func isCall(kind string) bool {
	return kind == "CommandExecution" || kind == "FileChange" || kind == "McpToolCall"
}

// escalates reports whether the call asked to run outside the sandbox, which takes an approval.
func (r request) escalates() bool { return strings.Contains(r.Arguments, "require_escalated") }

// hasHeader reports whether Codex opens the tool's own output with a header, so
// that nothing the tool prints can pass for a refusal.
func (r request) hasHeader() bool {
	return r.Server != "" || slices.Contains([]string{"", shellTool, patchTool, "write_stdin", "shell", "shell_command"}, r.Tool)
}

// resultWithheld reports whether the call ran, and yet the model got neither
// Codex's header nor the result.
func (r request) resultWithheld(output string) bool {
	if output == "" || strings.Contains(output, "Wall time") || strings.Contains(output, "aborted by user") || gjson.Parse(output).Type == gjson.JSON {
		return false
	}
	return slices.ContainsFunc(r.items, func(own item) bool {
		shown := own.result != "" && strings.Contains(output, own.result)
		return own.id == r.ID && own.ran && !shown
	})
}
