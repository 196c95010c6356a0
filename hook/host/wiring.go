package host

import (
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
	ShortTimeout = 5 * time.Second
	LongTimeout  = 30 * time.Second
	ExitTimeout  = 3 * time.Second // The most that Codex allows there.
)

// Wiring returns the host's wiring for this user.
func (h *Host) Wiring() (Wiring, error) {
	dir, err := h.ConfigDir()
	if err != nil {
		return Wiring{}, err
	}
	return h.Wire(dir, h.Profile() != ""), nil
}
