package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/settings"
)

// Level is how soon the owner should hear of a row. Levels compare with < and >.
type Level int

// The levels, lowest first.
const (
	Routine Level = iota // Counted in the summary.
	Notice               // Sent on the schedule.
	Urgent               // Sent at once.
)

func (l Level) String() string { return settings.Levels[l] }

// ParseLevel reads a level's name, in any letter case.
func ParseLevel(name string) (Level, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if i := slices.Index(settings.Levels, name); i >= 0 {
		return Level(i), nil
	}
	return Routine, fmt.Errorf("unknown level %q; %s", name, settings.Suggest(name, settings.Levels))
}

// MarshalText implements [encoding.TextMarshaler].
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *Level) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLevel(string(text))
	return err
}

// Reason says why a row has its level. An ordinary routine row has none.
type Reason string

// The reasons. Each comment gives the level.
const (
	WentAround Reason = "went_around" // Urgent with a sensitive aim, and otherwise a notice.
	Sensitive  Reason = "sensitive"   // Urgent; a notice if a person said no, or the call timed out or failed.
	Burst      Reason = "burst"       // Urgent: the row completes a burst.
	Repeat     Reason = "repeat"      // A notice: urgent, but its session has raised that alert within a day.
	Familiar   Reason = "familiar"    // A notice: secrets, of a kind that comes on many days.
	NewKind    Reason = "new"         // A notice.
	Rising     Reason = "rising"      // A notice: the row takes its kind far past its daily mean.
	Drill      Reason = "drill"       // A notice.
	Muted      Reason = "muted"       // Routine.
)
