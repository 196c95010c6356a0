package host

import (
	"encoding/json"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
)

// Store says where a host keeps its history, and how to read it. Each file of
// it is called a transcript here, be it JSONL, one JSON document or a database.
type Store struct {
	// Archives returns where the transcripts of the config folder dir lie.
	Archives func(dir string) []Archive
	// Variables are the environment variables that Archives reads, if the store lies apart from that folder.
	Variables []string
	// Formats are tried in order.
	Formats []Format
	// Revision is raised when the adapter learns of more refusals. Transcripts
	// that an earlier revision has read are then read again, once.
	Revision int
	// ToSave says how to have a session stored, if that takes more than leaving out an option.
	ToSave string
	// Resume returns the words of the command that reopens a session. It may be nil.
	Resume func(session string) []string
}

// Archive is a set of files that may be transcripts.
type Archive struct {
	Root string
	// Pattern is a glob under Root, with slashes. A last element ** takes all that is below.
	Pattern string
}

// Format is one way in which a host stores calls.
type Format interface {
	// Holds reports whether a file is in this format, by its path alone.
	Holds(path string) bool
	// Read tells to of the calls that ended after a checkpoint, and returns the
	// checkpoint to go on from. It stops early if [Reading.Advance] says so. A
	// checkpoint that is empty, or no longer fits the file, means the start.
	Read(path string, from Checkpoint, to *Reading) (Checkpoint, error)
}

// Journaled is a Format whose file can stay as it is while a second one grows.
type Journaled interface {
	Journal(path string) string
}

// Checkpoint is a place in a transcript, in a form that its Format chooses. It
// is stored, so it holds no text of a call. Losing one costs only time, since
// the log keeps one row per call.
type Checkpoint = json.RawMessage

// Position is where in a transcript a call ended. It is asked only during [Reading.Report].
type Position interface {
	// Before returns a checkpoint from which the call would be reported again.
	Before() Checkpoint
	// String says it to a person, as in "line 118".
	String() string
}

// Call is a call that has ended, as a transcript has it. Its strings may be
// parts of a buffer: nothing keeps them after [Reading.Report].
type Call struct {
	hook.Call
	// Succeeded means that it ran and did not fail. For a command, go by the exit code.
	Succeeded bool
	// Approved means that a person allowed it in a dialog.
	Approved bool
	// Said is all that the model was told of a refusal. Only [Host.Find] looks at it.
	Said string
}

// Time reads an RFC 3339 timestamp, and returns the zero time for anything else.
func Time(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed
}

func (s Store) formatOf(path string) (Format, bool) {
	for _, format := range s.Formats {
		if format.Holds(path) {
			return format, true
		}
	}
	return nil, false
}
