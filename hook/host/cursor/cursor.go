// Package cursor is the adapter for Cursor's editor and CLI. It was written from their
// documentation and from published payloads, and never run. docs/hosts/cursor.md says what it shows.
package cursor

import (
	"path/filepath"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/install"
)

// Host is Cursor. It has no store, since its transcripts hold no results.
var Host = &host.Host{
	Name: "cursor", Title: "Cursor", Command: "cursor-agent",
	Folder:         host.Folder{Name: ".cursor"},
	ShellVariables: []string{"CURSOR_AGENT"},
	Wire:           wire,
	Hooks:          hooks{},
}

var wiredEvents = []install.Event{
	{Name: "preToolUse", Timeout: install.ShortTimeout},
	{Name: "postToolUseFailure", Timeout: install.ShortTimeout},
	{Name: "postToolUse", Matcher: mcpPrefix + ".*", Timeout: install.ShortTimeout},
	{Name: "beforeSubmitPrompt", Timeout: install.LongTimeout},
}

func wire(site install.Site) install.Wiring {
	return install.Wiring{
		Files: []install.File{
			install.In(filepath.Join(site.Dir, "hooks.json"), install.FlatHooks{Call: site.Hook, Events: wiredEvents}),
			install.In(filepath.Join(site.Dir, "mcp.json"), install.Server{Call: site.Server, List: install.JSONServers("mcpServers")}),
		},
		FirstUse: "send Cursor's agent a prompt",
		Note:     "In it, the prompt `tripwire` shows what was refused. This wiring follows Cursor's documentation and is untried, so run a drill.",
	}
}
