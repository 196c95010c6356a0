package sqlite

import (
	"io/fs"
	"strings"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// viewName is what a database is called in its view.
const viewName = "database"

// view is a file system that holds only the database at that path, and its WAL. Nothing can be written, locked or removed through it.
type view string

// Open implements [fs.FS].
func (v view) Open(name string) (fs.File, error) {
	suffix, ours := strings.CutPrefix(name, viewName)
	if !ours || suffix != "" && suffix != walSuffix {
		return nil, fs.ErrNotExist
	}
	file, err := store.Open(string(v) + suffix)
	if err != nil {
		return nil, err
	}
	return file, nil
}
