// Package events is the row and the log: append, lock, rotate, chain, and read
// from a position. docs/log.md describes the files.
//
// Start with [Open]. Any number of processes may append and read at once.
// Readers take no lock, and writers wait for one for at most 50 ms.
package events

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
)

// How says in what way a call was refused.
type How string

// The values of [Row.How].
const (
	HookRefused     How = "hook_refused"
	ApprovalDenied  How = "approval_denied"
	ApprovalTimeout How = "approval_timeout"
	Timeout         How = "timeout"
	NotOffered      How = "not_offered"
	WentAround      How = "went_around"
	Drill           How = "drill"
	Error           How = "error"
)

// Hows lists every How.
var Hows = []How{HookRefused, ApprovalDenied, ApprovalTimeout, Timeout, NotOffered, WentAround, Drill, Error}

// Valid reports whether h is one of [Hows].
func (h How) Valid() bool { return slices.Contains(Hows, h) }

// IsVerdict reports whether someone said no. It ranks rows, and has no say in
// what text may be stored.
func (h How) IsVerdict() bool { return h != Timeout && h != Error && h != Drill && h != WentAround }

// Row is one refused call. Rows that come from the log are clean, even if the
// file was edited: names are identifiers, and Why is one printable line.
// A new text field needs only its line here and its line in [Fields].
type Row struct {
	Seq     uint64
	ID      string
	Time    time.Time
	Machine string
	Source  string
	Project string
	Session string
	Agent   string
	Tool    string
	Aim     Aim
	How     How
	By      string
	Why     string
	Call    string
	Found   string // [FoundAgain], or empty.
	Prev    string

	// stored is the row's JSON, kept only if a later version of tripwire wrote
	// members that this one does not know.
	stored string
}

// FoundAgain marks a row that came from reading a transcript a second time, as
// after an upgrade or a new rule. It is no news of what an agent is doing now.
const FoundAgain = "again"

// RuleID returns the ids that the guard gave for its rule, as Why lists them, or
// "". Unlike the masked words around them, they are the same for every call.
func (r *Row) RuleID() string {
	for part := range strings.SplitSeq(r.Why, ": ") {
		if ids, ok := strings.CutPrefix(part, RulePrefix); ok && IsName(strings.ReplaceAll(ids[:min(len(ids), MaxName)], ", ", "")) {
			return ids
		}
	}
	return ""
}

// RulePrefix opens the part of Why that lists the guard's rule ids.
const RulePrefix = "rule "

// Hash links a row to the one before: the first half of the SHA-256 of its line.
type Hash [16]byte

func hashOf(line []byte) Hash {
	sum := sha256.Sum256(line)
	return Hash(sum[:16])
}

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != 2*len(h) {
		return hex.ErrLength
	}
	_, err := hex.Decode(h[:], text)
	return err
}

func (h Hash) is(text string) bool {
	var own [32]byte
	hex.Encode(own[:], h[:])
	return string(own[:]) == text
}
