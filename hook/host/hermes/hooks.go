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
	sessionField = shape.Whole(host.MaxNameBytes, "extra", "session_key")
)

type hooks struct{}

func (hooks) Shape() *skim.Shape { return &shape }

func (hooks) Decode(p host.Payload) (host.Event, bool) {
	call, understood := callOf(p), p.Text(fields.Event) != ""
	switch p.Text(fields.Event) {
	case "pre_tool_call":
		return host.Event{Moment: host.BeforeCall, Call: call}, true
	case "post_approval_response":
		// It names no tool, and is about a shell command.
		call.Name = cmp.Or(call.Name, "terminal")
		call.Finding, understood = choices[p.Text(choiceField)], p.Has(choiceField)
	case "post_tool_call":
		call.Finding, call.Answer = outcomeOf(p, call)
		call.UnseenID, understood = call.Server != "" && call.Finding.How == "", p.Has(statusField)
	}
	event := host.Event{Session: call.Session}
	if call.Finding.How != "" || call.Answer != (refusal.Answer{}) {
		event.Ended = []hook.Call{call}
	}
	return event, understood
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
