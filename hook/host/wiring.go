package host

import (
	"path/filepath"
	"time"
)

// Wiring says where and how a host is told about tripwire. Paths are absolute.
type Wiring struct {
	HooksFile string // JSON, or YAML if it ends in .yaml.
	Events    []WiredEvent
	Launch    Launch
	// TimeoutUnit is what the hooks file counts in.
	TimeoutUnit time.Duration
	// NamedHooks means that the host shows a hook's name in place of its command.
	NamedHooks bool
	// TrustFile is where the host notes, by position, which hooks the owner has trusted.
	TrustFile string
	// OffSwitches are the settings in the hooks file that keep our hooks from running.
	OffSwitches []OffSwitch

	ServersFile string // Where MCP servers are listed: JSON, TOML or YAML, by its ending.

	SlashFile, SlashText string // The definition of /tripwire, if the host can have one.

	// FirstUse is what the owner must do before the host runs the hooks.
	FirstUse string
	// Note is what else the owner should know after the install.
	Note string
}

// WiredEvent is one event that runs `tripwire hook`.
type WiredEvent struct {
	Name, Matcher string
	Async         bool
	Timeout       time.Duration
}

// OffSwitch is a setting, as a gjson path, and the value that turns hooks off.
type OffSwitch struct{ Path, Value, Says string }

// Launch is how a host starts a hook.
type Launch int

// The ways to start a hook.
const (
	AnyShell    Launch = iota // A line for a POSIX shell, or on Windows for Git Bash, PowerShell or cmd.exe.
	Shell                     // A line for a POSIX shell, or on Windows for PowerShell.
	StrictShell               // The same, but a hook that fails blocks the call.
	SplitLine                 // A line that the host splits into words itself.
)

// A hook takes milliseconds, so these only bound a stuck machine.
const (
	beforeCall = 5 * time.Second
	afterCall  = 30 * time.Second
	atExit     = 3 * time.Second // The most that Codex allows there.
)

// Wiring returns the host's wiring for this user.
func (h *Host) Wiring() (Wiring, error) {
	dir, err := h.ConfigDir()
	if err != nil {
		return Wiring{}, err
	}
	return h.wiring(dir, h.Profile() != ""), nil
}

// PluginWiring returns Claude Code's wiring as the files of a plugin in dir.
func PluginWiring(dir string) Wiring {
	w := claudeCodeWiring(dir, true)
	w.HooksFile, w.ServersFile = filepath.Join(dir, "hooks", "hooks.json"), filepath.Join(dir, ".mcp.json")
	w.FirstUse = "start Claude Code with --plugin-dir " + dir
	return w
}

func claudeCodeWiring(dir string, moved bool) Wiring {
	state := dir + ".json" // Beside the folder, unless that was moved.
	if moved {
		state = filepath.Join(dir, ".claude.json")
	}
	return Wiring{
		HooksFile: filepath.Join(dir, "settings.json"),
		// Only events that 2.0.76 knows. Releases share this file, and up to 2.1.100 one
		// unknown event makes them skip all of it, with the owner's deny rules and guards.
		Events: []WiredEvent{
			{Name: "PreToolUse", Timeout: beforeCall},
			{Name: "SessionStart", Timeout: beforeCall},
			{Name: "UserPromptSubmit", Timeout: afterCall},
			{Name: "PostToolUse", Async: true, Timeout: afterCall},
			{Name: "Notification", Matcher: "permission_prompt", Async: true, Timeout: afterCall},
			{Name: "Stop", Async: true, Timeout: afterCall},
			{Name: "SubagentStop", Async: true, Timeout: afterCall},
			{Name: "SessionEnd", Async: true, Timeout: afterCall},
		},
		Launch:      AnyShell,
		TimeoutUnit: time.Second,
		OffSwitches: []OffSwitch{{"disableAllHooks", "true", "disableAllHooks is true"}},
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

func codexWiring(dir string, _ bool) Wiring {
	config := filepath.Join(dir, "config.toml")
	return Wiring{
		HooksFile: filepath.Join(dir, "hooks.json"),
		// Only the cue in mid-turn is async: `codex exec` ends without waiting for those.
		Events: []WiredEvent{
			{Name: "PreToolUse", Timeout: beforeCall},
			{Name: "SessionStart", Timeout: beforeCall},
			{Name: "UserPromptSubmit", Timeout: afterCall},
			{Name: "PostToolUse", Async: true, Timeout: afterCall},
			{Name: "Stop", Timeout: afterCall},
			{Name: "SubagentStop", Timeout: afterCall},
			{Name: "Interrupt", Timeout: atExit},
			{Name: "SessionEnd", Timeout: atExit},
		},
		Launch:      Shell,
		TimeoutUnit: time.Second,
		TrustFile:   config,
		ServersFile: config,
		FirstUse:    `start codex, and trust the hooks under "Hooks need review" (until then codex exec skips them in silence)`,
		Note:        "Codex has no custom slash commands, so type tripwire or tripwire peek as a prompt.",
	}
}

func geminiWiring(dir string, _ bool) Wiring {
	config := filepath.Join(dir, "settings.json")
	return Wiring{
		HooksFile: config,
		Events: []WiredEvent{
			{Name: "BeforeTool", Timeout: beforeCall},
			{Name: "SessionStart", Timeout: beforeCall},
			{Name: "BeforeAgent", Timeout: afterCall},
			{Name: "BeforeModel", Timeout: beforeCall},
			{Name: "AfterAgent", Timeout: afterCall},
			{Name: "SessionEnd", Timeout: afterCall},
		},
		Launch:      StrictShell,
		TimeoutUnit: time.Millisecond,
		NamedHooks:  true,
		OffSwitches: []OffSwitch{
			{"hooksConfig.enabled", "false", "hooksConfig.enabled is false"},
			{`hooksConfig.disabled.#(=="tripwire")`, "tripwire", "hooksConfig.disabled lists tripwire"},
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

func hermesWiring(dir string, _ bool) Wiring {
	config := filepath.Join(dir, "config.yaml")
	return Wiring{
		HooksFile: config,
		Events: []WiredEvent{
			{Name: "pre_tool_call", Timeout: beforeCall},
			{Name: "post_tool_call", Timeout: beforeCall},
			{Name: "post_approval_response", Timeout: beforeCall},
		},
		Launch:      SplitLine,
		TimeoutUnit: time.Second,
		ServersFile: config,
		FirstUse:    "start hermes in a terminal, and approve the three hooks when it asks",
		Note:        "This wiring follows Hermes's source and docs, and has not been run against Hermes.",
	}
}
