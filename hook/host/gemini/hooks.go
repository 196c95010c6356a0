package gemini

import (
	"io"
	"path/filepath"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/stdhook"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

var (
	shape  skim.Shape
	fields = stdhook.Declare(&shape)

	serverToolField = shape.Condensed(host.MaxNameBytes, "mcp_context", "tool_name")
)

var moments = map[string]host.Moment{
	"BeforeTool": host.BeforeCall, "SessionStart": host.SessionStart, "AfterAgent": host.TurnEnd, "SessionEnd": host.SessionEnd,
}

type hooks struct{}

func (hooks) Shape() *skim.Shape { return &shape }

func (hooks) Decode(p host.Payload) (host.Event, bool) {
	event, understood := fields.Decode(p, moments)
	// Hooks are shown no call id, so the drill's row comes from the transcript.
	event.Call.ID, event.Call.Tool = "", p.Text(serverToolField)
	if transcript := p.Text(fields.Transcript); transcript != "" {
		event.Subagents = filepath.Join(filepath.Dir(transcript), events.Name(filepath.Base(event.Session)))
	}
	if p.Text(fields.Notification) == "ToolPermission" {
		event.Moment = host.Dialog
	}
	event.Command = fields.Command(p, "BeforeAgent")
	return event, understood
}

func (hooks) Reply(w io.Writer, reply host.Reply) error {
	if reply.Kind == host.Deny {
		return stdhook.Output{Decision: "deny", Reason: reply.Text}.Write(w)
	}
	return stdhook.Replies{}.Reply(w, reply)
}
