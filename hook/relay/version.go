package relay

import (
	"time"

	"github.com/agent-tripwire/tripwire/settings"
)

// coarsestTimestamp is how long two changes to a file can get the same time.
const coarsestTimestamp = 2 * time.Second

// version tells one state of a file or folder from the next. A missing one has the zero version.
type version struct {
	inode   uint64
	changed time.Time
}

// homeVersion changes whenever the settings or the drill's switch may have.
// The zero homeVersion is unknown.
type homeVersion struct {
	known          bool
	folder, config version
}

// versionOf never waits for the disk.
func versionOf(home settings.Home) homeVersion {
	folder, folderKnown := cachedVersion(string(home))
	config, configKnown := cachedVersion(home.ConfigPath())
	settled := time.Since(folder.changed) > coarsestTimestamp && time.Since(config.changed) > coarsestTimestamp
	return homeVersion{folderKnown && configKnown && settled, folder, config}
}
