//go:build unix

package process

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A successor has our standard streams, then our ends of the child's three
// pipes, and then a pipe with the state.
const (
	firstPipeFd = 3
	stateFd     = 6
)

// canHandOverInput keeps a successor from taking what a person types to their shell.
func canHandOverInput() bool { return !term.IsTerminal(unix.Stdin) }

func (s *Stream) isPaused() bool { return s != nil && isClosed(s.closed) && s.paused }

// Outlived reports, after Wait, whether a descendant of the child still holds a
// stream. The child may have been only a launcher, or have left a job behind.
func (c *Child) Outlived() bool { return slices.ContainsFunc(c.all(), (*Stream).isPaused) }

// HandOver leaves those streams to a background process, so that this one can
// exit as the child has. The successor must call [Resume], which gives it state.
func (c *Child) HandOver(successor []string, state []byte) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	stateOut, stateIn, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stateIn.Close()

	cmd := exec.Command(successor[0], successor[1:]...)
	cmd.ExtraFiles = []*os.File{null, null, null, stateOut}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // It must outlast any signal that the descendant does.
	if c.In.isPaused() && canHandOverInput() {
		cmd.Stdin, cmd.ExtraFiles[0] = os.Stdin, c.In.to
	}
	if c.Out.isPaused() {
		cmd.Stdout, cmd.ExtraFiles[1] = os.Stdout, c.Out.from
	}
	if c.Err.isPaused() {
		cmd.Stderr, cmd.ExtraFiles[2] = os.Stderr, c.Err.from
	}
	err = cmd.Start()
	if _ = stateOut.Close(); err != nil {
		return err
	}
	_, err = stateIn.Write(state)
	return err
}

// Resume takes over from [Child.HandOver]. All three streams are set: one that
// had ended ends again at once.
func Resume() (streams Streams, state []byte, err error) {
	ignoreBrokenPipes()
	statePipe := os.NewFile(stateFd, "state")
	defer statePipe.Close()
	if state, err = io.ReadAll(statePipe); err != nil {
		return streams, nil, err
	}
	for fd := range 3 {
		streams.connect(fd, os.NewFile(uintptr(firstPipeFd+fd), "pipe"))
	}
	return streams, state, nil
}
