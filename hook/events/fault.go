package events

import "fmt"

// FaultKind is a way in which the log can fall short of every refusal.
type FaultKind string

// The kinds of fault, other than each [Loss].
const (
	Edited     FaultKind = "edited"
	Missing    FaultKind = "missing"
	Reordered  FaultKind = "reordered"
	Junk       FaultKind = "junk"
	Replaced   FaultKind = "replaced"
	Widespread FaultKind = "widespread"
	Torn       FaultKind = "torn"
	Expired    FaultKind = "expired"
)

// Fault is something that a reader must be told besides the rows.
type Fault struct {
	Kind  FaultKind `json:"kind"`
	Seq   uint64    `json:"seq,omitempty"`   // The first row concerned.
	Count uint64    `json:"count,omitempty"` // Of rows, or of losses.
}

// IsDamage reports whether someone other than tripwire changed the log.
func (f Fault) IsDamage() bool {
	switch f.Kind {
	case Edited, Missing, Reordered, Junk, Replaced, Widespread:
		return true
	default:
		return false
	}
}

func (f Fault) String() string {
	switch f.Kind {
	case Edited:
		return fmt.Sprintf("the row at seq %d was edited", f.Seq)
	case Missing:
		return f.rows() + " removed: the log was cut, truncated, replaced or deleted"
	case Reordered:
		return fmt.Sprintf("the row at seq %d is out of order or repeated", f.Seq)
	case Junk:
		return fmt.Sprintf("the log was edited: a line at seq %d is not a row", f.Seq)
	case Replaced:
		return fmt.Sprintf("the log was deleted or replaced: it no longer has the row at seq %d", f.Seq)
	case Widespread:
		return fmt.Sprintf("the log is damaged in %d more places", f.Count)
	case Torn:
		return fmt.Sprintf("a write was cut short before seq %d, so one row may be lost", f.Seq)
	case Expired:
		return f.rows() + " removed by retention while still unread"
	case FaultKind(Unwritten):
		return Plural(f.Count, "row") + " could not be written: the disk was full, or the folder not writable"
	case FaultKind(Unconfirmed):
		return Plural(f.Count, "row") + " may be lost: a relay ended while the disk did not answer"
	case FaultKind(Uninspected):
		return Plural(f.Count, "message") + " passed a relay uninspected, being past a limit"
	case FaultKind(Unreadable):
		return Plural(f.Count, "input") + " from a host or a guard could not be read, so refusals may be missing"
	case FaultKind(TipLost):
		return "the record of the log's head was lost, so the log may have been truncated, replaced or deleted"
	default:
		return Name(string(f.Kind))
	}
}

func (f Fault) rows() string {
	if f.Count == 1 {
		return fmt.Sprintf("1 row (seq %d) was", f.Seq)
	}
	return fmt.Sprintf("%d rows (seq %d to %d) were", f.Count, f.Seq, f.Seq+f.Count-1)
}

// Plural writes a count with its noun.
func Plural[N int | uint64](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
