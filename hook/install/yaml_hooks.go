package install

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/agent-tripwire/tripwire/hook/install/edit"
)

var errYAMLLayout = errors.New("its layout cannot be edited safely; write it as plain blocks, with one entry a line")

// YAMLHooks is our hooks in a YAML file: under "hooks", each event has a list of commands.
type YAMLHooks struct {
	Call   Call
	Shell  Shell
	Events []Event
}

// Find implements [Hooks].
func (h YAMLHooks) Find(text string, _ *Claims) ([]Hook, []string, error) {
	f, err := edit.ParseYAML(text)
	if err != nil {
		return nil, nil, err
	}
	found := h.in(f)
	return found, missingFrom(found, h.Events), nil
}

func (h YAMLHooks) in(f edit.YAML) []Hook {
	var found []Hook
	for _, event := range h.Events {
		_, list := edit.Lookup(f.Root, "hooks", event.Name)
		for i, entry := range list.Content {
			_, command := edit.Lookup(entry, "command")
			if call, ours := h.Call.MadeByLine(command.Value); ours {
				found = append(found, Hook{Event: event, Index: i, Program: call.Program, Old: command.Value != call.Line(h.Shell)})
			}
		}
	}
	return found
}

func (h YAMLHooks) entry(f edit.YAML, hook Hook) (*yaml.Node, error) {
	_, list := edit.Lookup(f.Root, "hooks", hook.Event.Name)
	if entry := list.Content[hook.Index]; f.IsBlockItem(entry) {
		return entry, nil
	}
	return nil, errYAMLLayout
}

// Add implements [Part].
func (h YAMLHooks) Add(text string, ours *Claims) (_ string, err error) {
	for _, event := range h.Events {
		if text, err = h.addEvent(text, event); err != nil {
			return "", err
		}
	}
	if found, _, err := h.Find(text, ours); err != nil || len(found) < len(h.Events) {
		return "", errYAMLLayout
	}
	return text, nil
}

func (h YAMLHooks) addEvent(text string, event Event) (string, error) {
	f, err := edit.ParseYAML(text)
	if err != nil {
		return "", err
	}
	command, found := edit.Encode(h.Call.Line(h.Shell)), h.in(f)
	i := slices.IndexFunc(found, func(hook Hook) bool { return hook.Event == event })
	if i < 0 {
		return f.Extend([]string{"hooks", event.Name}, "- command: "+string(command), fmt.Sprintf("  timeout: %d", event.Timeout/time.Second))
	}
	if found[i].Program == h.Call.Program && !found[i].Old {
		return text, nil
	}
	entry, err := h.entry(f, found[i])
	if err != nil {
		return "", err
	}
	return f.Set(entry, "command", command), nil
}

// Remove implements [Part].
func (h YAMLHooks) Remove(text string, _ *Claims) (string, error) {
	for {
		f, err := edit.ParseYAML(text)
		if err != nil {
			return "", err
		}
		found := h.in(f)
		if len(found) == 0 {
			return text, nil
		}
		entry, err := h.entry(f, found[0])
		if err != nil {
			return "", err
		}
		if text, err = f.Cut(entry.Line, "hooks", found[0].Event.Name); err != nil {
			return "", err
		}
	}
}
