//go:build unix

package sqlite

import (
	"io/fs"
	"os"
	"syscall"
)

// mayCreateBeside reports whether a file that SQLite makes beside a database will be its owner's. As root, SQLite sees to that.
func mayCreateBeside(database fs.FileInfo) bool {
	stat, ok := database.Sys().(*syscall.Stat_t)
	return os.Geteuid() == 0 || ok && int(stat.Uid) == os.Geteuid()
}
