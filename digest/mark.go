package digest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Reader names a mark. Each kind has its own prefix, so that no name that a
// model is given can be the owner's or a destination's.
type Reader string

// The readers of which there is one.
const (
	Owner Reader = "owner"  // The CLI and /tripwire.
	Cron  Reader = "notify" // notify, when there is no destination.
)

// Destination returns the reader of one entry of the notify setting.
func Destination(name string) Reader { return named("destination.", name) }

// Model returns the reader of an MCP server that was started with this name, or
// of the shell of the host with this name.
func Model(name string) Reader { return named("model.", name) }

func named(prefix, name string) Reader {
	return Reader(prefix + url.QueryEscape(strings.ToLower(events.Name(name))))
}

// Mark is how far a reader has come. Each row up to its position has been told, or is in Held.
type Mark struct {
	events.Position
	// Held is what waits for the schedule or the summary.
	Held pile `json:"held,omitzero"`
	// Ahead has the ids of later rows that were taken out of turn, being urgent behind a backlog.
	Ahead map[string]bool `json:"ahead,omitempty"`
	// Summarized is when a summary was last due, or else when the destination was first served.
	Summarized time.Time `json:"summarized,omitzero"`
	// Mutes has the fingerprints of those that the reader has heard of.
	Mutes []string `json:"mutes,omitempty"`
	// Waiting is how many rows the reader was last told are stuck in the spool.
	Waiting int `json:"waiting,omitempty"`
	// Former has, for each log that events_file named before, the seq up to which
	// the reader has read it or been told that it has not.
	Former map[string]uint64 `json:"former,omitempty"`
}

// reached returns the seq up to which every row has been told.
func (m *Mark) reached() uint64 {
	seq := m.Seq
	for _, group := range m.Held.allGroups() {
		if group.Count > 0 {
			seq = min(seq, group.FirstSeq-1)
		}
	}
	return seq
}

func (in Inbox) markPath(reader Reader, ext string) string {
	return in.Settings.StatePath("marks", string(reader)+ext)
}

// markText returns a mark as it is stored: nil if the reader is new, and
// empty if the file cannot be read.
func (in Inbox) markText(reader Reader) []byte {
	file, err := store.Open(in.markPath(reader, ".json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return []byte{}
	}
	defer file.Close()
	text, _ := io.ReadAll(store.Text(file)) // A part of a mark is a damaged one.
	return text
}

// parseMark starts again at the oldest row if the mark is damaged: a row told
// twice is better than one never told.
func parseMark(text []byte) (mark Mark, found bool) {
	if json.Unmarshal(text, &mark) == nil && bytes.Contains(text, []byte(`"seq"`)) && mark.Held.whole() {
		return mark, true
	}
	mark = Mark{}
	if text != nil {
		mark.Held.note(Note{WarningNote, "this reader's mark was damaged, so it starts again at the oldest row"})
	}
	return mark, false
}

func (in Inbox) storedMark(reader Reader) *Mark {
	mark, _ := parseMark(in.markText(reader))
	return &mark
}

// hearFormerLogs returns a note for the unread rows that each change of
// events_file left behind. The mark then counts them as heard of.
func (in Inbox) hearFormerLogs(reader Reader, mark *Mark) []Note {
	var notes []Note
	for path, newest := range in.Log().Former() {
		if read := max(mark.Former[path], Inbox{Settings: in.Settings.WithLog(path)}.Reached(reader)); read < newest {
			notes = append(notes, Note{LossNote, fmt.Sprintf("events_file has changed, leaving %s in %s", events.Plural(newest-read, "unread row"), events.Line(path))})
			if mark.Former == nil {
				mark.Former = map[string]uint64{}
			}
			mark.Former[path] = newest
		}
	}
	return notes
}

// Told returns the losses that a reader has heard of.
func (in Inbox) Told(reader Reader) events.Losses { return in.storedMark(reader).Losses }

// Reached returns the seq up to which a reader has been told of every row. It reads no row.
func (in Inbox) Reached(reader Reader) uint64 { return in.storedMark(reader).reached() }

// Backlog counts the rows up to a head that a reader has yet to be told of. It reads no row.
func (in Inbox) Backlog(reader Reader, head events.Head) uint64 {
	mark := in.storedMark(reader)
	if mark.Seq > head.Seq { // The log has been replaced.
		mark.Seq = 0
	}
	return head.Seq - min(mark.Seq+uint64(len(mark.Ahead)), head.Seq) + uint64(mark.Held.rows())
}

// CheckMarks reports why no mark could be saved now, without moving one.
func (in Inbox) CheckMarks() error {
	probe := in.Settings.StatePath("marks", "probe")
	if err := store.SaveCache(probe, "probe"); err != nil {
		return err
	}
	_ = os.Remove(probe) // Another check may have been first.
	return nil
}
