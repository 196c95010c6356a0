package qwen

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/geminiwords"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Qwen writes a call's end twice: as a result, and as a telemetry event. A session's
// own calls are read from their results. A subagent's results have no marks, so its
// calls are read from the parent's telemetry, and from its own file only where that says too little.
const (
	resultType    = "tool_result"
	telemetryName = "qwen-code.tool_call"
)

// transcript is one pass over the lines of a session, or of one of its subagents.
type transcript struct {
	*jsonl.Transcript
	folder string
}

func newDecoder(in *jsonl.Transcript) func(string) {
	t := &transcript{Transcript: in}
	for line := range in.Head() {
		t.folder = strings.Clone(gjson.Get(line, "cwd").Str)
		in.InSession(gjson.Get(line, "sessionId").Str)
		break
	}
	return t.readLine
}

func (t *transcript) readLine(line string) {
	switch kind := gjson.Get(line, "type").Str; {
	case kind == resultType:
		if t.WantsFailures || strings.Contains(line, `"error"`) || jsonl.Mentions(line, `"mcp__`) {
			t.readResult(gjson.Parse(line))
		}
	case kind == "system" && jsonl.Mentions(line, telemetryName):
		t.readTelemetry()
	case jsonl.Mentions(line, `"toolCallResult"`):
		t.CheckTorn()
	}
}

// callIn returns what any line says of the call that it ends.
func (t *transcript) callIn(line gjson.Result, id, name string) host.Call {
	var call host.Call
	call.ID, call.Name, call.Time = id, name, host.Time(line.Get("timestamp").Str)
	call.Server, call.Tool = hook.SplitName(name)
	// A fork copies each line, with its time, to another session.
	call.Session = cmp.Or(line.Get("forkedFrom.sessionId").Str, line.Get("sessionId").Str)
	call.GlobalID, call.Occurrence = true, line.Get("timestamp").Str+line.Get("uuid").Str
	call.Folder, call.Cwd = t.folder, line.Get("cwd").Str
	return call
}

func (t *transcript) readTelemetry() {
	event := gjson.Get(t.Line.Text, "systemPayload.uiEvent")
	agent := subagentIn(event.Get("prompt_id").Str)
	if agent == "" || event.Get(`event\.name`).Str != telemetryName {
		return
	}
	whole := t.Whole(t.Line)
	line := gjson.Parse(whole.Text)
	event = line.Get("systemPayload.uiEvent")
	end := ending{
		status: event.Get("status").Str, errorType: event.Get("error_type").Str,
		execution: event.Get("execution_status").Str, decision: event.Get("decision").Str, text: event.Get("error").Str,
	}
	call := t.callIn(line, cmp.Or(event.Get("call_id").Str, line.Get("uuid").Str), event.Get("function_name").Str)
	if end.status == "success" && (call.Server != "" || !t.WantsAll) {
		return // What a server answered is only in the subagent's own file.
	}
	call.Arguments, call.ArgumentsLost = event.Get("function_args").Raw, whole.Clipped
	call.Agent = t.agentName(call.Session, agent)
	t.report(call, end)
}

// subagentIn reads a prompt's id, which is SESSION#AGENT#ROUND in a subagent and has no AGENT elsewhere.
func subagentIn(promptID string) string {
	if parts := strings.Split(promptID, "#"); len(parts) == 3 {
		return parts[1]
	}
	return ""
}

func (t *transcript) agentName(session, id string) string {
	about, _ := store.ReadText(filepath.Join(subagentsOf(t.Path, session), filepath.Base("agent-"+id+".meta.json")))
	return cmp.Or(gjson.GetBytes(about, "agentType").Str, "subagent")
}

func (t *transcript) readResult(line gjson.Result) {
	marks, response := line.Get("toolCallResult"), line.Get("message.parts.#.functionResponse|0")
	if !response.Exists() {
		t.NotUnderstood()
		return
	}
	call := t.callIn(line, cmp.Or(marks.Get("callId").Str, response.Get("id").Str), response.Get("name").Str)
	failure := response.Get("response.error")
	end := ending{
		status: marks.Get("status").Str, errorType: marks.Get("errorType").Str, execution: marks.Get("executionStatus").Str,
		text: cmp.Or(failure.Str, response.Get("response.output").Str),
	}
	inSubagent := line.Get("isSidechain").Bool()
	switch {
	case inSubagent && strings.HasPrefix(failure.Str, `Tool "`+call.Name+`" not found.`):
		end.status, end.errorType = "error", notRegistered
	case inSubagent && (failure.Exists() || call.Server == ""):
		return
	case inSubagent:
		end.status = "success"
	case end.status == "":
		end.status = statusOf(failure)
	}
	if inSubagent {
		call.Agent = cmp.Or(line.Get("agentName").Str, "subagent")
	}
	end.decision = t.findRequest(&call)
	t.report(call, end)
}

// statusOf is for a result that has no marks.
func statusOf(failure gjson.Result) string {
	switch {
	case strings.HasPrefix(failure.Str, "[Operation Cancelled]"):
		return "cancelled"
	case failure.Exists():
		return "error"
	default:
		return "success"
	}
}

// findRequest gives a call its arguments, and returns what its telemetry says was decided about it.
func (t *transcript) findRequest(call *host.Call) (decision string) {
	call.ArgumentsLost = true
	for earlier := range t.Back(call.ID) {
		if event := gjson.Get(earlier.Text, "systemPayload.uiEvent"); event.Get("call_id").Str == call.ID && subagentIn(event.Get("prompt_id").Str) == "" {
			decision = strings.Clone(event.Get("decision").Str)
			continue
		}
		for _, request := range gjson.Get(earlier.Text, "message.parts.#.functionCall").Array() {
			if request.Get("id").Str == call.ID {
				call.Arguments, call.ArgumentsLost = request.Get("args").Raw, earlier.Clipped
				call.Started = host.Time(gjson.Get(earlier.Text, "timestamp").Str)
				return decision
			}
		}
	}
	return decision
}

func (t *transcript) report(call host.Call, end ending) {
	if !end.judge(&call) {
		t.NotUnderstood()
	}
	if !t.WantsAll && call.Finding.How == "" && call.Answer.Text == "" && !call.Answer.Failed {
		return
	}
	// A call that Qwen itself stopped never reached a relay.
	call.UnseenID = call.Server != "" && call.Finding.How == ""
	if call.Name == geminiwords.ShellTool {
		call.Cwd = cmp.Or(geminiwords.Within(call.Cwd, gjson.Get(call.Arguments, "directory").Str), call.Cwd)
	}
	t.Report(call)
}
