package process

import "golang.org/x/sys/unix"

// macOS has no directReader, since without cgo a signal cannot be sent to one thread.
type directReader struct{}

func newDirectReader(int, []unix.PollFd) *directReader { return nil }

func (*directReader) read([]byte) int { return 0 }
func (*directReader) close()          {}
