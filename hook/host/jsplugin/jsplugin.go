// Package jsplugin is for the hosts that take a plugin in JavaScript, and run no
// command themselves. The plugin only runs `tripwire hook`, through three functions:
//
//	cue(() => payload)           // Returns at once.
//	await ask(() => payload)     // The drill's refusal or its notice, or undefined.
//	await answer(() => payload)  // The text to show for /tripwire.
//
// None of them throws, prints or waits for long, whatever has become of the binary.
// A payload has the fields of package stdhook. Its hook_event_name is PreToolUse or
// SessionStart for ask, and PostToolUse, Dialog, Stop or SessionEnd for cue. That of answer
// needs no name, and has the words after /tripwire as its prompt.
package jsplugin

import (
	_ "embed"
	"encoding/json"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/stdhook"
	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

//go:embed prelude.js
var prelude string

// File returns a plugin, as an ES module: the three functions, and then the host's own lines.
func File(hook install.Call, lines string) install.HookFile {
	return install.HookFile{Call: hook, Text: func(hook install.Call) string {
		words, _ := json.Marshal(hook.Words()) // JSON is JavaScript.
		// A checkout on Windows may have given the embedded files other line ends.
		return strings.ReplaceAll(strings.Replace(prelude, "COMMAND", string(words), 1)+lines, "\r\n", "\n")
	}}
}

var (
	shape  skim.Shape
	fields = stdhook.Declare(&shape)

	// Records is for a session that is not saved: the payload's "records" has what its transcript would.
	Records = shape.Whole(host.MaxInputBytes, "records")
)

var moments = map[string]host.Moment{
	"PreToolUse": host.BeforeCall, "SessionStart": host.SessionStart, "Dialog": host.Dialog, "Stop": host.TurnEnd, "SessionEnd": host.SessionEnd,
}

// Hooks is the other end of a plugin. An adapter embeds it to add to what Decode returns.
type Hooks struct{ stdhook.Replies }

// Shape implements [host.Hooks].
func (Hooks) Shape() *skim.Shape { return &shape }

// Decode implements [host.Hooks].
func (Hooks) Decode(p host.Payload) (host.Event, bool) {
	event, understood := fields.Decode(p, moments)
	event.Unhurried = event.Moment == host.TurnEnd || event.Moment == host.SessionEnd
	if p.Text(fields.Event) == "Command" && !p.Has(fields.AgentID) {
		event.Command = host.VerbOf(p.Text(fields.Prompt))
	}
	return event, understood
}
