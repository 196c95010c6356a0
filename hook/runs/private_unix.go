//go:build unix

package runs

import (
	"os"

	"golang.org/x/sys/unix"
)

// isPrivate reports whether dir is a folder that no other user made, or can enter.
func isPrivate(dir string) bool {
	var stat unix.Stat_t
	return unix.Lstat(dir, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR && stat.Mode&0o077 == 0 && int(stat.Uid) == os.Getuid()
}
