// Package pi is the adapter for the pi coding agent. docs/hosts/pi.md says what it shows.
package pi

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/install"
)

// Host is pi.
var Host = &host.Host{
	Name: "pi", Title: "pi", Command: "pi",
	Folder:         host.Folder{Name: "agent", Parent: ".pi", Variable: "PI_CODING_AGENT_DIR"},
	ShellVariables: []string{"PI_CODING_AGENT", "PI_SESSION_ID"},
	Wire:           wire,
	Hooks:          hooks{},
	Store: host.Store{
		Archives:  archives,
		Variables: []string{sessionsVariable},
		Formats:   []host.Format{jsonl.Decoder(newDecoder)},
		Resume:    func(session string) []string { return []string{"pi", "--session", session} },
	},
}

const sessionsVariable = "PI_CODING_AGENT_SESSION_DIR"

// archives passes over a relative sessionDir, which names another folder in each project.
func archives(dir string) []host.Archive {
	found := []host.Archive{{Root: dir, Pattern: "sessions/**"}}
	settings, _ := install.ReadText(filepath.Join(dir, "settings.json")) // pi cannot use one that cannot be read.
	for _, moved := range []string{os.Getenv(sessionsVariable), gjson.Get(settings, "sessionDir").Str} {
		if user, err := os.UserHomeDir(); err == nil && strings.HasPrefix(moved, "~/") {
			moved = filepath.Join(user, moved[1:])
		}
		if filepath.IsAbs(moved) {
			found = append(found, host.Archive{Root: moved, Pattern: "*.jsonl"})
		}
	}
	return found
}
