// Package codex is the adapter for OpenAI's Codex CLI. docs/hosts/codex.md says what it shows.
package codex

import (
	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// Host is Codex.
var Host = &host.Host{
	Name: "codex", Title: "Codex", Command: "codex",
	Folder:         host.Folder{Name: ".codex", Variable: "CODEX_HOME"},
	ShellVariables: []string{"CODEX_THREAD_ID", "CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"},
	Wire:           wire,
	Hooks:          hooks{},
	Store: host.Store{
		Archives: func(dir string) []host.Archive {
			return []host.Archive{{Root: dir, Pattern: "sessions/**"}, {Root: dir, Pattern: "archived_sessions/**"}}
		},
		Formats:  []host.Format{jsonl.Decoder(newDecoder)},
		Revision: 1,
		Resume:   func(session string) []string { return []string{"codex", "resume", session} },
	},
}

// Codex's own tools. Hooks know the shell by another name than the model does, and rows follow the hooks.
const (
	shellTool  = "exec_command"
	shellName  = "Bash"
	patchTool  = "apply_patch"
	scriptTool = "exec"
	waitTool   = "wait" // For a script that is still running.
)

func nameCall(call *hook.Call, name string) {
	call.Name = name
	if call.Server, call.Tool = host.SplitName(name); name == shellTool {
		call.Name = shellName
	}
}
