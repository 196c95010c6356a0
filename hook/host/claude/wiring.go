package claude

import (
	"path/filepath"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/install"
)

// sharedEvents are all known to 2.0.76. Releases share settings.json, and up to 2.1.100
// one unknown event makes them skip all of it, with the owner's deny rules and guards.
// The oldest also ignore Async, so none of these hooks may wait for anything.
var sharedEvents = []install.Event{
	{Name: "PreToolUse", Timeout: install.ShortTimeout},
	{Name: "SessionStart", Timeout: install.ShortTimeout},
	{Name: "UserPromptSubmit", Timeout: install.LongTimeout},
	{Name: "PostToolUse", Async: true, Timeout: install.LongTimeout},
	{Name: "Notification", Matcher: "permission_prompt", Async: true, Timeout: install.LongTimeout},
	{Name: "Stop", Async: true, Timeout: install.LongTimeout},
	{Name: "SubagentStop", Async: true, Timeout: install.LongTimeout},
	{Name: "SessionEnd", Async: true, Timeout: install.LongTimeout},
}

// newerEvents go in a plugin in the skills folder. Every release that loads one
// from there knows them and honours Async, which is not so of Interrupt.
var newerEvents = []install.Event{
	{Name: "PostToolBatch", Async: true, Timeout: install.LongTimeout},
	{Name: "PermissionRequest", Async: true, Timeout: dialogTimeout + install.LongTimeout},
}

// slashCommand is a command and not a skill, because 2.0.76 lets only the model invoke a skill.
const slashCommand = install.WholeFile(`---
name: tripwire
description: Show the tool calls that your agents were refused
argument-hint: "[peek | path]"
disable-model-invocation: true
---
A hook answers /tripwire, so if you read this, tripwire's hooks did not run.
Say so, and ask the user to run ` + "`tripwire status`" + ` in a terminal. Call no tool.
`)

func wire(site install.Site) install.Wiring {
	settings, state := filepath.Join(site.Dir, "settings.json"), site.Dir+".json"
	if site.Moved {
		state = filepath.Join(site.Dir, ".claude.json")
	}
	w := wiringIn(site, settings, state)
	w.Files = append(w.Files,
		install.In(filepath.Join(site.Dir, "skills", "tripwire-events", "hooks", "hooks.json"), install.JSONHooks{Call: site.Hook, Events: newerEvents}),
		manifest(filepath.Join(site.Dir, "skills", "tripwire-events"), "tripwire-events"),
	)
	w.Review = install.OffSwitches(settings, install.OffSwitch{Path: "disableAllHooks", Value: "true", Says: "disableAllHooks is true"})
	w.FirstUse = "start a new Claude Code session"
	w.OldRisk = "Claude Code up to 2.1.100 skips that whole file for them, with your deny rules and guard hooks"
	return w
}

// wirePlugin may be given to any release. Its newer events are in a file of their own,
// so one that does not know them skips only that, and never a file of the owner's.
func wirePlugin(site install.Site) install.Wiring {
	w := wiringIn(site, filepath.Join(site.Dir, "hooks", "hooks.json"), filepath.Join(site.Dir, ".mcp.json"))
	w.Files = append(w.Files,
		install.In(filepath.Join(site.Dir, "hooks", "newer.json"), install.JSONHooks{Call: site.Hook, Events: newerEvents}),
		manifest(site.Dir, "tripwire", `"hooks": "./hooks/newer.json"`),
	)
	w.FirstUse = "start Claude Code with --plugin-dir " + site.Dir
	return w
}

func wiringIn(site install.Site, hooksFile, serversFile string) install.Wiring {
	return install.Wiring{
		Files: []install.File{
			install.In(hooksFile, install.JSONHooks{Call: site.Hook, Events: sharedEvents}),
			install.In(serversFile, install.Server{Call: site.Server, List: install.JSONServers("mcpServers")}),
			install.In(filepath.Join(site.Dir, "commands", "tripwire.md"), slashCommand),
		},
		Retired: []install.File{install.In(filepath.Join(site.Dir, "skills", "tripwire", "SKILL.md"), slashCommand)},
		Note:    "In it, /tripwire shows what was refused.",
	}
}

// manifest has the version of the plugin's layout. The binary that it runs has its own.
func manifest(dir, name string, members ...string) install.File {
	members = append(members, `"author": {"name": "The tripwire authors"}`)
	return install.In(filepath.Join(dir, ".claude-plugin", "plugin.json"), install.WholeFile(`{
  "name": "`+name+`",
  "version": "1.0.0",
  "description": "Records every tool call that the agent was refused",
  `+strings.Join(members, ",\n  ")+`
}
`))
}
