//go:build unix

package process

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const shell = "/bin/sh"

type system struct {
	parent int // The process that started us.
}

func (c *Child) start(path string, command []string, files []*os.File) (err error) {
	c.system.parent = os.Getppid()
	inherited := inheritedFiles()
	attr := &os.ProcAttr{Files: slices.Concat(files, inherited)}
	signals := make(chan os.Signal, 64)

	catchSignals(signals, keepsDisposition)
	c.process, err = os.StartProcess(path, command, attr)
	if errors.Is(err, unix.ENOEXEC) { // A script with no "#!", which execvp also gives to the shell.
		c.process, err = os.StartProcess(shell, slices.Concat([]string{"sh", path}, command[1:]), attr)
	}
	if err != nil {
		return err
	}
	catchSignals(signals, func(syscall.Signal) bool { return true })
	for _, file := range inherited {
		_ = file.Close() // They end when the child closes them.
	}

	w, stops := startWitness(c.process.Pid), make(chan struct{}, 1)
	go c.passSignals(signals, stops, w)
	go func() {
		defer close(c.exited)
		defer w.dismiss()
		c.exit = awaitExit(c.process.Pid, stops)
	}()
	return nil
}

// inheritedFiles returns the descriptors from 3 up that we were started with.
// Entry i is descriptor 3+i, or nil.
func inheritedFiles() []*os.File {
	var files []*os.File
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		// Go marks all that it opens close-on-exec, under this lock.
		syscall.ForkLock.Lock()
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		syscall.ForkLock.Unlock()
		if fd >= 3 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			files = append(files, make([]*os.File, max(fd-2-len(files), 0))...)
			files[fd-3] = os.NewFile(uintptr(fd), entry.Name())
		}
	}
	return files
}

// awaitExit reaps a process, and reports on stops each time that it is suspended.
func awaitExit(pid int, stops chan<- struct{}) Exit {
	for {
		var status unix.WaitStatus
		_, err := unix.Wait4(pid, &status, unix.WUNTRACED, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return Exit{Code: 1}
		case status.Exited():
			return Exit{Code: status.ExitStatus()}
		case status.Signaled():
			return Exit{Code: 128 + int(status.Signal()), signal: int(status.Signal())}
		default:
			stops <- struct{}{}
		}
	}
}

// Raise ends this process by the signal that ended the child. If none did, it
// returns, and the caller exits with Code.
func (e Exit) Raise() {
	if e.signal != 0 {
		// Go's own handlers would ignore some signals and print a trace for others. An exec resets them.
		script := fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", e.signal, e.Code)
		_ = syscall.Exec(shell, []string{"sh", "-c", script}, nil)
	}
}

func (c *Child) hostIsGone() bool { return isClosed(c.Out.closed) && os.Getppid() != c.system.parent }

// outputIsStray is never so here: a pause ends the wait for such output.
func (*Child) outputIsStray(*Stream) bool { return false }
