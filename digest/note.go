package digest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// Note is something that a reader must hear besides the rows.
type Note struct {
	Kind NoteKind `json:"kind"`
	Text string   `json:"text"`
}

// NoteKind says what a [Note] is about.
type NoteKind string

// The kinds of note.
const (
	LossNote    NoteKind = "loss"    // Rows were edited, removed or not written: the record is not whole.
	SpoolNote   NoteKind = "spool"   // Rows are safe, but cannot get into the log.
	WarningNote NoteKind = "warning" // Something keeps refusals from being seen or told.
	MuteNote    NoteKind = "mute"    // A mute is new to the reader.
)

// NotesOf words what a reading found besides the rows.
func NotesOf(reading events.Reading) []Note {
	var notes []Note
	if reading.Backlog.Rows > 0 {
		notes = append(notes, Note{SpoolNote, reading.Backlog.String()})
	}
	// Much damage of one kind must not crowd out another kind.
	const perKind = 2
	counts, unlisted := map[events.FaultKind]int{}, 0
	for _, fault := range reading.Faults {
		if counts[fault.Kind]++; counts[fault.Kind] <= perKind {
			notes = append(notes, Note{LossNote, fault.String()})
		} else {
			unlisted++
		}
	}
	if unlisted > 0 {
		notes = append(notes, Note{LossNote, events.Fault{Kind: events.Widespread, Count: uint64(unlisted)}.String()})
	}
	for _, warning := range reading.Warnings {
		notes = append(notes, Note{WarningNote, warning.String()})
	}
	return notes
}

// Caveats is [NotesOf] for the first reading of someone who has no mark. To them
// no row is "unread", so what retention took is no fault: it comes back apart,
// as a remark on where the log starts. A warning of something past is left to the digest.
func Caveats(reading events.Reading) (notes []Note, retention string) {
	reading.Faults = slices.DeleteFunc(slices.Clone(reading.Faults), func(fault events.Fault) bool {
		if fault.Kind == events.Expired {
			retention = fmt.Sprintf("the log starts at seq %d, because retention removed the older rows", fault.Seq+fault.Count)
		}
		return fault.Kind == events.Expired
	})
	reading.Warnings = slices.DeleteFunc(slices.Clone(reading.Warnings), func(w events.Warning) bool { return !w.Lasting })
	return NotesOf(reading), retention
}

// Incomplete reports whether the note is of rows that the log should have and has not.
func (n Note) Incomplete() bool { return n.Kind == LossNote || n.Kind == SpoolNote }

func (n Note) String() string { return n.Text }

// note keeps notes until they are told. So that a long outage cannot make a mark
// grow for ever, the last note of a kind gives way once there are many: it is far
// past what a message lists, and the message says where to find the rest.
func (p *pile) note(notes ...Note) {
	const perKind = 250
	for _, note := range notes {
		last, count := -1, 0
		for i := range p.Notes {
			if p.Notes[i].Kind == note.Kind {
				last, count = i, count+1
			}
		}
		if count >= perKind || note.Kind == SpoolNote && count > 0 {
			p.Notes[last] = note
		} else {
			p.Notes = append(p.Notes, note)
		}
	}
}

// reword gives a new text to the notes that start and end so.
func (p *pile) reword(start, end, text string) {
	for i, note := range p.Notes {
		if strings.HasPrefix(note.Text, start) && strings.HasSuffix(note.Text, end) {
			p.Notes[i].Text = text
		}
	}
}
