// Package qwen is the adapter for Qwen Code. docs/hosts/qwen.md says what it shows.
package qwen

import (
	"os"
	"path/filepath"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// Host is Qwen Code.
var Host = &host.Host{
	Name: "qwen", Title: "Qwen Code", Command: "qwen",
	Folder:             host.Folder{Name: ".qwen", Variable: "QWEN_HOME"},
	ShellVariables:     []string{"QWEN_CODE"},
	PromptsAreCommands: true,
	Wire:               wire,
	Hooks:              hooks{},
	Store: host.Store{
		Archives:  archives,
		Variables: []string{runtimeVariable},
		Formats:   []host.Format{jsonl.Decoder(newDecoder)},
		Resume:    func(session string) []string { return []string{"qwen", "--resume", session} },
	},
}

// runtimeVariable moves the transcripts away from the config.
const runtimeVariable = "QWEN_RUNTIME_DIR"

func archives(dir string) []host.Archive {
	roots := []string{dir}
	if moved := os.Getenv(runtimeVariable); filepath.IsAbs(moved) {
		roots = append(roots, filepath.Clean(moved))
	}
	var all []host.Archive
	for _, root := range roots {
		all = append(all, host.Archive{Root: root, Pattern: "projects/*/chats/**"}, host.Archive{Root: root, Pattern: "projects/*/subagents/**"})
	}
	return all
}

// subagentsOf returns the folder in which a session's subagents write, given its own transcript.
func subagentsOf(transcript, session string) string {
	return filepath.Join(transcript, "..", "..", "subagents", events.Name(filepath.Base(session)))
}
