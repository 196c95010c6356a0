// Package picore reads the session format of pi's agent library, which pi and
// OpenClaw both write: a header, and then entries that hold messages. A call is a
// block in an assistant's message, and its result is a later message.
package picore

import (
	"cmp"
	"iter"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// Session is one conversation in the middle of a pass, wherever it is stored.
type Session struct {
	ID, Folder, Agent string
	// Earlier yields the entries before the one in hand, newest first. It may leave out those that lack the text.
	Earlier func(text string) iter.Seq[Entry]
	Report  func(host.Call)
}

// Entry is a stored message.
type Entry struct {
	Message gjson.Result
	Stored  time.Time // When it was written, if that is known.
}

// ParseEntry reads an entry's JSON.
func ParseEntry(entry string) Entry {
	return Entry{gjson.Get(entry, "message"), host.Time(gjson.Get(entry, "timestamp").Str)}
}

// Role returns whose message it is.
func (e Entry) Role() string { return e.Message.Get("role").Str }

// Failed reports whether a result is flagged as an error.
func (e Entry) Failed() bool { return e.Message.Get("isError").Bool() }

// Text returns what the message says.
func (e Entry) Text() string { return refusal.ContentText(e.Message.Get("content")) }

// Call returns a call of the session that ended in a result, with no name or id yet.
// A fork or a rewrite copies a message with its own time, so that tells calls apart.
func (s *Session) Call(result Entry) host.Call {
	var call host.Call
	call.Session, call.Folder, call.Agent = s.ID, s.Folder, s.Agent
	call.Time = cmp.Or(Time(result.Message.Get("timestamp")), result.Stored)
	call.GlobalID, call.Occurrence = true, call.Time.UTC().Format(time.RFC3339Nano)
	return call
}

// Requested returns the call that a result answers, and the assistant's message that made it, if that is found.
func (s *Session) Requested(result Entry) (call host.Call, request gjson.Result) {
	id := result.Message.Get("toolCallId")
	call = s.Call(result)
	call.ID, call.Name, call.ArgumentsLost = id.Str, result.Message.Get("toolName").Str, true
	for earlier := range s.Earlier(id.Raw) {
		message := earlier.Message
		for _, block := range message.Get("content").Array() {
			if block.Get("type").Str == "toolCall" && block.Get("id").Str == id.Str {
				call.Arguments, call.ArgumentsLost = block.Get("arguments").Raw, false
				call.Started = cmp.Or(earlier.Stored, Time(message.Get("timestamp")))
				return call, message
			}
		}
	}
	return call, gjson.Result{}
}

// Time reads Unix milliseconds, and returns the zero time for anything else.
func Time(millis gjson.Result) time.Time {
	if millis.Int() <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis.Int())
}

// InTranscript returns the session of a JSONL file.
func InTranscript(t *jsonl.Transcript) *Session {
	s := &Session{ID: t.Stem(), Report: t.Report}
	for header := range t.Head() {
		if gjson.Get(header, "type").Str == "session" {
			s.ID, s.Folder = cmp.Or(strings.Clone(gjson.Get(header, "id").Str), s.ID), strings.Clone(gjson.Get(header, "cwd").Str)
		}
		break
	}
	s.Earlier = func(text string) iter.Seq[Entry] {
		return func(yield func(Entry) bool) {
			for line := range t.Back(text) {
				if !yield(ParseEntry(line.Text)) {
					return
				}
			}
		}
	}
	t.InSession(s.ID)
	return s
}

// LoopVerdict reads what the agent loop itself says of a call that it never gave to a tool or a hook.
func LoopVerdict(tool, text string) (refusal.Finding, bool) {
	if text == "Tool "+tool+" not found" {
		return host.NotOffered, true
	}
	for _, opening := range []string{
		`Validation failed for tool "`, `Tool call "`, "Operation aborted", "Skipped due to queued user message", "No result provided",
	} {
		if strings.HasPrefix(text, opening) {
			return host.Failed, true
		}
	}
	return refusal.Finding{}, false
}
