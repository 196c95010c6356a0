package codex

import (
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/stdhook"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

var (
	shape  skim.Shape
	fields = stdhook.Declare(&shape)
)

var moments = map[string]host.Moment{
	"PreToolUse": host.BeforeCall, "SessionStart": host.SessionStart, "Stop": host.TurnEnd, "SessionEnd": host.SessionEnd,
}

type hooks struct{ stdhook.Replies }

func (hooks) Shape() *skim.Shape { return &shape }

func (hooks) Decode(p host.Payload) (host.Event, bool) {
	event, understood := fields.Decode(p, moments)
	if event.Call.Name == shellName {
		event.Call.Tool = shellTool
	}
	event.Command = fields.Command(p, "UserPromptSubmit")
	return event, understood
}
