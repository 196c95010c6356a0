// Package codex is the adapter for OpenAI's Codex CLI. docs/hosts/codex.md says what it shows.
package codex

import (
	"slices"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// Host is Codex.
var Host = &host.Host{
	Name: "codex", Title: "Codex", Command: "codex",
	Folder: host.Folder{Name: ".codex", Variable: "CODEX_HOME"},
	// The last is for older releases, and is set only in the sandbox of macOS.
	ShellVariables: []string{"CODEX_THREAD_ID", "CODEX_CI", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_SANDBOX"},
	Wire:           wire,
	Hooks:          hooks{},
	Stream:         &stream,
	Store: host.Store{
		Archives: func(dir string) []host.Archive {
			return []host.Archive{{Root: dir, Pattern: "sessions/**"}, {Root: dir, Pattern: "archived_sessions/**"}}
		},
		Formats:  []host.Format{jsonl.Decoder(newDecoder)},
		Revision: 2,
		Resume:   func(session string) []string { return []string{"codex", "resume", session} },
	},
}

// Codex's own tools. Hooks know the shell by another name than the model does, and rows follow the hooks.
const (
	shellTool  = "exec_command"
	shellName  = "Bash"
	inputTool  = "write_stdin" // For a command that is still running.
	patchTool  = "apply_patch"
	scriptTool = "exec"
	waitTool   = "wait" // For a script that is still running.
)

// isShellTool knows the names of older releases too.
func isShellTool(name string) bool {
	return slices.Contains([]string{shellTool, "shell_command", "shell", "local_shell", "container.exec"}, name)
}

func nameCall(call *hook.Call, name string) {
	call.Name = name
	call.Server, call.Tool = host.SplitName(name)
	if isShellTool(name) {
		call.Name = shellName
	}
}
