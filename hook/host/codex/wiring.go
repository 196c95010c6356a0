package codex

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/hook/install/edit"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// exitTimeout is the most that Codex allows a hook at the end of a turn or a session.
const exitTimeout = 3 * time.Second

// None is async: older releases skip such a hook, with a warning at each start.
// They pass over the optional events in silence.
var wiredEvents = []install.Event{
	{Name: "PreToolUse", Timeout: install.ShortTimeout},
	{Name: "SessionStart", Timeout: install.ShortTimeout},
	{Name: "UserPromptSubmit", Timeout: install.LongTimeout},
	{Name: "PostToolUse", Timeout: install.ShortTimeout},
	{Name: "Stop", Timeout: install.LongTimeout},
	{Name: "PermissionRequest", Timeout: install.ShortTimeout, Optional: true},
	{Name: "SubagentStop", Timeout: install.LongTimeout, Optional: true},
	{Name: "Interrupt", Timeout: exitTimeout, Optional: true},
	{Name: "SessionEnd", Timeout: exitTimeout, Optional: true},
}

func wire(site install.Site) install.Wiring {
	files := configFiles{hooks: filepath.Join(site.Dir, "hooks.json"), config: filepath.Join(site.Dir, "config.toml")}
	return install.Wiring{
		Files: []install.File{
			install.In(files.hooks, install.JSONHooks{Call: site.Hook, Events: wiredEvents, Positional: true}),
			install.In(files.config, install.Server{Call: site.Server, List: install.TOMLServers("mcp_servers")}),
		},
		Review:   files.review,
		FirstUse: `start codex, and trust the hooks under "Hooks need review" (until then codex exec skips them in silence)`,
		Note:     "Codex has no custom slash commands, so type tripwire or tripwire peek as a prompt.",
	}
}

type configFiles struct{ hooks, config string }

// hookConfig is the part of config.toml that decides whether hooks run.
type hookConfig struct {
	Features struct{ Hooks *bool }
	// The keys of State are FILE:EVENT:GROUP:INDEX.
	Hooks struct{ State map[string]trustNote }
}

type trustNote struct {
	Enabled     *bool
	TrustedHash string `toml:"trusted_hash"`
}

func (f configFiles) review(found install.Found) (obstacles install.Obstacles, err error) {
	text, err := install.ReadText(f.config)
	if err != nil {
		return obstacles, err
	}
	config, err := edit.ParseTOML[hookConfig](text)
	if err != nil {
		return obstacles, fmt.Errorf("%s: %w", f.config, err)
	}
	if isFalse(config.Features.Hooks) {
		obstacles.Off = "features.hooks is false in " + f.config
	}
	// The oldest releases ask for no trust, and so run hooks with no note at all.
	needsNotes := len(config.Hooks.State) > 0 || found.Heard.IsZero() || found.Heard.Before(store.StampOf(f.config).Modified())
	for _, hook := range found.Hooks {
		note := f.noteOf(config, hook)
		if isFalse(note.Enabled) || note.TrustedHash == "" && needsNotes && !hook.Event.Optional {
			obstacles.Untrusted = append(obstacles.Untrusted, hook.Event.Name)
		}
	}
	return obstacles, nil
}

func (f configFiles) noteOf(config hookConfig, hook install.Hook) (found trustNote) {
	place := fmt.Sprintf(":%s:%d:%d", snakeCase(hook.Event.Name), hook.Group, hook.Index)
	for key, note := range config.Hooks.State {
		path, ok := strings.CutSuffix(key, place)
		if ok && store.SameFile(path, f.hooks) {
			found = note
		}
	}
	return found
}

func isFalse(setting *bool) bool { return setting != nil && !*setting }

func snakeCase(name string) string {
	var snake []rune
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) {
			snake = append(snake, '_')
		}
		snake = append(snake, unicode.ToLower(r))
	}
	return string(snake)
}
