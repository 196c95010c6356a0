// Package openclaw is the adapter for the OpenClaw assistant. docs/hosts/openclaw.md says what it shows.
package openclaw

import "github.com/agent-tripwire/tripwire/hook/host"

// Host is OpenClaw.
var Host = &host.Host{
	Name: "openclaw", Title: "OpenClaw", Command: "openclaw",
	Folder:         stateFolder,
	ShellVariables: []string{"OPENCLAW_SHELL"},
	Wire:           wire,
	Hooks:          hooks{},
	Store: host.Store{
		Archives: archives,
		Formats:  []host.Format{unreadableLists{}, eventTable, files{newFileDecoder}},
		ToSave:   toSave,
	},
}

var stateFolder = host.Folder{
	Name: folderName, Variable: "OPENCLAW_STATE_DIR", ParentVariable: homeVariable, File: configName, FileVariable: configVariable,
}

// toSave is for the one way of running it that loads no plugin, and deletes its store.
const toSave = "give `openclaw agent exec` a --state-dir called ~/.openclaw-NAME"

const (
	folderName = ".openclaw"
	configName = "openclaw.json"

	homeVariable   = "OPENCLAW_HOME"
	configVariable = "OPENCLAW_CONFIG_PATH"
)
