package claude

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/settings/store"
)

var stream = host.Stream{
	Flags:      "--output-format stream-json --verbose",
	IsAskedFor: func(args []string) bool { return host.HasOption(args, "--output-format", "stream-json", "json") },
	Opens:      opens,
	NewDecoder: func(s *host.Streaming) host.StreamDecoder {
		return &streamDecoder{Streaming: s, folders: map[string]string{}, awaited: map[string]bool{}, told: map[string]bool{}}
	},
}

// opens takes a result too, since plain json has no other event.
func opens(kind, event string) string {
	if kind == "system" && gjson.Get(event, "subtype").Str == "init" || kind == "result" && gjson.Get(event, "permission_denials").IsArray() {
		return gjson.Get(event, "session_id").Str
	}
	return ""
}

// sessionOf reads the note that newer releases keep for each of their processes.
func sessionOf(dir string, pid int) string {
	note, _ := store.ReadText(filepath.Join(dir, "sessions", strconv.Itoa(pid)+".json"))
	return gjson.GetBytes(note, "sessionId").Str
}

// Bounds on the ids that are remembered. Past maxTold, the log still keeps one row for a random id.
const maxTold, maxAwaited = 10_000, 1000

// streamDecoder turns events into the rows that a transcript would have.
type streamDecoder struct {
	*host.Streaming
	folders map[string]string // By session.
	version string
	// awaited has the calls whose result matters even if it is a success.
	awaited map[string]bool
	// told has the refused calls, which a session's last event lists again.
	told map[string]bool
}

func (d *streamDecoder) ReadEvent(kind, event string) {
	switch kind {
	case "assistant":
		d.readRequests(event)
	case "user":
		if len(d.awaited) > 0 || mayHaveFailed(event) {
			d.readResults(event)
		}
	case "system":
		d.readSystem(event)
	case "result":
		d.readDenials(event)
	}
}

func (d *streamDecoder) readRequests(event string) {
	d.Keep(event)
	matters := jsonl.Mentions(event, `"mcp__`) || d.HasBarriers() && d.MayGoAround(inputIn(event))
	if !matters {
		return
	}
	if len(d.awaited) > maxAwaited {
		clear(d.awaited) // Their results never came.
	}
	for _, id := range gjson.Get(event, "message.content.#.id").Array() {
		d.awaited[strings.Clone(id.Str)] = true
	}
}

// inputIn returns the part of an event in which its calls' arguments lie.
func inputIn(event string) string {
	_, input, _ := strings.Cut(event, `input":`)
	return input[:strings.LastIndexByte(input, ']')+1]
}

// mayHaveFailed reads no further than the last block's flag, since a copy of the whole result follows.
func mayHaveFailed(event string) bool {
	_, flag, flagged := strings.Cut(event, `_error"`)
	return flagged && !strings.HasPrefix(flag, ":false}]") && signsOf(event).failure
}

func (d *streamDecoder) readSystem(event string) {
	switch gjson.Get(event, "subtype").Str {
	case "init":
		fields := gjson.Parse(strings.Clone(event))
		d.folders[strings.Clone(fields.Get("session_id").Str)] = strings.Clone(fields.Get("cwd").Str)
		d.version = fields.Get("claude_code_version").Str
	case "permission_denied":
		d.Keep(event) // Only it tells plan mode from nobody to ask.
	}
}

func (d *streamDecoder) newCall(session, id string) (call host.Call) {
	call.Session, call.ID, call.GlobalID, call.Folder = session, id, true, d.folders[session]
	return call
}

