package digest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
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

// Model returns the reader of an MCP server that was started with this name.
func Model(name string) Reader { return named("model.", name) }

func named(prefix, name string) Reader {
	return Reader(prefix + url.QueryEscape(strings.ToLower(events.Name(name))))
}

// Mark is how far a reader has come.
type Mark struct {
	events.Position
	// Recent has the last refusals of the newest sessions, so that a burst
	// shows even if a digest falls in the middle of it.
	Recent map[string][]hit `json:"recent,omitempty"`
	// Waiting is how many rows the reader was last told are stuck in the spool.
	Waiting int `json:"waiting,omitempty"`
	// Former has, for each log that events_file named before, the seq up to which
	// the reader has read it or been told that it has not.
	Former map[string]uint64 `json:"former,omitempty"`

	// notices are about the mark itself, and are told once.
	notices []string
}

// After returns the mark of a reader that has been given all of a reading.
func (m Mark) After(reading events.Reading) Mark {
	return Mark{Position: reading.Next, Recent: m.Recent, Waiting: reading.Backlog.Rows, Former: m.Former}
}

// Warnings words all that a reader with this mark must hear besides the rows.
func (m Mark) Warnings(reading events.Reading) []string {
	warnings := slices.Clone(m.notices)
	if reading.Backlog.Rows > 0 {
		warnings = append(warnings, reading.Backlog.String())
	}
	for _, warning := range reading.Warnings {
		warnings = append(warnings, warning.String())
	}
	// Much damage of one kind must not crowd out another kind.
	const perKind = 2
	counts, unlisted := map[events.FaultKind]int{}, 0
	for _, fault := range reading.Faults {
		if counts[fault.Kind]++; counts[fault.Kind] <= perKind {
			warnings = append(warnings, fault.String())
		} else {
			unlisted++
		}
	}
	if unlisted > 0 {
		warnings = append(warnings, events.Fault{Kind: events.Widespread, Count: uint64(unlisted)}.String())
	}
	return warnings
}

func (in Inbox) markPath(reader Reader, ext string) string {
	return in.Settings.StatePath("marks", string(reader)+ext)
}

// readMark also notices the unread rows that a change of events_file left behind.
func (in Inbox) readMark(reader Reader) Mark {
	mark := in.storedMark(reader)
	for path, newest := range in.Log().Former() {
		if read := max(mark.Former[path], Inbox{Settings: in.Settings.WithLog(path)}.Reached(reader)); read < newest {
			mark.notices = append(mark.notices, fmt.Sprintf("events_file has changed, leaving %s in %s", events.Plural(newest-read, "unread row"), events.Line(path)))
			if mark.Former == nil {
				mark.Former = map[string]uint64{}
			}
			mark.Former[path] = newest
		}
	}
	return mark
}

// storedMark starts again at the oldest row if the mark is damaged: a row told
// twice is better than one never told.
func (in Inbox) storedMark(reader Reader) Mark {
	var mark Mark
	data, err := os.ReadFile(in.markPath(reader, ".json"))
	if errors.Is(err, fs.ErrNotExist) {
		return mark
	}
	if err != nil || json.Unmarshal(data, &mark) != nil || !bytes.Contains(data, []byte(`"seq"`)) {
		return Mark{notices: []string{"this reader's mark was damaged, so it starts again at the oldest row"}}
	}
	return mark
}

// HeldMark is a mark that no other process can move until it is released.
type HeldMark struct {
	Mark
	Release func()
	path    string
}

// markPatience outlasts the deadline of the slowest send.
const markPatience = 45 * time.Second

// HoldMark takes a reader's mark. Use it to deliver rows in a form other than a [Digest].
func (in Inbox) HoldMark(ctx context.Context, reader Reader) (*HeldMark, error) {
	release, err := store.Lock(ctx, in.markPath(reader, ".lock"), markPatience)
	if errors.Is(err, store.ErrBusy) || ctx.Err() != nil && err != nil {
		return nil, err
	}
	if err != nil {
		release = func() {} // A folder that is not writable must not silence the alarm.
	}
	return &HeldMark{Mark: in.readMark(reader), Release: release, path: in.markPath(reader, ".json")}, nil
}

// Move stores the mark's new value, unless it is the same.
func (h *HeldMark) Move(to Mark) error {
	old, _ := json.Marshal(h.Mark)
	data, err := json.Marshal(to)
	if err == nil && (h.notices != nil || !bytes.Equal(old, data)) {
		err = store.Replace(h.path, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot mark the rows as read, so they will come again: %w", err)
	}
	h.Mark = to
	return nil
}

// Told returns the losses that a reader has heard of.
func (in Inbox) Told(reader Reader) events.Losses { return in.storedMark(reader).Losses }

// Reached returns the seq of the last row that a reader has had. Unlike
// [Inbox.Unread], it reads no row.
func (in Inbox) Reached(reader Reader) uint64 { return in.storedMark(reader).Seq }
