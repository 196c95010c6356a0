// Package copilot is the adapter for GitHub Copilot CLI. docs/hosts/copilot.md says what it shows.
package copilot

import (
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// Host is Copilot CLI.
var Host = &host.Host{
	Name: "copilot", Title: "Copilot CLI", Command: "copilot",
	Folder:         host.Folder{Name: ".copilot", Variable: "COPILOT_HOME"},
	ShellVariables: []string{"COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"},
	Wire:           wire,
	Hooks:          hooks{},
	Store: host.Store{
		Archives: archives,
		Formats:  []host.Format{jsonl.Decoder(newDecoder)},
		Resume:   func(session string) []string { return []string{"copilot", "--resume=" + session} },
	},
}

const (
	sessionsFolder = "session-state"
	transcriptName = "events.jsonl"
)

func archives(dir string) []host.Archive {
	return []host.Archive{
		{Root: dir, Pattern: sessionsFolder + "/*/" + transcriptName + "*"},
		{Root: dir, Pattern: sessionsFolder + "/*.jsonl*"}, // Early releases gave a session no folder.
	}
}
