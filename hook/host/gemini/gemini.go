// Package gemini is the adapter for Google's Gemini CLI. docs/hosts/gemini.md says what it shows.
package gemini

import (
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/geminiwords"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// Host is Gemini CLI.
var Host = &host.Host{
	Name: "gemini", Title: "Gemini CLI", Command: "gemini",
	Folder:             host.Folder{Name: ".gemini", ParentVariable: "GEMINI_CLI_HOME"},
	ShellVariables:     []string{"GEMINI_CLI"},
	PromptsAreCommands: true, // And it renames both of two that clash.
	Wire:               wire,
	Hooks:              hooks{},
	Stream:             &stream,
	Store: host.Store{
		Archives: func(dir string) []host.Archive { return []host.Archive{{Root: dir, Pattern: "tmp/*/chats/**"}} },
		Formats:  []host.Format{jsonl.Decoder(newDecoder), documents{}},
		Revision: 2,
		Resume:   func(session string) []string { return []string{"gemini", "--resume", session} },
	},
}

const (
	shellTool   = geminiwords.ShellTool
	serverLabel = " MCP Server)"
)
