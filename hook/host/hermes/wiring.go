package hermes

import (
	"path/filepath"
	"time"

	"github.com/agent-tripwire/tripwire/hook/host"
)

func wiring(dir string, _ bool) host.Wiring {
	config := filepath.Join(dir, "config.yaml")
	return host.Wiring{
		HooksFile: config,
		Events: []host.WiredEvent{
			{Name: "pre_tool_call", Timeout: host.ShortTimeout},
			{Name: "post_tool_call", Timeout: host.ShortTimeout},
			{Name: "post_approval_response", Timeout: host.ShortTimeout},
		},
		Launch:      host.SplitLine,
		TimeoutUnit: time.Second,
		ServersFile: config,
		FirstUse:    "start hermes in a terminal, and approve the three hooks when it asks",
		Note:        "This wiring follows Hermes's source and docs, and has not been run against Hermes.",
	}
}
