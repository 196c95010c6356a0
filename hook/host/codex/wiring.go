package codex

import (
	"path/filepath"
	"time"

	"github.com/agent-tripwire/tripwire/hook/host"
)

func wiring(dir string, _ bool) host.Wiring {
	config := filepath.Join(dir, "config.toml")
	return host.Wiring{
		HooksFile: filepath.Join(dir, "hooks.json"),
		// Only the cue in mid-turn is async: `codex exec` ends without waiting for those.
		Events: []host.WiredEvent{
			{Name: "PreToolUse", Timeout: host.ShortTimeout},
			{Name: "SessionStart", Timeout: host.ShortTimeout},
			{Name: "UserPromptSubmit", Timeout: host.LongTimeout},
			{Name: "PostToolUse", Async: true, Timeout: host.LongTimeout},
			{Name: "Stop", Timeout: host.LongTimeout},
			{Name: "SubagentStop", Timeout: host.LongTimeout},
			{Name: "Interrupt", Timeout: host.ExitTimeout},
			{Name: "SessionEnd", Timeout: host.ExitTimeout},
		},
		Launch:      host.Shell,
		TimeoutUnit: time.Second,
		TrustFile:   config,
		ServersFile: config,
		FirstUse:    `start codex, and trust the hooks under "Hooks need review" (until then codex exec skips them in silence)`,
		Note:        "Codex has no custom slash commands, so type tripwire or tripwire peek as a prompt.",
	}
}
