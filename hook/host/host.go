// Package host finds the refusals inside agent hosts. Few hosts have an event
// for "this call was refused", so a hook is mostly a cue to read what is new in
// the session's transcript. docs/hosts.md says what each host shows.
//
// [Hook.Run] is one run of a hook. [Scan] and [Scanner] read every transcript,
// and share their place in each with the hooks. [Find] looks one call up again.
//
// Each host has a folder under this one, where it declares a [Host], and a line
// in package all. Nothing here knows a host by name.
package host

import (
	"os"
	"slices"

	"github.com/agent-tripwire/tripwire/hook/install"
)

// Host is one agent host.
type Host struct {
	Name    string // As in `tripwire hook NAME`, and in a row's source.
	Title   string // As its makers write it.
	Command string // What starts it.

	Folder Folder
	// ShellVariables are set by its shell tool, and not in a person's terminal.
	ShellVariables []string
	// InEditor, if it is set, reports that they came from an editor, which gives them to a person's terminal too.
	InEditor func() bool
	// PromptsAreCommands means that an MCP prompt called tripwire would clash with /tripwire.
	PromptsAreCommands bool
	// Wire says what install writes in its config folder, and WirePlugin, if it
	// is set, what it writes in a folder that the host is told to load.
	Wire, WirePlugin func(install.Site) install.Wiring

	Hooks Hooks
	Store Store // The zero Store is for a host that keeps no history.

	// Stream is nil for a host whose output is not read.
	Stream *Stream
	// SessionOf, if it is set, returns the session that a process of the host is in, by its config folder.
	SessionOf func(dir string, pid int) string

	profiles   []Profile // Set by In.
	configFile *string   // Set by WithConfigFile.
}

// IsAbove reports whether this process was started from the host's shell tool.
func (h *Host) IsAbove() bool {
	if h.InEditor != nil && h.InEditor() {
		return false
	}
	return slices.ContainsFunc(h.ShellVariables, func(name string) bool { return os.Getenv(name) != "" })
}
