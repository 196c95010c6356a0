package openclaw

import (
	"context"
	"path/filepath"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsplugin"
)

// storingTime allows for OpenClaw to store a result, which it does after it has told its plugins.
// If that takes longer, the cue at the end of the next model call finds the result.
const storingTime = time.Second

type hooks struct{ jsplugin.Hooks }

// Decode is given the agent's database as the transcript.
func (h hooks) Decode(p host.Payload) (host.Event, bool) {
	event, understood := h.Hooks.Decode(p)
	event.Call.GlobalID = true
	event.Call.Server, event.Call.Tool = splitName(event.Call.Name)
	if len(event.Paths) > 0 && event.Session != "" {
		agent := filepath.Dir(filepath.Dir(event.Paths[0]))
		event.Paths = append(event.Paths, filepath.Join(agent, "sessions", events.Name(filepath.Base(event.Session))+".jsonl"))
	}
	if event.Moment == host.MidTurn && event.Command == nil {
		event.Unhurried = true
		if !event.Time.IsZero() { // Only the cue after a call has a time.
			event.Await = func(ctx context.Context) { host.Poll(ctx, storingTime, func() bool { return false }) }
		}
	}
	return event, understood
}
