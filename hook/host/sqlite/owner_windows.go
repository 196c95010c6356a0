package sqlite

import (
	"io/fs"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// couldLockOut is false, since a new file takes its permissions from the folder.
func couldLockOut(string, fs.FileInfo) bool { return false }

func checkReadable(path string) error {
	file, err := store.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}
