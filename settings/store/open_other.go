//go:build !windows

package store

import (
	"os"
	"syscall"
)

func openToRead(path string) (*os.File, error) {
	// On a regular file the flag only spares os four calls to set it and clear it again.
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func openToAppend(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, FileMode)
}
