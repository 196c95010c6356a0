package install

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/install/edit"
)

// Wrapping returns the stdio servers in an MCP client's JSON config, each behind
// `tripwire wrap`. With no names it is all of them.
func Wrapping(p Program, path string, names []string) (*Target, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	return servers(p, path, names), nil
}

// AndWrapped returns the targets and every MCP config that was wrapped from this
// home, in the order in which to uninstall them.
func AndWrapped(p Program, targets []*Target) []*Target {
	for _, r := range receipts(p.Home) {
		if !r.Wrapped {
			continue
		}
		// A host's file may be wrapped too. Its bytes come back if the later edit is undone first.
		if t := servers(p, r.Path, nil); t.files[0].editedLast(p.Home) {
			targets = slices.Insert(targets, 0, t)
		} else {
			targets = append(targets, t)
		}
	}
	return targets
}

func servers(p Program, path string, names []string) *Target {
	w := wrappers{p, names}
	c := &config{path: path, parts: []Part{w}, wrapped: &w}
	return &Target{Title: "MCP config", Wiring: Wiring{FirstUse: "restart the app that reads it"}, program: p, files: []*config{c}}
}

// wrappers is `tripwire wrap` in front of a config's servers.
type wrappers struct {
	program Program
	names   []string
}

// server is one entry of an MCP config.
type server struct {
	edit.Node
	name string
}

// serversIn knows Claude Desktop's and Cursor's form, VS Code's mcp.json and its settings.json.
func serversIn(root edit.Node) []server {
	var all []server
	for _, list := range []edit.Node{root.Get("mcpServers"), root.Get("servers"), root.Get("mcp").Get("servers")} {
		entries := list.Items()
		for i, name := range list.Keys() {
			all = append(all, server{entries[i], name})
		}
	}
	return all
}

func (s server) isStdio() bool {
	return s.Get("command").Text() != "" && slices.Contains([]string{"", "stdio"}, s.Get("type").Text())
}

