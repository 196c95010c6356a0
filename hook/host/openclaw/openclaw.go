// Package openclaw is the adapter for the OpenClaw assistant. docs/hosts/openclaw.md says what it shows.
package openclaw

import (
	"path/filepath"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// Host is OpenClaw.
var Host = &host.Host{
	Name: "openclaw", Title: "OpenClaw", Command: "openclaw",
	Folder:         host.Folder{Name: folderName, Variable: "OPENCLAW_STATE_DIR", ParentVariable: "OPENCLAW_HOME"},
	ShellVariables: []string{"OPENCLAW_SHELL"},
	Wire:           wire,
	Hooks:          hooks{},
	Store: host.Store{
		Archives: archives,
		Formats:  []host.Format{eventTable, files{newFileDecoder}},
	},
}

const (
	folderName   = ".openclaw"
	databaseName = "openclaw-agent.sqlite"
)

func archives(dir string) (found []host.Archive) {
	for _, pattern := range []string{"agents/*/agent/" + databaseName, "agents/*/sessions/*.jsonl*"} {
		found = append(found, host.Archive{Root: dir, Pattern: pattern})
		if filepath.Base(dir) == folderName { // Beside it lie the folders of --profile.
			found = append(found, host.Archive{Root: filepath.Dir(dir), Pattern: folderName + "-*/" + pattern})
		}
	}
	return found
}
