//go:build unix

package process

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// pipeBytes lets a large message cross in few turns. Any wider, and the pipes
// could hold more small calls than a relay keeps track of.
const pipeBytes = 2 * ChunkBytes

// ends are a stream's descriptors. They are used directly, because Go's poller
// would need them made non-blocking, which others who share them would see.
type ends struct {
	from, to int
	watched  [3]unix.PollFd // The writer's data, the reader's leaving, and the pause.
	unread   int            // How much can still be the child's, after a pause.

	direct      *directReader // It serves from the first read until something happens but that data comes.
	wantsDirect bool
}

// pause is a pipe whose closing wakes each stream that is waiting to read.
var pause = sync.OnceValues(func() (wake, trigger *os.File) {
	wake, trigger, _ = newPipe() // Without it, the streams end only by themselves.
	return wake, trigger
})

func pauseStreams() {
	_, trigger := pause()
	_ = trigger.Close()
}

func newEnds(from, to *os.File) ends {
	wake, _ := pause()
	e := ends{from: int(from.Fd()), to: int(to.Fd()), unread: pipeBytes}
	e.watched = [...]unix.PollFd{{Fd: int32(e.from), Events: unix.POLLIN}, {Fd: -1, Events: unix.POLLHUP}, {Fd: int32(wake.Fd()), Events: unix.POLLIN}}
	if IsPipe(to) {
		e.watched[1].Fd = int32(e.to)
	}
	if from == os.Stdin {
		e.unread = 0
	}
	if to != os.Stderr { // The kernel rations wide pipes, and a log needs no speed.
		e.wantsDirect = IsPipe(from)
		widenPipe(e.from)
		widenPipe(e.to)
	}
	return e
}

// close lets go of the pipes, so that closing their files ends them.
func (e *ends) close() {
	if e.direct != nil {
		e.direct.close()
		e.direct = nil
	}
}

func (s *Stream) read(p []byte) (int, error) {
	e := &s.ends
	if e.wantsDirect {
		e.direct, e.wantsDirect = newDirectReader(e.from, e.watched[1:]), false
	}
	if e.direct != nil {
		if n := e.direct.read(p); n > 0 {
			return n, nil
		}
		e.close()
	}
	return s.readOrEnd(p)
}

// readOrEnd waits for data, and for each thing that ends the stream.
func (s *Stream) readOrEnd(p []byte) (int, error) {
	e := &s.ends
	for {
		if _, err := unix.Poll(e.watched[:], -1); mustRetry(err) {
			continue
		}
		readable, deserted, pausing := e.watched[0].Revents != 0, e.watched[1].Revents != 0, e.watched[2].Revents != 0
		if deserted {
			return 0, errNoReader
		}
		writerLeft := e.watched[0].Revents&unix.POLLHUP != 0
		if pausing && !writerLeft && (!readable || e.unread <= 0) {
			s.paused = true
			return 0, io.EOF
		}
		n, err := unix.Read(e.from, p)
		switch {
		case mustRetry(err):
			continue
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		case pausing:
			e.unread -= n
		}
		return n, nil
	}
}

func (s *Stream) write(p []byte) (written int, err error) {
	for written < len(p) {
		n, err := unix.Write(s.ends.to, p[written:])
		if mustRetry(err) {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s.ends.to), Events: unix.POLLOUT}}, -1)
		} else if err != nil {
			return written, err
		}
		written += max(n, 0)
	}
	return written, nil
}

func mustRetry(err error) bool { return errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) }

// release closes a file. A standard stream becomes the null device, so that no
// other file takes its number.
func release(file *os.File) error {
	if file.Fd() > 2 {
		return file.Close()
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	return unix.Dup2(int(null.Fd()), int(file.Fd()))
}

// newPipe returns blocking descriptors, as a child expects.
func newPipe() (read, write *os.File, err error) {
	var fds [2]int
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(fds[:]); err != nil {
		return nil, nil, err
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "|0"), os.NewFile(uintptr(fds[1]), "|1"), nil
}
