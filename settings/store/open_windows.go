package store

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func openToRead(path string) (*os.File, error) {
	return openShared(path, windows.GENERIC_READ, windows.OPEN_EXISTING)
}

func openToAppend(path string) (*os.File, error) {
	const appendOnly = windows.FILE_GENERIC_WRITE &^ windows.FILE_WRITE_DATA
	return openShared(path, windows.GENERIC_READ|appendOnly, windows.OPEN_ALWAYS)
}

// openShared differs from [os.OpenFile] in that others may still rename or remove
// the file: a writer the log that it rotates, and a host its own transcript.
func openShared(path string, access, disposition uint32) (*os.File, error) {
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	var handle windows.Handle
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		handle, err = windows.CreateFile(name, access, share, nil, disposition, windows.FILE_ATTRIBUTE_NORMAL, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
