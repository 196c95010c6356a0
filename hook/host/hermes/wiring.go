package hermes

import (
	"path/filepath"

	"github.com/agent-tripwire/tripwire/hook/install"
)

var wiredEvents = []install.Event{
	{Name: "pre_tool_call", Timeout: install.ShortTimeout},
	{Name: "post_tool_call", Timeout: install.ShortTimeout},
	{Name: "post_approval_response", Timeout: install.ShortTimeout},
}

func wire(site install.Site) install.Wiring {
	return install.Wiring{
		Files: []install.File{install.In(filepath.Join(site.Dir, "config.yaml"),
			install.YAMLHooks{Call: site.Hook, Shell: install.NoShell, Events: wiredEvents},
			install.Server{Call: site.Server, List: install.YAMLServers("mcp_servers")},
		)},
		FirstUse: "start hermes in a terminal, and approve the three hooks when it asks",
		Note:     "This wiring follows Hermes's source and docs, and has not been run against Hermes.",
	}
}
