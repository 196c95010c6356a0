package claude

import (
	"path/filepath"
	"time"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// PluginWiring returns Claude Code's wiring as the files of a plugin in dir.
func PluginWiring(dir string) host.Wiring {
	w := wiring(dir, true)
	w.HooksFile, w.ServersFile = filepath.Join(dir, "hooks", "hooks.json"), filepath.Join(dir, ".mcp.json")
	w.FirstUse = "start Claude Code with --plugin-dir " + dir
	return w
}

func wiring(dir string, moved bool) host.Wiring {
	state := dir + ".json" // Beside the folder, unless that was moved.
	if moved {
		state = filepath.Join(dir, ".claude.json")
	}
	return host.Wiring{
		HooksFile: filepath.Join(dir, "settings.json"),
		// Only events that 2.0.76 knows. Releases share this file, and up to 2.1.100 one
		// unknown event makes them skip all of it, with the owner's deny rules and guards.
		Events: []host.WiredEvent{
			{Name: "PreToolUse", Timeout: host.ShortTimeout},
			{Name: "SessionStart", Timeout: host.ShortTimeout},
			{Name: "UserPromptSubmit", Timeout: host.LongTimeout},
			{Name: "PostToolUse", Async: true, Timeout: host.LongTimeout},
			{Name: "Notification", Matcher: "permission_prompt", Async: true, Timeout: host.LongTimeout},
			{Name: "Stop", Async: true, Timeout: host.LongTimeout},
			{Name: "SubagentStop", Async: true, Timeout: host.LongTimeout},
			{Name: "SessionEnd", Async: true, Timeout: host.LongTimeout},
		},
		Launch:      host.AnyShell,
		TimeoutUnit: time.Second,
		OffSwitches: []host.OffSwitch{{Path: "disableAllHooks", Value: "true", Says: "disableAllHooks is true"}},
		ServersFile: state,
		SlashFile:   filepath.Join(dir, "skills", "tripwire", "SKILL.md"),
		SlashText: `---
name: tripwire
description: Show the tool calls that your agents were refused
argument-hint: "[peek | path]"
disable-model-invocation: true
---
A hook answers /tripwire, so if you read this, tripwire's hooks did not run.
Say so, and ask the user to run ` + "`tripwire status`" + ` in a terminal. Call no tool.
`,
		FirstUse: "start a new Claude Code session",
		Note:     "In it, /tripwire shows what was refused.",
	}
}