func (d *streamDecoder) readResults(event string) {
	row := row{version: d.version}
	var metas gjson.Result
	for key, value := range gjson.Parse(event).ForEach {
		switch key.Str {
		case "message":
			row.content = value.Get("content")
		case "session_id":
			row.session = value.Str
		case "timestamp":
			row.timestamp = value.Str
		case "agent_id":
			row.agent = value.Str
		case "subagent_type":
			row.agentType = value.Str
		case "tool_use_result":
			row.outcome, row.mcpMeta = value, value
		case "tool_result_meta":
			metas = value
		}
	}
	if row.session == "" {
		d.NotUnderstood() // It was torn, or cut before its end.
	}
	if !d.HasOpened(row.session) {
		return
	}
	for _, block := range row.content.Array() {
		if block.Get("type").Str == "tool_result" {
			d.readResult(row, block, metas)
		}
	}
}

func (d *streamDecoder) readResult(row row, block, metas gjson.Result) {
	call := d.newCall(row.session, block.Get("tool_use_id").Str)
	call.Time, call.Agent = host.Time(row.timestamp), cmp.Or(row.agentType, row.agent)
	inPlanMode := d.findRequest(&call)
	delete(d.awaited, call.ID)
	for _, meta := range metas.Array() {
		if meta.Get("id").Str == call.ID {
			row.denialKind, row.ended = meta.Get("non_execution_kind").Str, meta.Get("call_ended").Str
			row.decision = decisionOf(meta, inPlanMode)
		}
	}
	r := resultOf(&row, block, &call)
	if !r.judge() {
		return
	}
	if call.Finding.How == "" && r.succeeded() {
		call.Succeeded, call.Approved = true, row.allowedByPerson()
	}
	if call.Name == "" && r.failed {
		d.NotUnderstood() // Its request is gone, and with it the aim.
	}
	if d.Report(call) && len(d.told) < maxTold {
		d.told[strings.Clone(call.ID)] = true
	}
}

// findRequest fills in what the model asked for, and reports whether the mode refused it.
func (d *streamDecoder) findRequest(call *host.Call) (byMode bool) {
	call.ArgumentsLost = true
	for event, clipped := range d.Kept(call.ID) {
		for _, block := range gjson.Get(event, "message.content").Array() {
			if block.Get("id").Str == call.ID {
				call.Name, call.Arguments, call.ArgumentsLost = block.Get("name").Str, block.Get("input").Raw, clipped
				call.Server, call.Tool = host.SplitName(call.Name)
				call.Started = host.Time(gjson.Get(event, "timestamp").Str)
				return byMode
			}
		}
		byMode = byMode || gjson.Get(event, "decision_reason_type").Str == "mode"
	}
	return byMode
}

// reasonCodes has the transcript's code for each of the stream's values of refused_by.
var reasonCodes = map[string]string{"rule": "rule:", "hook": "hook:", "dont_ask": "mode:dontAsk", "auto_mode": "classifier:auto-mode"}

// decisionOf returns a permission decision as a transcript has it.
func decisionOf(meta gjson.Result, byMode bool) gjson.Result {
	decision := meta.Get("permission_decision")
	if !decision.Exists() {
		return decision
	}
	code := reasonCodes[meta.Get("refused_by").Str]
	if code == "" && byMode {
		code = "mode:plan"
	}
	return gjson.Parse(fmt.Sprintf(`{"decision":%q,"source":%q,"reasonType":%q,"reasonCode":%q}`,
		decision.Get("decision").Str, decision.Get("source").Str, decision.Get("reason_type").Str, code))
}

// readDenials reports the calls that only a result lists, as those of a nested subagent. It gives no reasons.
func (d *streamDecoder) readDenials(event string) {
	session := gjson.Get(event, "session_id").Str
	if !d.HasOpened(session) {
		return
	}
	for _, denial := range gjson.Get(event, "permission_denials").Array() {
		call := d.newCall(session, denial.Get("tool_use_id").Str)
		call.Name, call.Arguments, call.ArgumentsLost = denial.Get("tool_name").Str, denial.Get("tool_input").Raw, d.Clipped
		call.Server, call.Tool = host.SplitName(call.Name)
		call.Finding, call.Started = notPermitted, d.Began
		if !d.told[call.ID] && call.Name != "AskUserQuestion" {
			d.Report(call)
		}
	}
}
