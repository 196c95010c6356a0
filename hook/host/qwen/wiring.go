package qwen

import (
	"path/filepath"
	"time"

	"github.com/agent-tripwire/tripwire/hook/install"
)

var wiredEvents = []install.Event{
	{Name: "PreToolUse", Timeout: install.ShortTimeout},
	{Name: "SessionStart", Timeout: install.ShortTimeout},
	{Name: "UserPromptSubmit", Timeout: install.ShortTimeout}, // It also follows each batch of calls.
	{Name: "PostToolBatch", Async: true, Timeout: install.LongTimeout},
	{Name: "Notification", Matcher: "permission_prompt", Timeout: install.ShortTimeout, Optional: true},
	{Name: "Stop", Timeout: install.LongTimeout},
	{Name: "SessionEnd", Timeout: install.LongTimeout},
}

// slashCommand is a prompt that the UserPromptSubmit hook answers, so it never reaches the model.
const slashCommand = install.WholeFile(`---
description: Show the tool calls that your agents were refused
disable-model-invocation: true
---
tripwire {{args}}
`)

func wire(site install.Site) install.Wiring {
	settings := filepath.Join(site.Dir, "settings.json")
	return install.Wiring{
		Files: []install.File{
			install.In(settings,
				// Up to 0.23 a timeout is in milliseconds. Later releases count seconds, but still read a number this large so.
				install.JSONHooks{Call: site.Hook, Events: wiredEvents, TimeoutUnit: time.Millisecond, Named: true},
				install.Server{Call: site.Server, List: install.JSONServers("mcpServers")},
			),
			install.In(filepath.Join(site.Dir, "commands", "tripwire.md"), slashCommand),
		},
		Review:   install.OffSwitches(settings, install.OffSwitch{Path: "disableAllHooks", Value: "true", Says: "disableAllHooks is true"}),
		FirstUse: "start a new Qwen Code session",
		Note:     "In it, /tripwire shows what was refused.",
	}
}
