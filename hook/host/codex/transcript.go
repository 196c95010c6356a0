package codex

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// decoder is one pass over a rollout. A call has up to three lines there: the
// model's request, an item that says how it ended, and the output for the model.
type decoder struct {
	*jsonl.Transcript
	session, agent, folder string
	forkedAt               int64 // In Unix milliseconds, or zero.
	turn                   *turn // Nil until it is met or looked up.
}

// turn is the settings that a call ran under.
type turn struct {
	cwd       string
	sandboxed bool
	asksUser  bool // A person, and no reviewer, answers for an approval.
}

func newDecoder(t *jsonl.Transcript) func(string) {
	d := &decoder{Transcript: t}
	for line := range t.Head() {
		if gjson.Get(line, "type").Str == "session_meta" {
			d.readSession(gjson.Parse(strings.Clone(gjson.Get(line, "payload").Raw)))
			break // A fork may repeat its parent's.
		}
	}
	t.InSession(cmp.Or(d.session, t.Stem()))
	return d.readLine
}

// readSession takes the session that hooks and MCP servers are told, which a subagent shares with its parent.
func (d *decoder) readSession(meta gjson.Result) {
	d.session, d.folder = cmp.Or(meta.Get("session_id").Str, meta.Get("id").Str), meta.Get("cwd").Str
	if subagent := meta.Get("source.subagent"); subagent.Exists() {
		d.agent = cmp.Or(subagent.Get("thread_spawn.agent_role").Str, subagent.Str, "default")
	}
	if started := host.Time(meta.Get("timestamp").Str); !started.IsZero() && meta.Get("forked_from_id").Str != "" {
		d.forkedAt = started.UnixMilli()
	}
}

func turnOf(line string) *turn {
	context := gjson.Get(line, "payload")
	policy, reviewer := context.Get("sandbox_policy.type").Str, context.Get("approvals_reviewer").Str
	return &turn{
		cwd:       strings.Clone(context.Get("cwd").Str),
		sandboxed: policy == "workspace-write" || policy == "read-only",
		asksUser:  reviewer == "" || reviewer == "user",
	}
}

// currentTurn looks back for a turn that began before this pass. Call it before
// the search for a request, whose line it would overwrite.
func (d *decoder) currentTurn() *turn {
	if d.turn != nil {
		return d.turn
	}
	d.turn = &turn{}
	for line := range d.Back(`"turn_context"`) {
		if gjson.Get(line.Text, "type").Str == "turn_context" {
			d.turn = turnOf(line.Text)
			break
		}
	}
	return d.turn
}

func (d *decoder) newCall(id string) hook.Call {
	return hook.Call{
		Session: d.session, Agent: d.agent, ID: id, Folder: d.folder, Cwd: d.currentTurn().cwd,
		Time: host.Time(gjson.Get(d.Line.Text, "timestamp").Str),
	}
}

// inherited reports whether a line was copied from the session that this one was forked from.
func (d *decoder) inherited(milliseconds float64) bool {
	return milliseconds > 0 && milliseconds < float64(d.forkedAt)
}

func (d *decoder) readLine(text string) {
	if strings.Contains(text[1:], `{"timestamp":"`) {
		d.CheckTorn()
	}
	// The types come first, so these read no further.
	switch kind := gjson.Get(text, "type").Str; kind {
	case "":
		d.NotUnderstood()
	case "turn_context":
		d.turn = turnOf(text)
	case "response_item", "event_msg":
		switch gjson.Get(text, "payload.type").Str {
		case "function_call_output", "custom_tool_call_output":
			if d.WantsFailures || !plainlyRan(text) {
				d.readOutput(text)
			}
		case "item_completed":
			d.readItem(text)
		case "function_call", "custom_tool_call", "message", "reasoning":
		case "":
			d.NotUnderstood()
		default:
			// A call's output, under a name that is new.
			if kind == "response_item" && gjson.Get(text, "payload.call_id").Exists() && gjson.Get(text, "payload.output").Exists() {
				d.NotUnderstood()
			}
		}
	}
}

// plainlyRan passes over the bulk of a rollout without decoding it: outputs
// that open with the header of a command or a script that ran.
func plainlyRan(text string) bool {
	head := text[:min(len(text), 512)]
	if strings.Contains(head, `"output":"Chunk ID: `) {
		return !jsonl.Mentions(text, readOnlyNotice)
	}
	return strings.Contains(head, `"output":[{"type":"input_text","text":"Script completed\n`) &&
		!jsonl.Mentions(text, readOnlyNotice) && !mayShowRefusal(text)
}

