package triage

import (
	"cmp"
	"errors"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// Mute makes some kinds of refusal routine.
type Mute struct {
	// Kind has the fields to match. Names may be globs, in any letter case, and
	// an empty field matches anything. A name of "-" matches a row that has none.
	Kind
	// Exact makes it cover that one kind alone, empty fields and all.
	Exact bool `json:"exact,omitempty"`
}

// Check says why the mute could cover nothing.
func (m *Mute) Check() error {
	switch m.How {
	case events.WentAround:
		return errors.New("a call that went around a refusal is never muted")
	case events.Drill:
		return errors.New("the drill is never muted, since it must show that the alarm works")
	default:
		return nil
	}
}

// Covers reports whether the mute makes a kind routine. A sensitive aim is
// covered only by a mute that names it. Nothing covers the drill, or a call that went around.
func (m *Mute) Covers(kind Kind) bool {
	switch {
	case kind.How == events.WentAround || kind.How == events.Drill:
		return false
	case m.Exact:
		return m.Kind == kind
	case m.Aim != kind.Aim && (m.Aim != "" || kind.Aim.Sensitive()):
		return false
	}
	return (m.How == "" || m.How == kind.How) && matches(m.Tool, kind.Tool) && matches(m.Project, kind.Project) &&
		matches(m.By, kind.By) && matches(m.Source, kind.Source) && matches(m.Rule, kind.Rule)
}

func matches(glob, name string) bool {
	return glob == "" || glob == name || settings.Globs{glob}.Match(cmp.Or(name, "-"))
}
