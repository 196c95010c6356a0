package openclaw

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/host/picore"
)

const (
	nestedType = "openclaw.nested-tool.v1"
	// dispatcher is the tool through which the model calls most others.
	dispatcher = "tool_call"
)

// session reads the entries of one conversation, from a database or from a file.
type session struct {
	picore.Session
	// approvals is nil in a file: those releases store none.
	approvals *approvals
}

// files is the JSONL of releases that had no database.
type files struct{ jsonl.Decoder }

// Holds leaves out what lies beside a session: a runtime's notes, and a trace that repeats it.
func (f files) Holds(path string) bool {
	return f.Decoder.Holds(path) && filepath.Ext(path) != ".json" && !strings.Contains(filepath.Base(path), ".trajectory.")
}

func newFileDecoder(t *jsonl.Transcript) func(string) {
	s := session{Session: *picore.InTranscript(t)}
	return func(line string) {
		if mayEndCall(line, t.WantsAll) && !s.readEntry(t.Whole(t.Line).Text) {
			t.NotUnderstood()
		}
	}
}

// mayEndCall reports whether an entry is worth decoding. Older releases flag few failures.
func mayEndCall(entry string, wantsAll bool) bool {
	if !jsonl.Mentions(entry, `"toolCallId"`) {
		return jsonl.Mentions(entry, execDenied)
	}
	if wantsAll || !jsonl.Mentions(entry, `"isError":false`) || jsonl.Mentions(entry, `"mcpServer"`) || jsonl.Mentions(entry, `"isError":true`) {
		return true
	}
	return strings.Contains(entry, `"status":"`) && !jsonl.Mentions(entry, `"exitCode":0`)
}

// readEntry reports whether it understood the entry.
func (s session) readEntry(entry string) (understood bool) {
	result := picore.ParseEntry(entry)
	role := result.Role()
	if role == "user" {
		s.readFollowUp(result)
		return true
	}
	if role != "toolResult" && !isNested(result.Message) {
		// A nested call under a name that is new, or a torn line.
		return !result.Message.Get("details.parentToolCallId").Exists() && gjson.Valid(entry)
	}
	call, outcome := s.callOf(result)
	if call.ID == "" || !outcome.Get("content").Exists() && !outcome.Get("details").Exists() {
		return false
	}
	mayNest := role == "toolResult" && (isScript(&call) || result.Message.Get("toolName").Str == dispatcher)
	if mayNest && s.hasNested(call.ID) {
		return true // It only repeats what they said.
	}
	if id := pendingApproval(outcome); id != "" {
		if s.approvals != nil && s.approvals.settle(&call, id) {
			s.Report(call)
		}
		return true
	}
	judge(&call, outcome, result.Failed() || result.Message.Get("details.isError").Bool())
	if call.Succeeded && s.approvals != nil {
		call.Approved = s.approvals.wasAllowed(call)
	}
	s.Report(call)
	return true
}

// isScript reports whether a call runs code that does nothing but by nested calls, and chooses the words of its errors.
func isScript(call *host.Call) bool {
	return call.Name == "tool_search_code" || call.Name == "exec" && gjson.Get(call.Arguments, "code").Exists()
}

func isNested(message gjson.Result) bool { return message.Get("customType").Str == nestedType }

// callOf returns the call that a message ends, and the object that has its content and details.
func (s session) callOf(result picore.Entry) (call host.Call, outcome gjson.Result) {
	if inner := result.Message.Get("details"); isNested(result.Message) {
		call, outcome = s.Call(result), inner.Get("result")
		call.ID, call.Name, call.Arguments = inner.Get("toolCallId").Str, inner.Get("toolName").Str, inner.Get("input").Raw
		call.Started, call.ArgumentsLost = picore.Time(inner.Get("startedAt")), call.Arguments == ""
	} else {
		call, _ = s.Requested(result)
		call.Arguments, outcome = strings.Clone(call.Arguments), result.Message // They must outlast the next search.
	}
	if target := gjson.Get(call.Arguments, "id").Str; call.Name == dispatcher && target != "" {
		// A tool's full id is SOURCE:OWNER:NAME.
		call.Name, call.Arguments = target[strings.LastIndexByte(target, ':')+1:], gjson.Get(call.Arguments, "args").Raw
		if inner := outcome.Get("details.result"); inner.IsObject() { // Older releases store no nested call.
			outcome = inner
		}
	}
	call.Server, call.Tool = splitName(call.Name)
	if server := outcome.Get("details.mcpServer").Str; server != "" {
		call.Server, call.Tool = server, cmp.Or(outcome.Get("details.mcpTool").Str, call.Tool)
	}
	return call, outcome
}

// splitName takes SERVER__TOOL apart. A built-in tool has no server.
func splitName(name string) (server, tool string) {
	if server, tool, ok := strings.Cut(name, "__"); ok {
		return server, tool
	}
	return "", name
}

// hasNested reports whether a call made others, which are stored between it and its result.
func (s session) hasNested(id string) bool {
	for earlier := range s.Earlier(id) {
		if earlier.Role() == "assistant" {
			break
		}
		if isNested(earlier.Message) && earlier.Message.Get("details.parentToolCallId").Str == id {
			return true
		}
	}
	return false
}

// pendingApproval returns the id of the approval that a command waits for, if its call has returned meanwhile.
func pendingApproval(outcome gjson.Result) string {
	if outcome.Get("details.status").Str != "approval-pending" {
		return ""
	}
	return outcome.Get("details.approvalId").Str
}

var followUp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(regexp.QuoteMeta(execDenied) + `(?:gateway|node=\S+) id=([0-9a-f-]{36}), ([^)]*)\)`)
})

// readFollowUp reads the prompt by which OpenClaw tells the model that such an approval
// was not given. Anyone can send words, so they count only if they name one that was pending.
func (s session) readFollowUp(prompt picore.Entry) {
	told := followUp().FindStringSubmatch(prompt.Text())
	if told == nil {
		return
	}
	id, cause := told[1], told[2]
	if s.approvals != nil && s.approvals.find(id).Text("status") != "" {
		return // The table knows better.
	}
	for earlier := range s.Earlier(id) {
		if pendingApproval(earlier.Message) != id && pendingApproval(earlier.Message.Get("details.result")) != id {
			continue
		}
		// The search for the request takes over the memory that holds the message.
		earlier.Message = gjson.Parse(strings.Clone(earlier.Message.Raw))
		call, _ := s.callOf(earlier)
		call.Time, call.Finding = s.Call(prompt).Time, execDenial(cause)
		s.Report(call)
		return
	}
}
