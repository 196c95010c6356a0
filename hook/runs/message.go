package runs

import (
	"bufio"
	"encoding/json"
	"io"
	"math"
	"os"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const messagesFile = "messages.jsonl"

// Message tells a run of a session or of a row. Like a row, it holds no argument.
type Message struct {
	Host    string `json:"host,omitempty"`
	Session string `json:"session,omitempty"`
	// Unsaved means that the session has ended a turn with no transcript.
	Unsaved bool `json:"unsaved,omitempty"`

	Entry *events.Entry `json:"entry,omitempty"`
	// Log is the one that has taken the entry, if any has.
	Log string `json:"log,omitempty"`
}

// Runs are those above a process. With none, its methods do nothing.
type Runs []*Run

// Tell appends messages for each run, in one write. A run that has ended needs none.
func (runs Runs) Tell(messages ...Message) {
	for _, run := range runs {
		var lines []byte
		for _, message := range messages {
			line, _ := json.Marshal(message) // Nothing in it can fail to encode.
			lines = append(append(lines, line...), '\n')
		}
		if run.dir == "" {
			continue
		}
		if file, err := os.OpenFile(run.path(messagesFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, store.FileMode); err == nil {
			_, _ = file.Write(lines)
			_ = file.Close()
		}
	}
}

// TellRows tells of entries that were given to a log, which took all but the last few.
func (runs Runs) TellRows(log string, entries []events.Entry, unwritten int) {
	if len(runs) == 0 {
		return
	}
	messages := make([]Message, len(entries))
	for i := range entries {
		if messages[i].Entry = &entries[i]; i < len(entries)-unwritten {
			messages[i].Log = log
		}
	}
	runs.Tell(messages...)
}

// LastHeard returns when the run was last told anything.
func (r *Run) LastHeard() time.Time { return store.StampOf(r.path(messagesFile)).Modified() }

// Read calls visit with each message after an offset, and returns the offset to go on from.
func (r *Run) Read(offset int64, visit func(Message)) int64 {
	if r.dir == "" {
		return offset
	}
	file, err := store.Open(r.path(messagesFile))
	if err != nil {
		return offset
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, offset, math.MaxInt64-offset))
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return offset
		}
		var message Message
		if offset += int64(len(line)); json.Unmarshal(line, &message) == nil {
			visit(message)
		}
	}
}
