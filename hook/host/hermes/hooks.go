package hermes

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/stdhook"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

var (
	shape  skim.Shape
	fields = stdhook.Declare(&shape)

	callIDField  = shape.Whole(host.MaxNameBytes, "extra", "tool_call_id")
	statusField  = shape.Whole(host.MaxNameBytes, "extra", "status")
	kindField    = shape.Whole(host.MaxNameBytes, "extra", "error_type")
	errorField   = shape.Condensed(host.MaxDetailBytes, "extra", "error_message")
	resultField  = shape.Condensed(host.MaxDetailBytes, "extra", "result")
	choiceField  = shape.Whole(host.MaxNameBytes, "extra", "choice")
	patternField = shape.Condensed(host.MaxNameBytes, "extra", "pattern_key")
	commandField = shape.Condensed(host.MaxDetailBytes, "extra", "command")
	sessionField = shape.Whole(host.MaxNameBytes, "extra", "session_key")
)

type hooks struct{}

func (hooks) Shape() *skim.Shape { return &shape }

func (hooks) Decode(p host.Payload) (host.Event, bool) {
	call := callOf(p)
	switch p.Text(fields.Event) {
	case "pre_tool_call":
		return host.Event{Moment: host.BeforeCall, Call: call}, true
	case "post_approval_response":
		return host.Event{Session: call.Session, Ended: noteAnswer(p, call)}, p.Has(choiceField)
	case "post_tool_call":
		return host.Event{Session: call.Session, Ended: endedCalls(p, call)}, p.Has(statusField)
	default:
		return host.Event{Session: call.Session}, p.Text(fields.Event) != ""
	}
}

// endedCalls returns what post_tool_call leaves to be judged.
func endedCalls(p host.Payload, call hook.Call) []hook.Call {
	call.Finding, call.Answer = outcomeOf(p, call.Server)
	calls := settle(p, &call)
	call.UnseenID = call.Server != "" && call.Finding.How == ""
	drilled := call.Finding.Reason == refusal.DrillText && call.ID != "" // The drill wrote its own row.
	if !drilled && (call.Finding.How != "" || call.Answer != refusal.Answer{}) {
		calls = append(calls, call)
	}
	return calls
}

func callOf(p host.Payload) hook.Call {
	call := fields.Call(p)
	call.ID, call.Session = p.Text(callIDField), cmp.Or(call.Session, p.Text(sessionField), hook.NewSession())
	if rest, ok := strings.CutPrefix(call.Name, "mcp_"); ok && call.Server == "" {
		call.Server, call.Tool, _ = strings.Cut(rest, "_")
	}
	return call
}

// Reply can only deny: Hermes has no way to show a hook's words.
func (hooks) Reply(w io.Writer, reply host.Reply) error {
	if reply.Kind != host.Deny {
		return nil
	}
	return json.NewEncoder(w).Encode(struct {
		Action  string `json:"action"`
		Message string `json:"message"`
	}{"block", reply.Text})
}
