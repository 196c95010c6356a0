package copilot

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// The types of the lines that are about a call.
const (
	callStarted    = "tool.execution_start"
	callEnded      = "tool.execution_complete"
	dialogOpened   = "permission.requested"
	dialogAnswered = "permission.completed"
)

// transcript is one pass over a session's events, among which are those of its subagents.
type transcript struct {
	*jsonl.Transcript
	session, folder string
	agents          map[string]string // Their names, by id.
}

func newDecoder(in *jsonl.Transcript) func(string) {
	t := &transcript{Transcript: in, session: in.Stem(), agents: map[string]string{}}
	if strings.HasPrefix(filepath.Base(in.Path), transcriptName) {
		t.session = filepath.Base(filepath.Dir(in.Path))
	}
	for line := range in.Head() {
		if typeOf(line) == "session.start" {
			t.session = cmp.Or(strings.Clone(gjson.Get(line, "data.sessionId").Str), t.session)
			t.folder = strings.Clone(gjson.Get(line, "data.context.cwd").Str)
			break
		}
	}
	in.InSession(t.session)
	return t.readLine
}

func typeOf(line string) string { return gjson.Get(line, "type").Str }

func (t *transcript) readLine(line string) {
	switch kind := typeOf(line); {
	case kind == callEnded:
		t.readResult(line)
	case kind == dialogAnswered:
		t.readAnswer(line)
	case jsonl.Mentions(line, `{"type":"`+callEnded):
		t.CheckTorn()
	}
}

// readAnswer is all that tells of a dialog that was closed with Esc. After any other
// "No" a result follows too, and the log keeps one row for the two.
func (t *transcript) readAnswer(line string) {
	if kind := gjson.Get(line, "data.result.kind").Str; kind == "cancelled" || kind == "denied-interactively-by-user" {
		call := t.callOf(line)
		call.Finding = host.Declined
		t.Report(call)
	}
}

func (t *transcript) readResult(line string) {
	data := gjson.Get(line, "data")
	success := data.Get("success")
	if !success.IsBool() {
		t.NotUnderstood()
		return
	}
	// Outside a sandbox, a command's output is never judged.
	if success.Bool() && !t.WantsFailures && data.Get("shellExecution").Exists() && !isSandboxed(data) {
		return
	}
	call := t.callOf(line)
	if success.Bool() {
		judgeSuccess(&call, data)
	} else {
		judgeFailure(&call, data)
	}
	if t.WantsAll || call.Finding.How != "" || call.Answer.Failed || call.Answer.Text != "" {
		call.UnseenID = call.Server != "" && call.Finding.How == ""
		t.Report(call)
	}
}

// callOf returns the call that a line ends. Only its start has the tool and the arguments.
func (t *transcript) callOf(line string) host.Call {
	var call host.Call
	id := gjson.Get(line, "data.toolCallId")
	call.ID, call.Time, call.Occurrence = id.Str, host.Time(gjson.Get(line, "timestamp").Str), gjson.Get(line, "timestamp").Str
	// A fork copies every line to another session.
	call.Session, call.Folder, call.GlobalID = t.session, t.folder, true
	agent := gjson.Get(line, "agentId").Str
	call.Agent, call.ArgumentsLost = t.agentName(agent), true
	if call.Agent == "" && gjson.Get(line, "data.parentToolCallId").Exists() {
		call.Agent = unnamedAgent
	}
	for earlier := range t.Back(id.Raw) {
		kind := typeOf(earlier.Text)
		if kind != callStarted && kind != dialogAnswered {
			continue
		}
		data := gjson.Get(earlier.Text, "data")
		if data.Get("toolCallId").Str != call.ID {
			continue
		}
		if kind == dialogAnswered {
			call.Approved = call.Approved || wasApproved(data)
			continue
		}
		if gjson.Get(earlier.Text, "agentId").Str != agent {
			continue // Each agent may number its calls from 0.
		}
		call.Occurrence = gjson.Get(earlier.Text, "timestamp").Str
		call.Started, call.Occurrence = host.Time(call.Occurrence), call.Occurrence+agent
		call.Name, call.Server = data.Get("toolName").Str, data.Get("mcpServerName").Str
		call.Tool = cmp.Or(data.Get("mcpToolName").Str, call.Name)
		call.Arguments, call.ArgumentsLost = data.Get("arguments").Raw, earlier.Clipped
		break
	}
	return call
}

// wasApproved reports whether a person said yes. Older releases do not say who did.
func wasApproved(answer gjson.Result) bool {
	source := answer.Get("decisionSource").Str
	return strings.HasPrefix(answer.Get("result.kind").Str, "approved") && (source == "" || source == "human_response")
}

const unnamedAgent = "subagent"

func (t *transcript) agentName(id string) string {
	if name, known := t.agents[id]; known || id == "" {
		return name
	}
	name := unnamedAgent
	for earlier := range t.Back(`"subagent.started"`) {
		if typeOf(earlier.Text) == "subagent.started" && gjson.Get(earlier.Text, "agentId").Str == id {
			name = cmp.Or(strings.Clone(gjson.Get(earlier.Text, "data.agentName").Str), name)
			break
		}
	}
	t.agents[strings.Clone(id)] = name
	return name
}
