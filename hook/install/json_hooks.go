package install

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook/install/edit"
)

// JSONHooks is our hooks in the form that most hosts share: under "hooks", each
// event has a list of groups, and each group a list of handlers.
type JSONHooks struct {
	Call   Call
	Shell  Shell
	Events []Event
	// TimeoutUnit is what the file counts in, if that is not seconds.
	TimeoutUnit time.Duration
	// Named means that the host shows a hook's name in place of its command.
	Named bool
	// Positional means that the host stops trusting a hook that has moved.
	Positional bool
}

type group struct {
	Matcher string    `json:"matcher,omitempty"`
	Hooks   []handler `json:"hooks"`
}

type handler struct {
	Name    string `json:"name,omitempty"`
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout,omitempty"`
	Async   bool   `json:"async,omitempty"`
}

func (h JSONHooks) group(event Event) group {
	timeout := event.Timeout / cmp.Or(h.TimeoutUnit, time.Second)
	ours := handler{Type: "command", Command: h.Call.Line(h.Shell), Timeout: int(timeout), Async: event.Async}
	if h.Named {
		ours.Name = entryName
	}
	return group{event.Matcher, []handler{ours}}
}

// Find implements [Hooks].
func (h JSONHooks) Find(text string, _ *Claims) ([]Hook, []string, error) {
	root, err := edit.ParseJSON(text)
	found := h.in(root.Get("hooks"))
	return found, missingFrom(found, h.Events), err
}

func (h JSONHooks) in(events edit.Node) []Hook {
	var found []Hook
	for _, name := range slices.Compact(slices.Sorted(slices.Values(events.Keys()))) {
		event, wired := eventNamed(h.Events, name)
		for g, group := range events.Get(name).Items() {
			for i, handler := range group.Get("hooks").Items() {
				words := wordsOf(handler)
				call, ours := h.Call.MadeBy(words)
				if len(words) == 1 {
					call, ours = h.Call.MadeByLine(words[0])
				}
				if ours {
					current := wired && words[0] == call.Line(h.Shell) && len(strayKeys(handler, event)) == 0
					found = append(found, Hook{event, g, i, call.Program, !current})
				}
			}
		}
	}
	return found
}

// strayKeys returns those of an earlier version that the handler must lose.
func strayKeys(handler edit.Node, event Event) []string {
	return slices.DeleteFunc(handler.Keys(), func(key string) bool { return key != "args" && (key != "async" || event.Async) })
}

// Add implements [Part].
func (h JSONHooks) Add(text string, _ *Claims) (string, error) {
	return edit.JSON(text, func(root edit.Node) error {
		events, err := root.Ensure("hooks", "{}")
		if err != nil {
			return err
		}
		found := h.in(events)
		for _, hook := range slices.Backward(found) {
			h.renew(events, hook)
		}
		for _, event := range h.Events {
			if event.isIn(found) {
				continue
			}
			groups, err := events.Ensure(event.Name, "[]")
			if err != nil {
				return err
			}
			// Always last, or in the place that an uninstall kept, so that no other hook moves.
			items := groups.Items()
			if i := slices.IndexFunc(items[:max(len(items)-1, 0)], isPlaceholder); i >= 0 && h.Positional {
				items[i].Replace(edit.Encode(h.group(event)))
			} else {
				groups.Push(edit.Encode(h.group(event)))
			}
		}
		return nil
	})
}

// renew makes a hook of an earlier install what this one would write, but for the
// owner's own settings in it. One on an event that is no longer wired goes.
func (h JSONHooks) renew(events edit.Node, hook Hook) {
	if _, wired := eventNamed(h.Events, hook.Event.Name); !wired {
		h.takeOut(events, hook)
		return
	}
	handler := events.Get(hook.Event.Name).Items()[hook.Group].Get("hooks").Items()[hook.Index]
	for _, key := range strayKeys(handler, hook.Event) {
		handler.Drop(handler.Index(key))
	}
	setWords(handler, []string{h.Call.Line(h.Shell)})
}

func isPlaceholder(group edit.Node) bool {
	handlers := group.Get("hooks")
	return len(group.Keys()) == 1 && handlers.IsArray() && len(handlers.Items()) == 0
}

// Remove implements [Part].
func (h JSONHooks) Remove(text string, _ *Claims) (string, error) {
	return edit.JSON(text, func(root edit.Node) error {
		events := root.Get("hooks")
		found := h.in(events)
		for _, hook := range slices.Backward(found) {
			h.takeOut(events, hook)
		}
		if len(found) > 0 {
			root.Prune("hooks")
		}
		return nil
	})
}

// takeOut removes one hook. If others would move up, something idle keeps its place.
func (h JSONHooks) takeOut(events edit.Node, hook Hook) {
	groups := events.Get(hook.Event.Name)
	handlers := groups.Items()[hook.Group].Get("hooks")
	if h.Positional && hook.Index < len(handlers.Items())-1 {
		handlers.Items()[hook.Index].Replace(edit.Encode(handler{Type: "command", Command: "exit 0"}))
		return
	}
	handlers.Drop(hook.Index)
	if len(handlers.Items()) == 0 && (!h.Positional || hook.Group == len(groups.Items())-1) {
		groups.Drop(hook.Group)
	}
	events.Prune(hook.Event.Name)
}

// wordsOf returns the command and arguments of a server or hook.
func wordsOf(entry edit.Node) []string {
	words := []string{entry.Get("command").Text()}
	for _, arg := range entry.Get("args").Items() {
		words = append(words, arg.Text())
	}
	return words
}

// setWords points a server or hook at another command, and keeps its other settings.
func setWords(entry edit.Node, words []string) {
	old := wordsOf(entry)
	if old[0] != words[0] {
		entry.Set("command", edit.Encode(words[0]))
	}
	if !slices.Equal(old[1:], words[1:]) {
		entry.Set("args", edit.Encode(words[1:]))
	}
}
