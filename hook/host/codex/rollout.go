package codex

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/host/sandbox"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// decoder is one pass over a rollout. A call has up to three lines there: the
// model's request, an item that says how it ended, and the output for the model.
type decoder struct {
	*jsonl.Transcript
	thread
	ancestors []ancestor // Of a fork, the nearest first.
	opened    time.Time  // When the first line was written.
	bare      bool       // Its records have no envelope, and so no time.

	turn     *turn  // Nil until it is needed.
	turnLine []byte // The last settings that this pass has met.
	// scriptInDoubt means that an item may show a denial which its script does not print.
	scriptInDoubt bool
}

func newDecoder(t *jsonl.Transcript) func(string) {
	d := &decoder{Transcript: t, scriptInDoubt: t.Resumed()}
	d.readHead()
	t.InSession(cmp.Or(d.session, t.Stem()))
	t.InSession(d.parent)
	return d.readLine
}

func (d *decoder) recordIn(line string) gjson.Result {
	if d.bare {
		return gjson.Parse(line)
	}
	return gjson.Get(line, "payload")
}

func (d *decoder) newCall(id string) hook.Call {
	call := hook.Call{Session: d.session, Agent: d.agent, ID: id, Folder: d.folder, Cwd: d.currentTurn().cwd, Time: timeOf(d.Line.Text)}
	if d.bare {
		// The session's start stands for the time, moved on just enough to keep the calls in order.
		const shortestLine = 64
		call.Time = d.opened.Add(time.Duration(d.Line.Offset/shortestLine) * time.Millisecond)
	}
	return call
}

// report leaves a call that a fork repeats to the ancestor's own rollout. If that is gone, the copy takes the same row.
func (d *decoder) report(call host.Call) {
	author, replayed := d.replayedFrom()
	if replayed && (author.session == "" || !author.isGone()) {
		return
	}
	if replayed {
		call.Session, call.Agent, call.Occurrence = author.session, author.agent, ""
	}
	// Without its own time, nothing shows that it came after a refusal.
	call.Succeeded = call.Succeeded && !replayed
	if call.Succeeded && !d.currentTurn().asksUser {
		call.Started = time.Time{} // So no request for an approval meanwhile passes for a person's.
	}
	d.Report(call)
	if call.Succeeded && d.parent != "" {
		call.Session = d.parent // It may have gone around what that was refused.
		d.Report(call)
	}
}

func (d *decoder) readLine(text string) {
	if strings.Contains(text[1:], `{"timestamp":"`) {
		d.CheckTorn()
	}
	// The types come first, so these read no further.
	switch kind := gjson.Get(text, "type").Str; kind {
	case "":
		if !d.bare {
			d.NotUnderstood()
		}
	case "turn_context":
		d.turn, d.turnLine = nil, append(d.turnLine[:0], text...)
	case "event_msg":
		d.readItem(text, gjson.Get(text, "payload.type").Str)
	case "response_item":
		d.readRecord(text, gjson.Get(text, "payload.type").Str)
	default:
		if d.bare {
			d.readRecord(text, kind)
		}
	}
}

func (d *decoder) readRecord(text, kind string) {
	if strings.HasSuffix(kind, "_call") {
		d.NoteRequest()
	}
	switch kind {
	case "function_call_output", "custom_tool_call_output", "local_shell_call_output":
		if d.WantsFailures || !d.plainlyRan(text) {
			d.readOutput(d.recordIn(text))
		}
	case "function_call", "custom_tool_call", "message", "reasoning":
	case "":
		d.NotUnderstood()
	default:
		// A call's output, under a name that is new.
		if record := d.recordIn(text); record.Get("call_id").Exists() && record.Get("output").Exists() {
			d.NotUnderstood()
		}
	}
}

// plainlyRan passes over the bulk of a rollout without decoding it: outputs that
// open with the header of a command or a script that ran, and have no error of the system's.
func (d *decoder) plainlyRan(text string) bool {
	_, output, _ := strings.Cut(text[:min(len(text), 512)], `"output":`)
	opens := func(opening string) bool { return strings.HasPrefix(output, opening) }
	switch {
	case opens(`"` + patchFailure):
		return true
	case opens(`"Chunk ID: `), opens(`"Command: `), opens(`"Exit code: 0`):
	case opens(`"{\"output\":`) && !opens(`"{\"output\":\"`+timeoutNotice):
	case opens(`[{"type":"input_text","text":"Script completed\n`) && !d.scriptInDoubt && !mayShowRefusal(text):
	default:
		return false
	}
	return !sandbox.Mentioned(text)
}

func (d *decoder) readOutput(record gjson.Result) {
	output := record.Get("output")
	if !output.Exists() {
		d.NotUnderstood()
		return
	}
	if output.IsObject() { // As the first releases wrote it.
		output = output.Get("content")
	}
	asked := d.requestOf(record.Get("call_id").Str)
	if asked.Name == scriptTool || asked.Name == waitTool {
		d.scriptInDoubt = false
		d.readScript(asked, output)
		return
	}
	call := host.Call{Call: asked.Call, Said: refusal.ContentText(output)}
	_, hasItem := asked.ownItem()
	ran, hasRun := resultOf(call.Said)
	switch found := findingOf(call.Said); {
	case hasRun && asked.Server == "" && asked.hasHeader():
		if hasItem && ran.Succeeded() && asked.Name == shellName && !sandbox.Mentioned(ran.Output) {
			return // That has told all.
		}
		d.judgeResult(&call, asked, ran)
	case found.How == events.NotOffered && asked.Server == "":
		call.Name, call.Finding = asked.Tool, found
	case asked.resultWithheld(call.Said):
		call.Finding = host.Because(host.Withheld, call.Said)
	case found.How != "" && (asked.hasHeader() || found.By == host.BlockedEarly.By || found.How == events.NotOffered):
		call.Finding = found
	case waitedInDialog(call.Said) && (asked.Tool == patchTool || !hasItem && asked.command().escalates):
		call.Finding = host.Declined
	case strings.HasPrefix(call.Said, commandFailure), strings.HasPrefix(call.Said, patchFailure):
		call.Finding = host.Failed
	case asked.Server != "" && hasItem:
		return // That has told all.
	case asked.Server != "":
		call.Finding, call.Answer = answerWithoutItem(call.Tool, call.Said)
	case asked.Tool == patchTool && strings.HasPrefix(call.Said, "Success. "):
		d.judgeResult(&call, asked, sandbox.Result{Ended: true})
	}
	d.report(call)
}

// judgeResult is for a command or a patch that ran.
func (d *decoder) judgeResult(call *host.Call, asked request, ran sandbox.Result) {
	turn, given := d.currentTurn(), asked.command()
	if asked.Name == inputTool {
		var starter request
		starter, given = d.commandBehind(asked)
		if ran.Succeeded() && starter.ID != "" {
			call.ID, call.Occurrence = starter.ID, starter.Occurrence // As its item has them.
		}
		nameCall(&call.Call, shellTool)
		call.Arguments = given.arguments()
	}
	switch denied, _ := turn.denial(given, ran); {
	case denied.How != "":
		call.Finding = denied
	case ran.Code == timeoutCode && strings.HasPrefix(strings.TrimSpace(ran.Output), timeoutNotice):
		call.Finding = host.TimedOut
	case ran.Failed():
		call.Finding = host.Failed
	case !d.WantsAll:
	case asked.Name == patchTool:
		call.Succeeded, call.Approved = ran.Succeeded(), turn.askedAboutPatch(asked.Arguments)
	default:
		call.Succeeded, call.Approved = turn.gotThrough(given, ran), turn.askedAboutCommand(given)
	}
}
