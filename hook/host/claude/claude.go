// Package claude is the adapter for Anthropic's Claude Code. docs/hosts/claude-code.md says what it shows.
package claude

import (
	"path/filepath"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// Host is Claude Code.
var Host = &host.Host{
	Name: "claude-code", Title: "Claude Code", Command: "claude",
	Folder:         host.Folder{Name: ".claude", Variable: "CLAUDE_CONFIG_DIR"},
	ShellVariables: []string{"CLAUDECODE"},
	Wire:           wire,
	WirePlugin:     wirePlugin,
	Hooks:          hooks{},
	Store: host.Store{
		Archives: func(dir string) []host.Archive { return []host.Archive{{Root: dir, Pattern: "projects/**"}} },
		Formats:  []host.Format{transcripts{newDecoder}},
		Revision: 1,
		Resume:   func(session string) []string { return []string{"claude", "--resume", session} },
	},
}

// transcripts leaves out the files that a model keeps in a project's memory.
type transcripts struct{ jsonl.Decoder }

func (t transcripts) Holds(path string) bool {
	_, inProject, _ := strings.Cut(filepath.ToSlash(path), "/projects/")
	return t.Decoder.Holds(path) && !strings.Contains(inProject, "/memory/")
}