// chosen returns the stdio servers that were named, or all.
func (w wrappers) chosen(root edit.Node) ([]server, error) {
	stdio := slices.DeleteFunc(serversIn(root), func(s server) bool { return !s.isStdio() })
	var known []string
	for _, s := range stdio {
		known = append(known, fmt.Sprintf("%q", s.name))
	}
	for _, name := range w.names {
		if !slices.ContainsFunc(stdio, func(s server) bool { return s.name == name }) {
			return nil, fmt.Errorf("it has no stdio server %q (it has: %s); an HTTP server needs `tripwire proxy`", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(stdio, func(s server) bool { return len(w.names) > 0 && !slices.Contains(w.names, s.name) }), nil
}

// unwatched names, with the fix, each server that has no relay in front of it. A URL may hold a secret.
func (w wrappers) unwatched(root edit.Node) (notes []string) {
	for _, s := range serversIn(root) {
		if _, _, ours := w.program.recognise(wordsOf(s.Node)); ours {
			continue
		}
		if s.isStdio() {
			notes = append(notes, fmt.Sprintf("Server %q is not watched: name it too, or name none.", s.name))
		} else {
			notes = append(notes, fmt.Sprintf("Server %q is not watched, as it has no command to wrap. If it is on HTTP, put `tripwire proxy` in front of it.", s.name))
		}
	}
	return notes
}

// wrapper returns how many of a server's words are the wrapper's, up to its "--".
func (w wrappers) wrapper(s server) int {
	words := wordsOf(s.Node)
	_, args, ok := w.program.recognise(words)
	if end := slices.Index(words, "--") + 1; ok && args[0] == "wrap" && end < len(words) {
		return end
	}
	return 0
}

// asWritten returns the name in a wrapper that is just as we write one.
func (w wrappers) asWritten(s server) (name string, ok bool) {
	found, args, _ := w.program.recognise(wordsOf(s.Node))
	if w.wrapper(s) > 0 && filepath.IsAbs(found.Path) && args[1] == "--name" && slices.Index(args, "--") == 3 {
		return args[2], true
	}
	return "", false
}

// claimed reports whether we wrapped a server, which may have been renamed since.
func (w wrappers) claimed(s server, c *Claims) (ours, hadArgs bool) {
	if hadArgs, ours = c.Wrappers[s.name]; ours {
		return true, hadArgs
	}
	name, alike := w.asWritten(s)
	hadArgs, ours = c.Wrappers[name]
	return alike && (ours || c.ByLook && name == s.name), hadArgs
}

// stranded reports whether a server has a wrapper like ours whose binary is gone.
func (w wrappers) stranded(s server) bool {
	name, alike := w.asWritten(s)
	_, err := exec.LookPath(wordsOf(s.Node)[0])
	return alike && name == s.name && err != nil
}

func (w wrappers) Add(text string, c *Claims) (string, error) {
	return edit.JSON(text, func(root edit.Node) error {
		servers, err := w.chosen(root)
		if err == nil && len(servers) == 0 {
			return errors.New(strings.Join(append([]string{`it lists no stdio server under "mcpServers" or "servers"`}, w.unwatched(root)...), ". "))
		}
		for _, s := range servers {
			err = errors.Join(err, w.wrap(s, c))
		}
		return err
	})
}

func (w wrappers) wrap(s server, c *Claims) error {
	found, args, ours := w.program.recognise(wordsOf(s.Node))
	wrapper := w.program.command("wrap", "--name", s.name, "--")
	claimed, hadArgs := w.claimed(s, c)
	switch {
	case w.wrapper(s) > 0 && found != w.program && (claimed || w.stranded(s)):
		wrapper = w.program.command(args[:slices.Index(args, "--")+1]...)
		w.unwrap(s, hadArgs)
	case w.wrapper(s) > 0, ours && args[0] == "mcp":
		return nil
	}
	if c.Wrappers == nil {
		c.Wrappers = map[string]bool{}
	}
	c.Wrappers[s.name] = s.Get("args").IsArray()
	if isCommandLine(wordsOf(s.Node)[0]) {
		return fmt.Errorf(`server %q has arguments in its "command"; move them to "args", or name only the other servers`, s.name)
	}
	list, err := s.Ensure("args", "[]")
	if err != nil {
		return fmt.Errorf("server %q: %w", s.name, err)
	}
	command := s.Get("command")
	// The server's own words move as they are written.
	list.Insert(0, edit.Encode(""))
	list.Items()[0].Take(command)
	for _, word := range slices.Backward(wrapper[1:]) {
		list.Insert(0, edit.Encode(word))
	}
	command.Replace(edit.Encode(wrapper[0]))
	return nil
}

// isCommandLine tells "npx -y server", which some clients split and wrap does not, from a path with a space.
func isCommandLine(command string) bool {
	first, _, spaced := strings.Cut(command, " ")
	if _, err := os.Stat(command); err == nil || !spaced {
		return false
	}
	_, err := exec.LookPath(first)
	return err == nil || !strings.ContainsAny(first, `/\`)
}

func (w wrappers) unwrap(s server, hadArgs bool) {
	count := w.wrapper(s)
	if count == 0 {
		return
	}
	list := s.Get("args")
	s.Get("command").Take(list.Items()[count-1])
	for range count {
		list.Drop(0)
	}
	if !hadArgs {
		s.Prune("args")
	}
}

func (w wrappers) Remove(text string, c *Claims) (string, error) {
	return edit.JSON(text, func(root edit.Node) error {
		servers, err := w.chosen(root)
		for _, s := range servers {
			// One that the owner names is unwrapped whoever wrapped it.
			if ours, hadArgs := w.claimed(s, c); ours || len(w.names) > 0 {
				w.unwrap(s, hadArgs)
			}
		}
		return err
	})
}
