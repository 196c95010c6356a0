package gemini

import (
	"path/filepath"
	"time"

	"github.com/agent-tripwire/tripwire/hook/install"
)

var wiredEvents = []install.Event{
	{Name: "BeforeTool", Timeout: install.ShortTimeout},
	{Name: "SessionStart", Timeout: install.ShortTimeout},
	{Name: "BeforeAgent", Timeout: install.LongTimeout},
	{Name: "BeforeModel", Timeout: install.ShortTimeout},
	{Name: "Notification", Timeout: install.ShortTimeout, Optional: true},
	{Name: "AfterAgent", Timeout: install.LongTimeout},
	{Name: "SessionEnd", Timeout: install.LongTimeout},
}

const slashCommand = install.WholeFile(`# The BeforeAgent hook answers this prompt, so it never reaches the model.
description = "Show the tool calls that your agents were refused"
prompt = "tripwire {{args}}"
`)

func wire(site install.Site) install.Wiring {
	settings := filepath.Join(site.Dir, "settings.json")
	return install.Wiring{
		Files: []install.File{
			install.In(settings,
				install.JSONHooks{Call: site.Hook, Shell: install.PowerShell, Events: wiredEvents, TimeoutUnit: time.Millisecond, Named: true},
				install.Server{Call: site.Server, List: install.JSONServers("mcpServers")},
			),
			install.In(filepath.Join(site.Dir, "commands", "tripwire.toml"), slashCommand),
		},
		Review: install.OffSwitches(settings,
			install.OffSwitch{Path: "hooksConfig.enabled", Value: "false", Says: "hooksConfig.enabled is false"},
			install.OffSwitch{Path: `hooksConfig.disabled.#(=="tripwire")`, Value: "tripwire", Says: "hooksConfig.disabled lists tripwire"},
		),
		FirstUse: "start a new Gemini CLI session in a folder that you trust (it runs no hooks in others)",
		Note:     "In it, /tripwire shows what was refused.",
	}
}
