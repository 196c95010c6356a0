package claude

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// decoder is one pass over a transcript.
type decoder struct {
	*jsonl.Transcript
	folder string // Where the session was started.
	// awaited counts the MCP calls of this pass that have no result yet.
	awaited int
	mode    string // See [decoder.permissionMode].
}

func newDecoder(t *jsonl.Transcript) func(string) {
	d := &decoder{Transcript: t}
	t.InSession(t.Stem())
	for line := range t.Head() {
		if first := rowOf(line); first.cwd != "" {
			d.folder = strings.Clone(startFolder(t.Path, first.cwd))
			t.InSession(first.session)
			break
		}
	}
	return d.readLine
}

// readLine parses only what can be a refusal: a failure, a hook's objection, a
// sandboxed command, or any result that may be an MCP server's.
func (d *decoder) readLine(text string) {
	if isProgress(text) {
		return
	}
	seen := signsOf(text)
	if d.WantsAll && !seen.result {
		d.readNotice(text)
		if jsonl.Mentions(text, modeKey) {
			d.mode = ""
		}
	}
	if seen.call {
		d.NoteRequest()
	}
	if seen.call && seen.mcp && gjson.Get(text, "type").Str == "assistant" {
		for _, name := range gjson.Get(text, "message.content.#.name").Array() {
			if server, _ := host.SplitName(name.Str); server != "" {
				d.awaited++
			}
		}
	}
	if d.Line.Cut && seen.result && gjson.Get(text, "type").Str == "user" && !gjson.Get(text, "timestamp").Exists() {
		d.NotUnderstood() // The cut fell inside the result.
	}
	if wanted := seen.result && (d.awaited > 0 || d.Resumed() || d.WantsAll || mayShowSandbox(text)); !wanted && !seen.failure {
		return
	}
	row := rowOf(text)
	results := 0
	switch {
	case row.kind == "user":
		for _, block := range row.content.Array() {
			if block.Get("type").Str == "tool_result" {
				d.readResult(&row, block)
				results++
			}
		}
	case row.attachment.Get("type").Str == "hook_blocking_error" && row.attachment.Get("hookEvent").Str == "PostToolUse":
		// What such a hook says is about the result, so none of it is kept.
		call := d.callOf(&row, row.attachment.Get("toolUseID").Str)
		call.Finding = host.Finding(events.HookRefused, host.Withheld.By, "it ran, and then a hook objected")
		d.Report(call)
	}
	if results == 0 && (row.kind == "user" || row.kind == "") && (row.denialKind != "" || row.decision.Exists()) {
		d.NotUnderstood()
	} else if results == 0 {
		d.CheckTorn()
	}
}

// callOf finds the request for the call that a row is about.
func (d *decoder) callOf(row *row, id string) (call host.Call) {
	call.Session, call.Agent, call.ID, call.GlobalID = row.session, row.agent, id, true
	call.Time, call.Folder, call.Cwd = host.Time(row.timestamp), cmp.Or(d.folder, row.cwd), row.cwd
	for line := range d.Requests(id) {
		if isProgress(line.Text) {
			continue
		}
		request := rowOf(strings.Clone(line.Text)) // It must outlast later searches.
		for _, block := range request.content.Array() {
			if block.Get("id").Str != id {
				continue
			}
			call.Name, call.Arguments, call.ArgumentsLost = block.Get("name").Str, block.Get("input").Raw, line.Clipped
			call.Server, call.Tool = host.SplitName(call.Name)
			call.Started, call.Occurrence = host.Time(request.timestamp), request.timestamp
			call.Cwd = cmp.Or(request.cwd, call.Cwd) // The call itself may have changed it.
			if call.Agent != "" {
				call.Agent = cmp.Or(request.agentType, call.Agent)
			}
			return call
		}
	}
	call.ArgumentsLost = true
	return call
}

func (d *decoder) readResult(row *row, block gjson.Result) {
	call := d.callOf(row, block.Get("tool_use_id").Str)
	if call.Server != "" {
		d.awaited = max(d.awaited-1, 0)
	}
	r := resultOf(row, block, &call)
	if !r.judge() || call.Finding == host.Declined && d.answersNoDialog(&r) {
		return
	}
	if d.WantsAll && call.Finding.How == "" && r.succeeded() {
		call.Succeeded, call.Approved = true, d.approved(&r)
	}
	if d.WantsAll || call.Server != "" || call.Answer.Failed || call.Finding.How != "" && (call.Finding != host.Failed || d.WantsFailures) {
		d.Report(call)
	}
}
