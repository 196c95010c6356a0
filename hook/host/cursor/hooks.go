package cursor

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/stdhook"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

// Every payload has the user's email too. It is not declared, so it is never even held.
var (
	shape  skim.Shape
	fields = stdhook.Declare(&shape)

	conversationField = shape.Whole(host.MaxNameBytes, "conversation_id")
	rootsField        = shape.Whole(host.MaxNameBytes, "workspace_roots")
	failureField      = shape.Whole(host.MaxNameBytes, "failure_type")
	interruptField    = shape.Whole(host.MaxNameBytes, "is_interrupt")
	errorField        = shape.Condensed(host.MaxDetailBytes, "error_message")
	outputField       = shape.Condensed(host.MaxDetailBytes, "tool_output")
)

// mcpPrefix opens the name of an MCP tool: MCP:TOOL, or MCP:SERVER:TOOL.
const mcpPrefix = "MCP:"

type hooks struct{}

func (hooks) Shape() *skim.Shape { return &shape }

func (hooks) Decode(p host.Payload) (host.Event, bool) {
	call := callOf(p)
	event := host.Event{Session: call.Session, Command: fields.Command(p, "beforeSubmitPrompt")}
	switch p.Text(fields.Event) {
	case "preToolUse":
		event.Moment, event.Call = host.BeforeCall, call
	case "postToolUse":
		if isMCP(call) {
			call.Answer, call.UnseenID = answerOf(call.Tool, p), true
			event.Ended = []hook.Call{call}
		}
	case "postToolUseFailure":
		event.Ended = failedCalls(p, call)
		return event, p.Has(failureField)
	}
	return event, p.Text(fields.Event) != ""
}

func callOf(p host.Payload) hook.Call {
	call := fields.Call(p)
	call.Session = cmp.Or(p.Text(conversationField), call.Session)
	call.Folder = cmp.Or(p.Get(rootsField).Get("0").Str, call.Cwd)
	if strings.Index(call.Folder, ":") == 2 {
		call.Folder = strings.TrimPrefix(call.Folder, "/") // As in /c:/src.
	}
	if isMCP(call) {
		call.Tool = strings.TrimPrefix(call.Name, mcpPrefix)
		if server, tool, ok := strings.Cut(call.Tool, ":"); ok {
			call.Server, call.Tool = server, tool
		}
	}
	return call
}

func isMCP(call hook.Call) bool { return strings.HasPrefix(call.Name, mcpPrefix) }

// answerOf reads an MCP result, which comes as JSON in a string.
func answerOf(tool string, p host.Payload) refusal.Answer {
	output := p.Text(outputField)
	answer := refusal.Answer{Text: output}
	if result := gjson.Parse(output); result.Get("content").Exists() {
		answer = refusal.ResultAnswer(result)
	}
	if !answer.Failed && answer.Data == "" {
		return host.FlattenedAnswer(tool, answer.Text)
	}
	return answer
}

// failedCalls returns what postToolUseFailure leaves to be judged.
func failedCalls(p host.Payload, call hook.Call) []hook.Call {
	message := p.Text(errorField)
	switch failure := p.Text(failureField); {
	case failure == "permission_denied" && message == refusal.DrillText && call.ID != "":
		return nil // The drill wrote its own row.
	case failure == "permission_denied":
		call.Finding = denialOf(message)
	case p.Get(interruptField).Bool():
		return nil
	case failure == "timeout":
		call.Finding = host.TimedOut
	case isMCP(call):
		call.Answer, call.UnseenID = refusal.Answer{Failed: true, Text: message}, true
	default:
		call.Finding = host.Failed
	}
	return []hook.Call{call}
}

var framedDenials = host.Markers{
	{Opening: "Command execution was blocked by a hook: ", Finding: host.BlockedEarly, Reasoned: true},
	{Opening: "Tool blocked because this hook is configured to fail closed", Finding: host.HookFailed},
}

// denialOf cannot tell whether a hook or a person wrote a bare message.
func denialOf(message string) refusal.Finding {
	message, _, _ = strings.Cut(message, "\n\nTo view or modify configured hooks")
	if found, ok := framedDenials.Match(message); ok {
		return found
	}
	return refusal.Finding{How: events.HookRefused, By: "policy", Phrase: "denied by Cursor", Reason: message, MayBeFeedback: true}
}

// Reply has no form for a notice.
func (hooks) Reply(w io.Writer, reply host.Reply) error {
	var output struct {
		Permission string `json:"permission,omitempty"`
		Continue   *bool  `json:"continue,omitempty"`
		Message    string `json:"user_message"`
	}
	switch output.Message = reply.Text; reply.Kind {
	case host.Deny:
		output.Permission = "deny"
	case host.Answer:
		output.Continue = new(false)
	default:
		return nil
	}
	return json.NewEncoder(w).Encode(output)
}
