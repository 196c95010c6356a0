// Package jsplugin is for the hosts that take a plugin in JavaScript, and run no
// command themselves. The plugin runs `tripwire hook` through four functions:
//
//	cue(() => payload)              // Returns at once.
//	await ask(tool, () => payload)  // Before a call: the drill's refusal, or undefined.
//	await greet(() => payload)      // At a session's start: the drill's notice, or undefined.
//	await answer(() => payload)     // The text to show for /tripwire.
//
// None of them throws or prints, whatever has become of the binary. Ask and greet read
// the drill's switch themselves, and wait for the binary only while that is on.
// A payload has the fields of package stdhook. Only that of cue needs a hook_event_name: PostToolUse,
// Dialog, Stop or SessionEnd. That of answer has the words after /tripwire as its prompt.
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

var (
	//go:embed run.js
	runLines string
	//go:embed drill.js
	drillLines string
	//go:embed verbs.js
	verbLines string
)

// OldRisk is the [install.Wiring.OldRisk] of a plugin.
const OldRisk = "a tripwire that hangs can hold up a call for 5 seconds"

// File returns a plugin, as an ES module: the four functions, and then the host's own lines.
func File(hook install.Call, lines string) install.HookFile {
	return install.HookFile{Call: hook, Text: func(hook install.Call) string {
		words, _ := json.Marshal(hook.Words()) // JSON is JavaScript.
		// A checkout on Windows may have given the embedded files other line ends.
		return strings.ReplaceAll(strings.Replace(runLines, "COMMAND", string(words), 1)+drillLines+verbLines+lines, "\r\n", "\n")
	}}
}

var (
	shape  skim.Shape
	fields = stdhook.Declare(&shape)

	// Records is for a session that is not saved: the payload's "records" has what its transcript would.
	Records = shape.Whole(host.MaxInputBytes, "records")
	// SessionStore is where the host's config has sessions kept.
	SessionStore = shape.Whole(host.MaxNameBytes, "session_store")
	// SessionKey is the host's name for a session, which says what kind it is.
	SessionKey = shape.Whole(host.MaxNameBytes, "session_key")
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
