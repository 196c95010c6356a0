// Package claude is the adapter for Anthropic's Claude Code. docs/hosts/claude-code.md says what it shows.
package claude

import (
	"os"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// Host is Claude Code.
var Host = &host.Host{
	Name: "claude-code", Title: "Claude Code", Command: "claude",
	Folder:         host.Folder{Name: ".claude", Variable: "CLAUDE_CONFIG_DIR"},
	ShellVariables: []string{"CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION"},
	InEditor:       inEditor,
	Wire:           wire,
	WirePlugin:     wirePlugin,
	Hooks:          hooks{},
	Stream:         &stream,
	SessionOf:      sessionOf,
	Store: host.Store{
		Archives: archives,
		Formats:  []host.Format{transcripts{newDecoder}},
		Revision: 2,
		Resume:   func(session string) []string { return []string{"claude", "--resume", session} },
	},
}

// inEditor knows a person's terminal by the extension's port, and by the lack of what every release gives its own children.
func inEditor() bool {
	return os.Getenv("CLAUDE_CODE_SSE_PORT") != "" && os.Getenv("CLAUDE_CODE_ENTRYPOINT") == "" && os.Getenv("CLAUDE_CODE_CHILD_SESSION") == ""
}
