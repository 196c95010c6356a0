package copilot

import (
	"encoding/json"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/install"
)

// wiredEvents are in PascalCase, because only then does a payload name its event.
var wiredEvents = []install.Event{
	{Name: "PreToolUse", Timeout: install.ShortTimeout},
	{Name: "SessionStart", Timeout: install.ShortTimeout},
	{Name: "UserPromptSubmit", Timeout: install.LongTimeout},
	{Name: "PostToolUse", Timeout: install.ShortTimeout},
	{Name: "notification", Timeout: dialogTimeout + install.LongTimeout},
	{Name: "Stop", Timeout: install.LongTimeout},
	{Name: "SessionEnd", Timeout: install.LongTimeout},
}

const slashCommand = install.WholeFile(`---
name: tripwire
description: Show the tool calls that your agents were refused
disable-model-invocation: true
---
A hook answers /tripwire, so if you read this, tripwire's hooks did not run.
Say so, and ask the user to run ` + "`tripwire status`" + ` in a terminal. Call no tool.
`)

type handler struct {
	Type       string `json:"type"`
	Bash       string `json:"bash,omitempty"`
	PowerShell string `json:"powershell,omitempty"`
	Timeout    int    `json:"timeoutSec"`
}

// hooksFile is a file of our own, so that a release which rejects it keeps the owner's hooks.
func hooksFile(call install.Call) string {
	handlers := map[string][]handler{}
	for _, event := range wiredEvents {
		ours := handler{Type: "command", Bash: call.Line(install.PowerShell), Timeout: int(event.Timeout / time.Second)}
		if runtime.GOOS == "windows" {
			ours.Bash, ours.PowerShell = "", ours.Bash
		}
		handlers[event.Name] = []handler{ours}
	}
	var text strings.Builder
	out := json.NewEncoder(&text)
	out.SetEscapeHTML(false)
	out.SetIndent("", "  ")
	_ = out.Encode(struct { // Plain values cannot fail.
		Version int                  `json:"version"`
		Hooks   map[string][]handler `json:"hooks"`
	}{1, handlers})
	return text.String()
}

func wire(site install.Site) install.Wiring {
	return install.Wiring{
		Files: []install.File{
			install.In(filepath.Join(site.Dir, "hooks", "tripwire.json"), install.HookFile{Call: site.Hook, Text: hooksFile}),
			install.In(filepath.Join(site.Dir, "mcp-config.json"), install.Server{Call: site.Server, List: install.JSONServers("mcpServers")}),
			install.In(filepath.Join(site.Dir, "skills", "tripwire", "SKILL.md"), slashCommand),
		},
		Review:   review(site.Dir),
		FirstUse: "start a new Copilot CLI session",
		Note:     "In it, /tripwire shows what was refused.",
	}
}

// review looks in both files in which releases keep their settings.
func review(dir string) func(install.Found) (install.Obstacles, error) {
	off := install.OffSwitch{Path: "disableAllHooks", Value: "true", Says: "disableAllHooks is true"}
	return func(install.Found) (install.Obstacles, error) {
		for _, name := range []string{"settings.json", "config.json"} {
			file := filepath.Join(dir, name)
			text, err := install.ReadText(file)
			if err != nil {
				return install.Obstacles{}, err
			}
			if found, err := install.OffSwitches(file, off)(install.Found{Text: text}); err != nil || found.Off != "" {
				return found, err
			}
		}
		return install.Obstacles{}, nil
	}
}
