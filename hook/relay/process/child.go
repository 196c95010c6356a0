// Package process runs a program in this process's place, so that neither the
// program nor whoever started us can tell that we stand between them.
//
// The program keeps our process group, environment and descriptors, gets each
// signal once, and decides by itself what becomes of its own children. Call
// [Start], copy each [Stream] on a goroutine of its own, and then call
// [Child.Wait], [Child.HandOver] and [Exit.Raise].
package process

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
)

const (
	// exitLinger is how long the streams get to end by themselves once the child has exited.
	exitLinger = 500 * time.Millisecond
	// stallTimeout is how long output that nobody reads can delay a requested stop.
	stallTimeout = 2 * time.Second
)

// Relayed says which standard streams pass through this process. The child
// gets the others as they are, so that a terminal stays a terminal.
type Relayed struct {
	In, Out, Err bool
	// ErrInOut sends the child's stderr through Out. Where both lead to one place, that keeps their order.
	ErrInOut bool
}

// Child is a running program. A process can have only one in its life, since
// the child takes over its signals, standard streams and inherited descriptors.
type Child struct {
	Streams

	process  *os.Process
	exit     Exit // Set once exited is closed.
	exited   chan struct{}
	stopping chan struct{}
	stop     func() // Closes stopping, once.
	system   system
}

// Exit is how a child ended.
type Exit struct {
	// Code is the status as a shell gives it: after a signal, 128 plus its number.
	Code   int
	signal int
}

// Start runs a command. From then on no catchable signal ends this process.
func Start(command []string, relayed Relayed) (*Child, error) {
	path, err := exec.LookPath(command[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // Our caller would have run that one.
		return nil, err
	}
	c := &Child{exited: make(chan struct{}), stopping: make(chan struct{})}
	c.stop = sync.OnceFunc(func() { close(c.stopping) })

	files := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	for i, wanted := range []bool{relayed.In, relayed.Out, relayed.Err} {
		if !wanted {
			continue
		}
		theirs, ours, err := newPipe()
		if err != nil {
			return nil, err
		}
		if files[i] != os.Stdin {
			theirs, ours = ours, theirs
		}
		defer theirs.Close()
		files[i] = theirs
		c.connect(i, ours)
	}
	if relayed.ErrInOut {
		files[2] = files[1]
	}
	if c.Err != nil {
		c.Err.keepOpen = func() bool { return closedWithin(c.exited, exitLinger) } // For our own last words.
	}
	if err := c.start(path, command, files); err != nil {
		return nil, err
	}
	return c, nil
}

// Stopping is closed when a signal first asks this process to end. The child has had it too.
func (c *Child) Stopping() <-chan struct{} { return c.stopping }

// Wait returns once the child has exited and each stream has been closed. A
// stream that a descendant still holds is cut off after what the child wrote,
// and stays open for [Child.HandOver].
func (c *Child) Wait() Exit {
	<-c.exited
	awaited := slices.DeleteFunc(c.all(), func(s *Stream) bool { return s == c.In && !canHandOverInput() })
	defer time.AfterFunc(exitLinger, pauseStreams).Stop()
	for _, s := range awaited {
		for before := s.reads.Load(); !closedWithin(s.closed, stallTimeout); before = s.reads.Load() {
			if s.reads.Load() == before && (isClosed(c.stopping) || c.outputIsStray(s)) {
				return c.exit
			}
		}
	}
	return c.exit
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func closedWithin(done <-chan struct{}, timeout time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(timeout):
		return false
	}
}
