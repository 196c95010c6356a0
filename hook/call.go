package hook

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/aim"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// Call is a finished tool call, as a relay, a host or a guard saw it.
type Call struct {
	refusal.Call

	// Name is the tool's name in the row, if the host's differs from the server's.
	Name    string
	Time    time.Time // When it ended. Zero means now.
	Started time.Time // When the model asked for it, if that is known.
	Source  string
	Session string
	Agent   string

	// Observer says who saw the call, so that two views of it become one row.
	Observer events.Observer
	// Reread means that the call is from a part of a transcript that was read before.
	Reread bool

	// Folder is where the session was started. It names the row's project, unless Project does.
	Folder  string
	Project string
	// Cwd is where the call ran, if not in Folder. It serves only to judge paths.
	Cwd string
	// Aim, if it is set, stands in for the aim of the call's own arguments.
	Aim events.Aim
	// Deferred, if it is set, stands in for arguments that are slow to sift. Only a [Queue] reads it.
	Deferred *aim.Deferred

	ID string // The host's id for the call, if it gave one.
	// GlobalID means that the call may appear in several sessions under this id,
	// as it does in a fork of a Claude Code session.
	GlobalID bool
	// Occurrence tells apart calls that share an id, as where a back end numbers
	// them from 0. It must be the same whenever this observer sees the call again,
	// as the request's timestamp is. It is ignored if the id is plainly random.
	// A relay needs none, since it sees each call once.
	Occurrence string
	// UnseenID means that the host shows the id to no server, so a relay's row
	// for this call can be told only by tool, how, by and time.
	UnseenID bool

	// Finding is set if the call is known to have been refused. Otherwise the
	// rules judge the Answer.
	Finding refusal.Finding
	Answer  refusal.Answer
	// Asking means that a person had yet to answer a question about the call.
	Asking bool
}

// NewSession names a connection for which no host has given a session id.
func NewSession() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // It cannot fail.
	return hex.EncodeToString(id[:])
}

// Drill is the state of the drill's switch. The zero Drill is off.
type Drill struct {
	Tools  []string
	Notice string // One line for the owner.
}

// On reports whether any tool is being refused.
func (d Drill) On() bool { return len(d.Tools) > 0 }

// Refuses reports whether the drill is on for a tool that has any of these names.
func (d Drill) Refuses(names ...string) bool {
	for _, tool := range d.Tools {
		for _, name := range names {
			if strings.EqualFold(tool, name) {
				return true
			}
		}
	}
	return false
}
