//go:build unix

package sqlite

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// couldLockOut reports whether SQLite could make a WAL that the database's owner cannot write. It makes
// one if the host closes the file just as it is opened. As root, it gives that to the owner.
func couldLockOut(path string, database fs.FileInfo) bool {
	stat, ok := database.Sys().(*syscall.Stat_t)
	if os.Geteuid() == 0 || ok && int(stat.Uid) == os.Geteuid() {
		return false
	}
	return unix.Faccessat(unix.AT_FDCWD, filepath.Dir(path), unix.W_OK, unix.AT_EACCESS) == nil
}

// checkReadable does not open the file, since closing it would end every lock that this process has on it.
func checkReadable(path string) error {
	return unix.Faccessat(unix.AT_FDCWD, path, unix.R_OK, unix.AT_EACCESS)
}
