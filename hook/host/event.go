package host

import (
	"context"
	"io"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

// Hooks is how a host talks to `tripwire hook`.
type Hooks interface {
	// Shape returns the fields of a payload that Decode looks at.
	Shape() *skim.Shape
	// Decode says what a payload means. Before a call it must touch no file.
	// It reports false for one that it does not understand.
	Decode(Payload) (Event, bool)
	// Reply writes a reply in the host's form, or nothing if it has no such form.
	Reply(io.Writer, Reply) error
}

// Moment is the point in a session at which a hook runs.
type Moment int

// The moments that are told apart.
const (
	MidTurn      Moment = iota // Or any that is not named here.
	BeforeCall                 // The drill can refuse the call.
	SessionStart               // The drill's notice can be shown.
	Dialog                     // A person is being asked to approve a call.
	TurnEnd                    // The session's transcript exists by now, if it ever will.
	SessionEnd
	Foreign // Another host has run this host's hooks.
)

// Event is what one payload means.
type Event struct {
	Moment  Moment
	Session string
	Cwd     string    // Where the host is at work.
	Time    time.Time // When it happened. Zero means now.
	Transcripts

	// Call is the one that is about to run. Without an ID, the drill leaves its row to the transcript.
	Call hook.Call
	// Ended are the calls that the payload itself tells of.
	Ended []hook.Call
	// Command is set if the owner typed /tripwire.
	Command *Verb
	// TakesNotice is for a host that shows the drill's notice here, and not at [SessionStart].
	TakesNotice bool

	// Await, if it is set, returns once the host has written what the event is about.
	Await func(context.Context)
	// Unhurried means that no call waits for this hook, so it may read a long backlog.
	Unhurried bool
}

// Transcripts is where a session is written. None of it need exist.
type Transcripts struct {
	// Paths has the session's own transcript first, then those of the agents that the event is about.
	Paths []string `json:"paths,omitempty"`
	// Subagents is the folder that holds those of all its subagents.
	Subagents string `json:"subagents,omitempty"`
}

// ReplyKind is what a reply is for.
type ReplyKind int

// A hook says nothing but these.
const (
	Deny   ReplyKind = iota // Refuse the call, for the drill.
	Notice                  // Show the owner a line, and go on.
	Answer                  // Show the owner the answer to /tripwire, and keep the prompt from the model.
)

// Reply is what a hook says to its host.
type Reply struct {
	Kind ReplyKind
	Text string
}
