package pi

import (
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsplugin"
	"github.com/agent-tripwire/tripwire/hook/host/picore"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

type hooks struct{ jsplugin.Hooks }

// Decode also reads the messages that come with a cue from a session that is not saved.
func (h hooks) Decode(p host.Payload) (host.Event, bool) {
	event, understood := h.Hooks.Decode(p)
	event.Call.GlobalID = true
	unsaved := session{Session: picore.Session{
		ID: event.Session, Folder: event.Cwd,
		Report: func(call host.Call) {
			if call.Said != refusal.DrillText { // The drill wrote its own row.
				event.Ended = append(event.Ended, call.Call)
			}
		},
	}}
	understood = unsaved.readMessages(p.Get(jsplugin.Records).Array()) && understood
	return event, understood
}
