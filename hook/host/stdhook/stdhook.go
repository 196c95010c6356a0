// Package stdhook is the form of hook that Claude Code began, and that most hosts
// have taken up: the common fields of a payload, and the common replies.
package stdhook

import (
	"encoding/json"
	"io"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

// Fields are the common parts of a payload.
type Fields struct {
	Event, Session, Cwd, Timestamp skim.Field
	Transcript, AgentTranscript    skim.Field
	AgentID, AgentType             skim.Field
	Tool, CallID, Input            skim.Field
	Prompt, Notification           skim.Field
}

// Declare adds the common fields to a host's shape.
func Declare(shape *skim.Shape) Fields {
	name := func(key string) skim.Field { return shape.Whole(host.MaxNameBytes, key) }
	return Fields{
		Event: name("hook_event_name"), Session: name("session_id"), Cwd: name("cwd"), Timestamp: name("timestamp"),
		Transcript: name("transcript_path"), AgentTranscript: name("agent_transcript_path"),
		AgentID: name("agent_id"), AgentType: name("agent_type"),
		Tool: shape.Condensed(host.MaxNameBytes, "tool_name"), CallID: name("tool_use_id"), Input: shape.Whole(host.MaxInputBytes, "tool_input"),
		Prompt: shape.Condensed(host.MaxNameBytes, "prompt"), Notification: name("notification_type"),
	}
}

// Decode returns what the common fields say, given the host's names for the
// moments. It reports false for a payload that names no event.
func (f Fields) Decode(p host.Payload, moments map[string]host.Moment) (host.Event, bool) {
	event := host.Event{Moment: moments[p.Text(f.Event)], Session: p.Text(f.Session), Cwd: p.Text(f.Cwd), Time: host.Time(p.Text(f.Timestamp))}
	if event.Moment == host.BeforeCall {
		event.Call = f.Call(p)
	}
	for _, field := range []skim.Field{f.Transcript, f.AgentTranscript} {
		if path := p.Text(field); path != "" && (len(event.Paths) == 0 || event.Paths[0] != path) {
			event.Paths = append(event.Paths, path)
		}
	}
	return event, p.Text(f.Event) != ""
}

// Call returns the call that a payload describes.
func (f Fields) Call(p host.Payload) hook.Call {
	call := hook.Call{
		Name: p.Text(f.Tool), Session: p.Text(f.Session), Agent: p.Text(f.AgentType), ID: p.Text(f.CallID),
		Folder: p.Text(f.Cwd), Cwd: p.Text(f.Cwd),
	}
	call.Server, call.Tool = host.SplitName(call.Name)
	call.Arguments, call.ArgumentsLost = string(p.Raw(f.Input)), p.Clipped(f.Input)
	return call
}

// Command returns the verb of a prompt that is the command and nothing else, or nil.
// A subagent's prompt was written by a model, which must not move the owner's mark.
func (f Fields) Command(p host.Payload, event string) *host.Verb {
	if p.Text(f.Event) != event || p.Has(f.AgentID) {
		return nil
	}
	return host.PromptedVerb(p.Text(f.Prompt))
}

// Output is what a hook prints. Each host reads its own few fields.
type Output struct {
	Decision string     `json:"decision,omitempty"`
	Reason   string     `json:"reason,omitempty"`
	Notice   string     `json:"systemMessage,omitempty"`
	Specific Permission `json:"hookSpecificOutput,omitzero"`
}

// Permission is the verdict on a call.
type Permission struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision"`
	Reason   string `json:"permissionDecisionReason"`
}

// Write prints the output as one line.
func (o Output) Write(w io.Writer) error { return json.NewEncoder(w).Encode(o) }

// Replies is the Reply method of a host that takes the common replies.
type Replies struct{}

// Reply implements [host.Hooks].
func (Replies) Reply(w io.Writer, reply host.Reply) error {
	switch reply.Kind {
	case host.Deny:
		return Output{Specific: Permission{Event: "PreToolUse", Decision: "deny", Reason: reply.Text}}.Write(w)
	case host.Notice:
		return Output{Notice: reply.Text}.Write(w)
	default:
		return Output{Decision: "block", Reason: reply.Text}.Write(w)
	}
}
