package install

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/install/edit"
)

// State is a target's hooks as its files show them.
type State struct {
	File string // The one that holds them.
	// Programs are the tripwires that they run. With none, it is not wired.
	Programs []Program
	// Installed means that an install from this home was never undone by an uninstall.
	Installed bool
	// Since is when an install last changed the file.
	Since time.Time
	// Old means that some hook is not as this version writes it.
	Old bool
	// Missing are the events that have no hook.
	Missing []string
	Obstacles
}

// Inspect reads a target's hooks, which last ran when heard says. The state is
// filled in as far as it got, also on an error. A target with no hooks has the zero State.
func (t *Target) Inspect(heard time.Time) (State, error) {
	c, hooks, ok := t.hooks()
	if !ok {
		return State{}, nil
	}
	s, r := State{File: c.path}, c.loadReceipt(t.program.Home)
	if info, err := os.Stat(r.file(t.program.Home)); err == nil {
		s.Installed, s.Since = true, info.ModTime()
	}
	text, err := ReadText(c.path)
	if err != nil {
		return s, err
	}
	found, missing, err := hooks.Find(text, &r.Claims)
	if err != nil {
		return s, fmt.Errorf("%s: %w", c.path, err)
	}
	s.Missing = missing
	for _, hook := range found {
		s.Old = s.Old || hook.Old
		if !slices.Contains(s.Programs, hook.Program) {
			s.Programs = append(s.Programs, hook.Program)
		}
	}
	if len(found) > 0 && t.Wiring.Review != nil {
		s.Obstacles, err = t.Wiring.Review(Found{text, found, heard})
	}
	return s, err
}

// hooks returns the part that decides whether the target is wired, and its file.
func (t *Target) hooks() (c *config, hooks Hooks, ok bool) {
	hooks, ok = t.files[0].parts[0].(Hooks)
	return t.files[0], hooks, ok
}

// OffSwitch is a setting, as a gjson path, and the value that turns hooks off.
type OffSwitch struct{ Path, Value, Says string }

// OffSwitches returns a review that looks for those settings in the hooks' file, which is JSON.
func OffSwitches(file string, switches ...OffSwitch) func(Found) (Obstacles, error) {
	return func(found Found) (Obstacles, error) {
		root, err := edit.ParseJSON(found.Text)
		if err != nil {
			return Obstacles{}, err
		}
		for _, off := range switches {
			if gjson.GetBytes(root.Standard(), off.Path).String() == off.Value {
				return Obstacles{Off: off.Says + " in " + file}, nil
			}
		}
		return Obstacles{}, nil
	}
}
