package gemini

import (
	"path/filepath"
	"time"

	"github.com/agent-tripwire/tripwire/hook/host"
)

func wiring(dir string, _ bool) host.Wiring {
	config := filepath.Join(dir, "settings.json")
	return host.Wiring{
		HooksFile: config,
		Events: []host.WiredEvent{
			{Name: "BeforeTool", Timeout: host.ShortTimeout},
			{Name: "SessionStart", Timeout: host.ShortTimeout},
			{Name: "BeforeAgent", Timeout: host.LongTimeout},
			{Name: "BeforeModel", Timeout: host.ShortTimeout},
			{Name: "AfterAgent", Timeout: host.LongTimeout},
			{Name: "SessionEnd", Timeout: host.LongTimeout},
		},
		Launch:      host.StrictShell,
		TimeoutUnit: time.Millisecond,
		NamedHooks:  true,
		OffSwitches: []host.OffSwitch{
			{Path: "hooksConfig.enabled", Value: "false", Says: "hooksConfig.enabled is false"},
			{Path: `hooksConfig.disabled.#(=="tripwire")`, Value: "tripwire", Says: "hooksConfig.disabled lists tripwire"},
		},
		ServersFile: config,
		SlashFile:   filepath.Join(dir, "commands", "tripwire.toml"),
		SlashText: `# The BeforeAgent hook answers this prompt, so it never reaches the model.
description = "Show the tool calls that your agents were refused"
prompt = "tripwire {{args}}"
`,
		FirstUse: "start a new Gemini CLI session in a folder that you trust (it runs no hooks in others)",
		Note:     "In it, /tripwire shows what was refused.",
	}
}
