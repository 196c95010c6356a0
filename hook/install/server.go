package install

import (
	"path/filepath"
	"slices"
)

// entryName is what our MCP server and our hooks are called in a host's config.
const entryName = "tripwire"

// Server is our MCP server. It leaves alone one of that name that the owner wrote.
type Server struct {
	Call Call
	List ServerList
}

// ServerList is how one kind of file lists MCP servers. Its methods are about the one called tripwire.
type ServerList interface {
	// Listed returns its command, or nil if there is none, and the number of its settings.
	Listed(text string) (words []string, keys int, err error)
	// Write adds it, or points it at another command and keeps its other settings.
	Write(text string, words []string) (string, error)
	Erase(text string) (string, error)
}

func (s Server) claimed(words []string, keys int, c *Claims) bool {
	found, ok := s.Call.MadeBy(words)
	return ok && (c.Entry || c.ByLook && keys == 2 && filepath.IsAbs(found.Program.Path))
}

// Add implements [Part].
func (s Server) Add(text string, c *Claims) (string, error) {
	words, keys, err := s.List.Listed(text)
	if err != nil {
		return "", err
	}
	if words != nil && !s.claimed(words, keys, c) {
		c.Entry = false
		return "", skipped{"another MCP server is called " + entryName}
	}
	if !slices.Equal(words, s.Call.Words()) {
		text, err = s.List.Write(text, s.Call.Words())
	}
	c.Entry = err == nil
	return text, err
}

// Remove implements [Part].
func (s Server) Remove(text string, c *Claims) (string, error) {
	words, keys, err := s.List.Listed(text)
	if err != nil || !s.claimed(words, keys, c) {
		return text, err
	}
	return s.List.Erase(text)
}