// innerPrefix opens the id of a call that a script made. Such a call has no request or output of its own.
const innerPrefix = "exec-"

func (d *decoder) readItem(text string) {
	kind := gjson.Get(text, "payload.item.type").Str
	if !isCall(kind) {
		return
	}
	status := gjson.Get(text, "payload.item.status").Str
	if status == "" {
		d.NotUnderstood()
	}
	if kind != "McpToolCall" && status != "declined" && (status != "failed" || !d.WantsFailures) && !d.WantsAll {
		return
	}
	if d.forkedAt != 0 && d.inherited(gjson.Get(text, "payload.completed_at_ms").Num) {
		return
	}
	ended := gjson.Get(d.Whole(d.Line).Text, "payload.item")
	id := ended.Get("id").Str
	call := host.Call{Call: d.newCall(id), Succeeded: status == "completed" && ended.Get("exit_code").Int() == 0}
	inner := strings.HasPrefix(id, innerPrefix)
	if !inner {
		call.Call = d.requestOf(id).Call
	}
	if call.Arguments == "" || kind == "McpToolCall" {
		call.Arguments, call.ArgumentsLost = argumentsOf(ended), d.Line.Clipped
	}
	switch {
	case kind == "McpToolCall":
		call.Server, call.Tool = ended.Get("server").Str, ended.Get("tool").Str
		call.Name = "mcp__" + call.Server + "__" + call.Tool
		if call.Answer = refusal.ResultAnswer(ended.Get("result")); ended.Get("error.message").Exists() {
			call.Finding, call.Answer = mcpFailure(ended.Get("error.message").Str)
		}
	case status == "failed" && ended.Get("exit_code").Int() <= 0:
		return // It was interrupted, or never ran, and then the output says why.
	case status != "declined" && !inner:
		return // Its output tells more.
	case status == "failed":
		call.Finding = host.Failed
	case status == "declined":
		call.Finding = cmp.Or(findingOf(ended.Get("stderr").Str), host.Declined)
	}
	if kind == "FileChange" {
		nameCall(&call.Call, patchTool)
	} else if kind == "CommandExecution" {
		nameCall(&call.Call, shellTool)
	}
	d.Report(call)
}

// argumentsOf returns what an item says of its call's arguments.
func argumentsOf(ended gjson.Result) string {
	if command := ended.Get("command"); command.Exists() {
		return `{"command":` + command.Raw + `}`
	}
	if changes := ended.Get("changes"); changes.IsObject() {
		return `{"paths":` + changes.Get("@keys").Raw + `}`
	}
	return ended.Get("arguments").Raw
}

func (d *decoder) readOutput(text string) {
	payload := gjson.Get(text, "payload")
	output := payload.Get("output")
	if !output.Exists() {
		d.NotUnderstood()
		return
	}
	if d.forkedAt != 0 && d.inherited(1000*payload.Get("internal_chat_message_metadata_passthrough.create_time").Num) {
		return
	}
	request, whole := d.requestOf(payload.Get("call_id").Str), refusal.ContentText(output)
	if request.Name == scriptTool || request.Name == waitTool {
		for _, call := range scriptRefusals(request, output, d.turn.sandboxed) {
			d.Report(host.Call{Call: call, Said: whole})
		}
		return
	}
	call := host.Call{Call: request.Call, Said: whole}
	switch found := findingOf(whole); {
	case found.How == events.NotOffered && request.Server == "":
		call.Name, call.Finding = request.Tool, found
	case request.resultWithheld(whole):
		call.Finding = host.Because(host.Withheld, whole)
	case found.How != "" && (request.hasHeader() || found.By == host.BlockedEarly.By || found.How == events.NotOffered):
		call.Finding = found
	case request.Tool == patchTool && waitedInDialog(whole):
		call.Finding = host.Declined
	case request.Tool == shellTool && d.turn.sandboxed && sandboxStopped(request.Arguments, whole):
		call.Finding = stoppedBySandbox
	case request.Server == "" && hasFailed(whole):
		call.Finding = host.Failed
	case request.Server == "" && d.WantsAll:
		call.Succeeded, call.Approved = hasSucceeded(whole), request.escalates() && d.turn.asksUser
	default:
		return
	}
	d.Report(call)
}
