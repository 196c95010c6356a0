package process

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

// A directReader waits for a pipe's data in read itself, as cat does. A poll
// before each read would add a sixth to the cost of relaying a small message.
//
// The stream's other events are left to a second goroutine. To end a read, it
// puts something that cannot be read in the descriptor's place, and signals the
// thread, whose read the kernel then starts again.
type directReader struct {
	from      int // A copy of the stream's descriptor.
	done      int // An eventfd, which tells the second goroutine to return.
	unwatched chan struct{}
}

// newDirectReader returns a reader for the calling goroutine alone, which lasts
// until one of events happens. It returns nil if descriptors have run out.
func newDirectReader(from int, events []unix.PollFd) *directReader {
	done, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil
	}
	from, err = unix.FcntlInt(uintptr(from), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		_ = unix.Close(done)
		return nil
	}
	runtime.LockOSThread()
	r := &directReader{from, done, make(chan struct{})}
	go r.interruptOn(append([]unix.PollFd{{Fd: int32(done), Events: unix.POLLIN}}, events...), unix.Gettid())
	return r
}

func (r *directReader) interruptOn(events []unix.PollFd, thread int) {
	defer close(r.unwatched)
	for err := error(unix.EINTR); mustRetry(err); {
		_, err = unix.Poll(events, -1)
	}
	_ = unix.Dup3(r.done, r.from, unix.O_CLOEXEC)
	_ = unix.Tgkill(unix.Getpid(), thread, unix.SIGURG) // Go sends itself this one all the time.
}

// read returns 0 if anything has happened but that data came.
func (r *directReader) read(p []byte) int {
	n, _ := unix.Read(r.from, p)
	return max(n, 0)
}

// close returns once nothing of the reader holds the stream's pipes open.
func (r *directReader) close() {
	_, _ = unix.Write(r.done, binary.NativeEndian.AppendUint64(nil, 1))
	<-r.unwatched
	_, _ = unix.Close(r.from), unix.Close(r.done)
	runtime.UnlockOSThread()
}
