// Package hermes is the adapter for Nous Research's Hermes Agent. It follows that
// host's documentation and source, and was never run against it.
package hermes

import "github.com/agent-tripwire/tripwire/hook/host"

// Host is Hermes. Its hooks say how each call ended, so no transcript is read.
var Host = &host.Host{
	Name: "hermes", Title: "Hermes", Command: "hermes",
	Folder:         host.Folder{Name: ".hermes", OnWindows: "hermes", Variable: "HERMES_HOME"},
	ShellVariables: []string{"HERMES_AGENT", "HERMES_SESSION_ID"},
	Wire:           wire,
	Hooks:          hooks{},
}
