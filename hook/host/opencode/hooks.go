package opencode

import (
	"os"
	"path/filepath"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsplugin"
)

type hooks struct {
	jsplugin.Hooks
	program program
}

func (h hooks) Decode(p host.Payload) (host.Event, bool) {
	event, understood := h.Hooks.Decode(p)
	if event.Moment == host.BeforeCall {
		event.Call.Server, event.Call.Tool = splitName(event.Call.Name)
	} else {
		event.Paths = h.program.inUse()
	}
	return event, understood
}

// inUse returns the databases that the host above this hook may be writing. A
// plugin is not told which, but the hook has the host's environment.
func (p program) inUse() (paths []string) {
	archive := p.databases()[0]
	entries, _ := os.ReadDir(archive.Root) // With none, the session is told of as one that cannot be seen.
	for _, entry := range entries {
		if fits, _ := filepath.Match(archive.Pattern, entry.Name()); fits {
			paths = append(paths, filepath.Join(archive.Root, entry.Name()))
		}
	}
	return paths
}
