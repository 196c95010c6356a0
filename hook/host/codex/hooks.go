package codex

import (
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/stdhook"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

var (
	payload skim.Shape
	fields  = stdhook.Declare(&payload)
)

var moments = map[string]host.Moment{
	"PreToolUse": host.BeforeCall, "SessionStart": host.SessionStart, "Stop": host.TurnEnd, "SessionEnd": host.SessionEnd,
	"PermissionRequest": host.Dialog,
}

type hooks struct{ stdhook.Replies }

func (hooks) Shape() *skim.Shape { return &payload }

func (hooks) Decode(p host.Payload) (host.Event, bool) {
	event, understood := fields.Decode(p, moments)
	if event.Call.Name == shellName {
		event.Call.Tool = shellTool
	}
	// No hook follows a refusal, so the parent's last may be unread when its subagent goes around it.
	if p.Has(fields.AgentID) && event.Moment != host.BeforeCall && len(event.Paths) == 1 {
		if parent, found := rolloutOf(event.Session, event.Paths[0]); found {
			event.Paths = append(event.Paths, parent)
		}
	}
	event.Command = fields.Command(p, "UserPromptSubmit")
	return event, understood
}
