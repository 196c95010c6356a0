// Package store keeps tripwire's private files: it replaces, stamps and locks
// them, loads and saves JSON state, and reads text in bounded memory.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/robustio"
)

// Nobody but the owner may read tripwire's folders and files.
const (
	DirMode  = 0o700
	FileMode = 0o600
)

// Replace writes a private file, and its folder if need be. Readers, and
// the next start after a crash, see either the old content or the new.
func Replace(path string, data []byte) error { return replace(path, data, (*os.File).Sync) }

// ReplaceCache is Replace without the wait for the disk, for what costs less to make again after a crash.
func ReplaceCache(path string, data []byte) error { return replace(path, data, skipSync) }

func skipSync(*os.File) error { return nil }

func replace(path string, data []byte, sync func(*os.File) error) error {
	dir := filepath.Dir(path)
	temp, err := os.CreateTemp(dir, ".new-*")
	if err != nil {
		if err := os.MkdirAll(dir, DirMode); err != nil {
			return err
		}
		temp, err = os.CreateTemp(dir, ".new-*")
	}
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, sync(temp), temp.Close()); err == nil {
		err = robustio.Rename(temp.Name(), path) // Windows replaces no file while a reader has it open.
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// MissingFolders returns those above a file that do not exist, the deepest first.
func MissingFolders(path string) []string {
	var missing []string
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, dir)
	}
	return missing
}

// Open opens a regular file for reading. Opening a pipe would wait for a writer, and hold up a call.
// Like [OpenToAppend], it keeps nobody from renaming or removing the file, on any system.
func Open(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return openToRead(path)
}

// OpenToAppend opens a private file for adding to its end and for reading, and makes it if need be.
func OpenToAppend(path string) (*os.File, error) { return openToAppend(path) }

// Stamp tells one version of a file from the next without reading it.
// A file that is not there has the zero Stamp.
type Stamp struct{ size, modified int64 }

// StampOf returns the current Stamp of a file.
func StampOf(path string) Stamp {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}
	}
	return Stamp{info.Size(), info.ModTime().UnixNano()}
}

// Modified returns when the file was last written.
func (s Stamp) Modified() time.Time { return time.Unix(0, s.modified) }

// SameFile reports whether two paths lead to one file that exists.
func SameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Cause words why a file could not be replaced. It leaves out the path, which is
// a new temporary file's each time, so that one fault always reads the same.
func Cause(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return err.Error()
}
