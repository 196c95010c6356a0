package install

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// State is a host's wiring as its files show it.
type State struct {
	Wiring host.Wiring
	// Programs are the tripwires that its hooks run. With none, it is not wired.
	Programs []Program
	// Installed means that an install from this home was never undone by an uninstall.
	Installed bool
	// Since is when an install last changed the hooks' file.
	Since time.Time
	// Missing are the events that have no hook, and Untrusted those whose hook the host skips.
	Missing, Untrusted []string
	// Off names the setting that turns the hooks off, if one does.
	Off string
}

// Inspect reads a host's wiring. The state is filled in as far as it got, also on an error.
func Inspect(p Program, h *host.Host) (State, error) {
	w, err := h.Wiring()
	if err != nil {
		return State{}, err
	}
	s := State{Wiring: w}
	if info, err := os.Stat((&receipt{Path: w.HooksFile}).file(p.Home)); err == nil {
		s.Installed, s.Since = true, info.ModTime()
	}
	f, err := readFile(w.HooksFile)
	var found []wiredHook
	if err == nil {
		found, err = hooksOf(p, h, w).find(f.text)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", w.HooksFile, err)
	}
	for _, hook := range found {
		if !slices.Contains(s.Programs, hook.program) {
			s.Programs = append(s.Programs, hook.program)
		}
	}
	for _, event := range w.Events {
		if !slices.ContainsFunc(found, func(hook wiredHook) bool { return hook.event == event.Name }) {
			s.Missing = append(s.Missing, event.Name)
		}
	}
	if len(found) == 0 {
		return s, nil
	}
	s.readSwitches(f.text)
	if err := s.readTrust(found); err != nil {
		return s, fmt.Errorf("%s: %w", w.TrustFile, err)
	}
	return s, nil
}

func (s *State) readSwitches(text string) {
	root, err := parseJSON(text)
	if err != nil {
		return // Only JSON files have any.
	}
	root.value.Standardize()
	for _, off := range s.Wiring.OffSwitches {
		if gjson.GetBytes(root.value.Pack(), off.Path).String() == off.Value {
			s.Off = off.Says + " in " + s.Wiring.HooksFile
		}
	}
}

// readTrust looks for each hook in Codex's notes, whose keys are FILE:EVENT:GROUP:INDEX.
func (s *State) readTrust(found []wiredHook) error {
	if s.Wiring.TrustFile == "" {
		return nil
	}
	f, err := readFile(s.Wiring.TrustFile)
	if err != nil {
		return err
	}
	config, err := parseTOML(f.text)
	if err != nil {
		return err
	}
	if isFalse(config.Features.Hooks) {
		s.Off = "features.hooks is false in " + s.Wiring.TrustFile
	}
	for _, hook := range found {
		place, trusted := fmt.Sprintf(":%s:%d:%d", snakeCase(hook.event), hook.group, hook.index), false
		for key, note := range config.Hooks.State {
			if path, ok := strings.CutSuffix(key, place); ok && store.SameFile(path, s.Wiring.HooksFile) {
				trusted = trusted || note.TrustedHash != "" && !isFalse(note.Enabled)
			}
		}
		if !trusted {
			s.Untrusted = append(s.Untrusted, hook.event)
		}
	}
	return nil
}

func isFalse(setting *bool) bool { return setting != nil && !*setting }

func snakeCase(name string) string {
	var snake []rune
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) {
			snake = append(snake, '_')
		}
		snake = append(snake, unicode.ToLower(r))
	}
	return string(snake)
}
