package install

import (
	"slices"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// entryName is what our MCP server and our hooks are called in a host's config.
const entryName = "tripwire"

// jsonHooks is our hooks, in the form that Claude Code, Codex and Gemini CLI share:
// under "hooks", each event has a list of groups, and each group a list of handlers.
type jsonHooks struct {
	call
	wiring host.Wiring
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

// wiredHook is one of our hooks that a file holds.
type wiredHook struct {
	event        string
	group, index int
	program      Program
}

func (h jsonHooks) line() string { return dialectOf(h.wiring.Launch).join(h.words()) }

func (h jsonHooks) group(event host.WiredEvent) group {
	ours := handler{Type: "command", Command: h.line(), Timeout: int(event.Timeout / h.wiring.TimeoutUnit), Async: event.Async}
	if h.wiring.NamedHooks {
		ours.Name = entryName
	}
	return group{event.Matcher, []handler{ours}}
}

func (h jsonHooks) find(text string) ([]wiredHook, error) {
	root, err := parseJSON(text)
	return h.in(root.get("hooks")), err
}

func (h jsonHooks) in(events node) []wiredHook {
	var found []wiredHook
	for _, event := range slices.Compact(slices.Sorted(slices.Values(events.keys()))) {
		for g, group := range events.get(event).items() {
			for i, handler := range group.get("hooks").items() {
				words := handler.words()
				if len(words) == 1 {
					words = dialectOf(h.wiring.Launch).split(words[0])
				}
				if program, ok := h.madeBy(words); ok {
					found = append(found, wiredHook{event, g, i, program})
				}
			}
		}
	}
	return found
}

func (h jsonHooks) add(text string, _ *claims) (string, error) {
	return editJSON(text, func(root node) error {
		events, err := root.ensure("hooks", "{}")
		if err != nil {
			return err
		}
		wired := map[string]bool{}
		for _, hook := range slices.Backward(h.in(events)) {
			wired[hook.event] = true
			h.renew(events, hook)
		}
		for _, event := range h.wiring.Events {
			if wired[event.Name] {
				continue
			}
			groups, err := events.ensure(event.Name, "[]")
			if err != nil {
				return err
			}
			// Always last, or in the place that an uninstall kept, so that no other hook moves.
			items := groups.items()
			if i := slices.IndexFunc(items[:max(len(items)-1, 0)], isPlaceholder); i >= 0 && h.positional() {
				items[i].replace(encode(h.group(event)))
			} else {
				groups.push(encode(h.group(event)))
			}
		}
		return nil
	})
}

// renew makes a hook of an earlier install what this one would write, but for the
// owner's own settings in it. One on an event that is no longer wired goes.
func (h jsonHooks) renew(events node, hook wiredHook) {
	groups := events.get(hook.event)
	if !slices.ContainsFunc(h.wiring.Events, func(e host.WiredEvent) bool { return e.Name == hook.event }) {
		h.takeOut(groups, hook)
		events.prune(hook.event)
		return
	}
	handler := groups.items()[hook.group].get("hooks").items()[hook.index]
	if i := handler.index("args"); i >= 0 {
		handler.drop(i)
	}
	handler.setWords([]string{h.line()})
}

// positional reports whether the host would stop trusting a hook that moved.
func (h jsonHooks) positional() bool { return h.wiring.TrustFile != "" }

func isPlaceholder(group node) bool {
	handlers := group.get("hooks").array()
	return len(group.keys()) == 1 && handlers != nil && len(handlers.Elements) == 0
}

func (h jsonHooks) remove(text string, _ *claims) (string, error) {
	return editJSON(text, func(root node) error {
		events := root.get("hooks")
		found := h.in(events)
		for _, hook := range slices.Backward(found) {
			h.takeOut(events.get(hook.event), hook)
			events.prune(hook.event)
		}
		if len(found) > 0 {
			root.prune("hooks")
		}
		return nil
	})
}

// takeOut removes one hook. If others would move up, something idle keeps its place.
func (h jsonHooks) takeOut(groups node, hook wiredHook) {
	handlers := groups.items()[hook.group].get("hooks")
	if h.positional() && hook.index < len(handlers.items())-1 {
		handlers.items()[hook.index].replace(encode(handler{Type: "command", Command: "exit 0"}))
		return
	}
	handlers.drop(hook.index)
	if len(handlers.items()) == 0 && (!h.positional() || hook.group == len(groups.items())-1) {
		groups.drop(hook.group)
	}
}

// jsonServer is our entry under "mcpServers".
type jsonServer struct{ call }

func (jsonServer) listed(text string) (words []string, keys int, err error) {
	root, err := parseJSON(text)
	if entry := root.get("mcpServers").get(entryName); entry.value != nil {
		return entry.words(), len(entry.keys()), nil
	}
	return nil, 0, err
}

func (s jsonServer) write(text string) (string, error) {
	return editJSON(text, func(root node) error {
		servers, err := root.ensure("mcpServers", "{}")
		if err != nil {
			return err
		}
		entry, err := servers.ensure(entryName, "{}")
		if err == nil {
			entry.setWords(s.words())
		}
		return err
	})
}

func (jsonServer) erase(text string) (string, error) {
	return editJSON(text, func(root node) error {
		servers := root.get("mcpServers")
		servers.drop(servers.index(entryName))
		root.prune("mcpServers")
		return nil
	})
}
