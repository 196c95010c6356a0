package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// request is a call of the model's, with the items that came after it.
type request struct {
	hook.Call
	line  jsonl.Line // Only its place is valid.
	items []item
}

// findRequest looks back for the request that has this id.
func (d *decoder) findRequest(id string) request {
	found := request{Call: d.newCall(id)}
	found.ArgumentsLost = true
	for line := range d.Requests(id) {
		record := d.recordIn(line.Text)
		name, arguments := record.Get("name").Str, ""
		switch kind := record.Get("type").Str; {
		case !strings.HasSuffix(kind, "_call") || cmp.Or(record.Get("call_id").Str, record.Get("id").Str) != id:
			continue
		case kind == "local_shell_call":
			name, arguments = "local_shell", record.Get("action").Raw
		default:
			arguments = cmp.Or(record.Get("arguments").Str, record.Get("input").Str)
		}
		if namespace := record.Get("namespace").Str; strings.HasPrefix(namespace, "mcp__") {
			name = strings.TrimSuffix(namespace, "__") + "__" + name
		}
		nameCall(&found.Call, strings.Clone(name))
		found.Arguments, found.ArgumentsLost, found.line = strings.Clone(arguments), line.Clipped, line
		found.Occurrence = strings.Clone(gjson.Get(line.Text, "timestamp").Str)
		found.Started = host.Time(found.Occurrence)
		break
	}
	return found
}

// requestOf is findRequest, with the items.
func (d *decoder) requestOf(id string) request {
	const maxBytes = 16 << 20
	found, held := d.findRequest(id), 0
	if found.Name == "" {
		return found
	}
	for later := range d.Since(found.line) {
		if ended, ok := itemIn(later.Text); ok && held < maxBytes {
			held += len(ended.Raw)
			found.items = append(found.items, item{gjson.Parse(strings.Clone(ended.Raw)), ended.tool})
		}
	}
	return found
}

// starterOf looks back for the call that began what a later one only waits for.
// Its output, like those of the waits between, holds a notice that it is still running.
func (d *decoder) starterOf(notice string, began func(request) bool) (request, bool) {
	for line := range d.Back(notice) {
		record := d.recordIn(line.Text)
		if !strings.HasSuffix(record.Get("type").Str, "_output") {
			continue
		}
		if earlier := d.findRequest(strings.Clone(record.Get("call_id").Str)); began(earlier) {
			return earlier, true
		}
	}
	return request{}, false
}

// commandBehind returns the command that a call of inputTool polls or types into, and the call that began it.
func (d *decoder) commandBehind(poll request) (request, command) {
	arguments := gjson.Parse(poll.Arguments)
	starter, _ := d.starterOf("running with session ID "+arguments.Get("session_id").String()+`\n`, func(r request) bool { return r.Name == shellName })
	running := starter.command()
	if typed := strings.TrimSpace(arguments.Get("chars").Str); typed != "" {
		running.line += "\n" + typed
	}
	return starter, running
}

func (r request) command() command { return commandOf(gjson.Parse(r.Arguments)) }

// hasHeader reports whether Codex opens the tool's own output with a header, so
// that nothing the tool prints can pass for a refusal.
func (r request) hasHeader() bool {
	return r.Server != "" || slices.Contains([]string{"", shellName, patchTool, inputTool}, r.Name)
}

func (r request) ownItem() (item, bool) {
	at := slices.IndexFunc(r.items, func(ended item) bool { return ended.id() == r.ID })
	if at < 0 {
		return item{}, false
	}
	return r.items[at], true
}

// resultWithheld reports whether the call ran, and yet the model got neither
// Codex's header nor the result.
func (r request) resultWithheld(output string) bool {
	if output == "" || strings.Contains(output, "Wall time") || strings.Contains(output, "aborted by user") ||
		strings.HasPrefix(output, commandFailure) || gjson.Parse(output).Type == gjson.JSON {
		return false
	}
	own, _ := r.ownItem()
	shown, ran := own.shown()
	return ran && (shown == "" || !strings.Contains(output, shown))
}
