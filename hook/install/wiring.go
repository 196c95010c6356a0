package install

import "time"

// Site is the place that a host's adapter is asked to wire.
type Site struct {
	Dir   string // The host's config folder, or a plugin's. It is absolute.
	Moved bool   // The host's variable chose it.
	// ConfigFile is set if another variable names the host's config file. It is absolute.
	ConfigFile string
	// Hook and Server are what the host is to run.
	Hook, Server Call
}

// Wiring is all that a host needs at one site.
type Wiring struct {
	// Files get our parts, and there is at least one. If the very first part is [Hooks], it decides whether the host is wired.
	Files []File
	// Retired are files that an earlier version wrote. An install takes their parts out.
	Retired []File
	// Review, if it is set, finds what keeps the host from running hooks that are in place.
	Review func(Found) (Obstacles, error)

	// FirstUse is what the owner must do before the host runs the hooks.
	FirstUse string
	// Note is what else the owner should know after the install.
	Note string
	// OldRisk is the harm that the hooks of an earlier version can do, if it is worse than a blocked call.
	OldRisk string
}

// File is one of a host's files, and what we put in it.
type File struct {
	Path  string
	Parts []Part
}

// In returns a file with those parts.
func In(path string, parts ...Part) File { return File{path, parts} }

// Part is one thing that we put in a file. Both methods take and return the file's
// text, which is empty if there is no file, and may be repeated. Only Add changes the claims.
type Part interface {
	Add(text string, ours *Claims) (string, error)
	Remove(text string, ours *Claims) (string, error)
}

// Claims says what in a file is ours, where its looks do not settle it. They are kept in its receipt.
type Claims struct {
	// Entry means that we wrote the server called tripwire.
	Entry bool `json:"entry,omitempty"`
	// Wrappers has each server that we wrapped, and whether it had a list of arguments.
	Wrappers map[string]bool `json:"wrappers,omitempty"`
	// Whole is the hash of a file that is all ours, and Program the tripwire that it runs.
	Whole   string  `json:"whole,omitempty"`
	Program Program `json:"program,omitzero"`
	// Version means that we wrote the file's "version".
	Version bool `json:"version,omitempty"`
	// ByLook is for an install whose receipts we lack: what is just as we write it is ours.
	ByLook bool `json:"by_look,omitempty"`
}

// Hooks is a part that has the host run `tripwire hook`.
type Hooks interface {
	Part
	// Find returns the hooks of any tripwire in a text, and the events that need one and have none.
	Find(text string, ours *Claims) (found []Hook, missing []string, err error)
}

// Hook is one of our hooks that a file holds.
type Hook struct {
	Event        Event
	Group, Index int // Its place among those of its event.
	Program      Program
	// Old means that it is not as this version would write it for that program.
	Old bool
}

// Event is one of a host's events that runs `tripwire hook`.
type Event struct {
	Name, Matcher string
	Async         bool
	Timeout       time.Duration
	// Optional means that the hooks work without it, as they must in a release that lacks it.
	Optional bool
}

// A hook takes milliseconds, so these timeouts only bound a stuck machine.
const (
	ShortTimeout = 5 * time.Second // For a hook that a call or a model waits for.
	LongTimeout  = 30 * time.Second
)

// Found is what a host's review is given.
type Found struct {
	Text  string // That of the hooks' file.
	Hooks []Hook
	Heard time.Time // When a hook last ran.
}

// Obstacles keep a host from running hooks that are in place.
type Obstacles struct {
	Off       string   // The setting that turns them off, and its file.
	Untrusted []string // The events whose hook the owner has not trusted.
}
