package install

import (
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook/install/edit"
)

// FlatHooks is our hooks in a JSON file that has a "version", and in which each
// event under "hooks" has a list of handlers, with no groups around them.
type FlatHooks struct {
	Call   Call
	Events []Event
}

type flatHandler struct {
	Command string `json:"command"`
	Matcher string `json:"matcher,omitempty"`
	Timeout int    `json:"timeout"`
}

// Find implements [Hooks].
func (h FlatHooks) Find(text string, _ *Claims) ([]Hook, []string, error) {
	root, err := edit.ParseJSON(text)
	found := h.in(root.Get("hooks"))
	return found, missingFrom(found, h.Events), err
}

func (h FlatHooks) in(events edit.Node) []Hook {
	var found []Hook
	for _, name := range slices.Compact(slices.Sorted(slices.Values(events.Keys()))) {
		event, wired := eventNamed(h.Events, name)
		for i, handler := range events.Get(name).Items() {
			line := handler.Get("command").Text()
			if call, ours := h.Call.MadeByLine(line); ours {
				found = append(found, Hook{Event: event, Index: i, Program: call.Program, Old: !wired || line != call.Line(AnyShell)})
			}
		}
	}
	return found
}

// Add implements [Part].
func (h FlatHooks) Add(text string, ours *Claims) (string, error) {
	return edit.JSON(text, func(root edit.Node) error {
		if !root.Get("version").Exists() {
			root.Set("version", edit.Encode(1))
			ours.Version = true
		}
		events, err := root.Ensure("hooks", "{}")
		if err != nil {
			return err
		}
		found, line := h.in(events), h.Call.Line(AnyShell)
		for _, hook := range slices.Backward(found) {
			if _, wired := eventNamed(h.Events, hook.Event.Name); wired {
				setWords(events.Get(hook.Event.Name).Items()[hook.Index], []string{line})
			} else {
				dropHandler(events, hook)
			}
		}
		for _, event := range h.Events {
			if event.isIn(found) {
				continue
			}
			handlers, err := events.Ensure(event.Name, "[]")
			if err != nil {
				return err
			}
			handlers.Push(edit.Encode(flatHandler{line, event.Matcher, int(event.Timeout / time.Second)}))
		}
		return nil
	})
}

// Remove implements [Part]. A version that we wrote stays if the owner has other hooks, which need it.
func (h FlatHooks) Remove(text string, ours *Claims) (string, error) {
	return edit.JSON(text, func(root edit.Node) error {
		events := root.Get("hooks")
		found := h.in(events)
		for _, hook := range slices.Backward(found) {
			dropHandler(events, hook)
		}
		if len(found) > 0 {
			root.Prune("hooks")
		}
		if ours.Version && !root.Get("hooks").Exists() && root.Get("version").Exists() {
			root.Drop(root.Index("version"))
		}
		return nil
	})
}

func dropHandler(events edit.Node, hook Hook) {
	events.Get(hook.Event.Name).Drop(hook.Index)
	events.Prune(hook.Event.Name)
}
