// Package relay follows the tool calls in an MCP conversation, and tells the
// recorder how each one ended.
//
// Packages stdio and proxy move the bytes. Each makes a [Conversation], a
// [Channel] for each connection or exchange, and feeds a [Reader] with what
// passes in each direction. Nothing here makes them wait for the disk.
package relay

import (
	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/settings"
)

// Options are what both relays need.
type Options struct {
	// Name is the rows' source. Empty means the name that the server gives itself.
	Name string
	// Folder is where the client's session was started, if that is known.
	Folder   string
	Recorder *hook.Recorder
	// Drill reads the drill's switch. It may wait for the disk.
	Drill func(*settings.Settings) hook.Drill
}
