package sqlite

import "io/fs"

// mayCreateBeside is true, since a new file takes its permissions from the folder.
func mayCreateBeside(fs.FileInfo) bool { return true }
