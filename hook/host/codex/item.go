package codex

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/sandbox"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// item is the event that says how a call ended. Its strings are parts of its line.
type item struct {
	gjson.Result
	tool string // shellTool, patchTool or serverTool.
}

const serverTool = "mcp"

// itemTools has the kinds of item that end a call, and the events that older releases wrote for them.
var itemTools = map[string]string{
	"CommandExecution": shellTool, "FileChange": patchTool, "McpToolCall": serverTool,
	"exec_command_end": shellTool, "patch_apply_end": patchTool, "mcp_tool_call_end": serverTool,
}

// itemPath returns where a line holds an item, if it does. It reads only the line's start.
func itemPath(line, event string) (path, tool string) {
	if event == "item_completed" {
		return "payload.item", itemTools[gjson.Get(line, "payload.item.type").Str]
	}
	return "payload", itemTools[event]
}

func itemIn(line string) (item, bool) {
	path, tool := itemPath(line, gjson.Get(line, "payload.type").Str)
	if tool == "" {
		return item{}, false
	}
	return item{gjson.Get(line, path), tool}, true
}

func (i item) id() string     { return cmp.Or(i.Get("id").Str, i.Get("call_id").Str) }
func (i item) declined() bool { return i.Get("status").Str == "declined" }

// isInner reports whether a script made the call, which then has no request or output of its own.
func (i item) isInner() bool { return strings.HasPrefix(i.id(), "exec-") }

func (i item) result() sandbox.Result {
	code := i.Get("exit_code")
	return sandbox.Result{Output: i.Get("aggregated_output").Str, Ended: code.Type == gjson.Number && code.Int() >= 0, Code: int(code.Int())}
}

// shown returns the start of what a call that ran gave back.
func (i item) shown() (text string, ran bool) {
	r := i.result()
	text = strings.TrimSpace(cmp.Or(r.Output, i.Get("result.content.0.text").Str))
	return text[:min(len(text), 100)], text != "" || r.Ended
}

// patch returns the outline of the patch that an item applied.
func (i item) patch() string {
	outline := []string{"*** Begin Patch"}
	// A rollout has the changes by path, and a stream as a list.
	for file, change := range i.Get("changes").ForEach {
		verb := map[string]string{"add": "Add", "delete": "Delete"}[cmp.Or(change.Get("type").Str, change.Get("kind").Str)]
		outline = append(outline, "*** "+cmp.Or(verb, "Update")+" File: "+cmp.Or(change.Get("path").Str, file.Str))
	}
	return strings.Join(append(outline, "*** End Patch"), "\n")
}

func (d *decoder) readItem(text, event string) {
	path, tool := itemPath(text, event)
	if tool == "" {
		return
	}
	if tool == shellTool && event == "item_completed" && sandbox.Mentioned(text) {
		d.scriptInDoubt = true
	}
	if tool != serverTool && !d.WantsFailures && !strings.Contains(text, `declined"`) {
		return
	}
	ended := item{gjson.Get(d.Whole(d.Line).Text, path), tool}
	if event == "item_completed" && !ended.Get("status").Exists() {
		d.NotUnderstood()
	}
	switch {
	case tool == serverTool:
		d.report(d.withStart(d.serverCall(ended)))
	case ended.declined() && !ended.isInner():
		call := host.Call{Call: d.findRequest(ended.id()).Call, Said: ended.Get("stderr").Str}
		call.Finding = cmp.Or(findingOf(call.Said), host.Declined)
		nameCall(&call.Call, tool)
		d.report(call)
	case ended.isInner():
		d.report(d.withStart(d.innerCall(ended)))
	case d.WantsAll && tool == shellTool && ended.result().Succeeded():
		// A command that yielded may never be asked for its result.
		asked := d.findRequest(ended.id())
		turn, ran := d.currentTurn(), asked.command()
		d.report(host.Call{Call: asked.Call, Succeeded: turn.gotThrough(ran, ended.result()), Approved: turn.askedAboutCommand(ran)})
	}
}

// withStart gives a call that has no request of its own the start that the item in hand has.
func (d *decoder) withStart(call host.Call) host.Call {
	if call.Succeeded && call.Started.IsZero() && d.WantsAll {
		if started := gjson.Get(d.Line.Text, "payload.started_at_ms").Int(); started > 0 {
			call.Started = time.UnixMilli(started)
		}
	}
	return call
}

// innerCall returns a command or a patch of a script's. Whether the sandbox stopped it is left to the script's output.
func (d *decoder) innerCall(ended item) host.Call {
	call, turn := host.Call{Call: d.newCall(ended.id())}, d.currentTurn()
	nameCall(&call.Call, ended.tool)
	call.ArgumentsLost = d.Line.Clipped
	if ended.tool == patchTool {
		call.Arguments, call.Succeeded = ended.patch(), ended.Get("status").Str == "completed"
		call.Approved = turn.askedAboutPatch(call.Arguments)
	} else {
		ran := d.lastScript().complete(commandOf(ended.Result))
		call.Arguments, call.Succeeded, call.Approved = ran.arguments(), turn.gotThrough(ran, ended.result()), turn.askedAboutCommand(ran)
		if denied, _ := turn.denial(ran, ended.result()); denied.How == "" && ended.result().Failed() {
			call.Finding = host.Failed
		}
	}
	if ended.declined() {
		call.Said = ended.Get("stderr").Str
		call.Succeeded, call.Finding = false, cmp.Or(findingOf(call.Said), host.Declined)
	}
	return call
}

func (d *decoder) serverCall(ended item) host.Call {
	call := host.Call{Call: d.newCall(ended.id())}
	if !ended.isInner() {
		call.Call = d.findRequest(ended.id()).Call
	}
	call.ArgumentsLost = d.Line.Clipped
	ended.describeServerCall(&call)
	return call
}

// describeServerCall fills in all that the item of an MCP call says.
func (i item) describeServerCall(call *host.Call) {
	asked, answer, failure := i.Result, i.Get("result"), i.Get("error.message")
	if invocation := i.Get("invocation"); invocation.Exists() {
		asked, answer, failure = invocation, answer.Get("Ok"), answer.Get("Err")
	}
	call.Server, call.Tool = asked.Get("server").Str, asked.Get("tool").Str
	call.Name = "mcp__" + call.Server + "__" + call.Tool
	call.Arguments = asked.Get("arguments").Raw
	call.Answer = refusal.ResultAnswer(answer)
	if failure.Exists() {
		call.Said = failure.Str
		call.Finding, call.Answer = mcpFailure(failure.Str)
	}
	call.Succeeded = answer.IsObject() && !call.Answer.Failed && call.Finding.How == ""
}
