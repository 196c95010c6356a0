package process

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

type system struct {
	parent windows.Handle // The process that started us.
}

func (c *Child) start(path string, command []string, files []*os.File) error {
	c.system.parent, _ = windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(os.Getppid()))
	// The console gives these to the child too, so there is nothing to pass on.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		c.stop()
	}()

	cmd := &exec.Cmd{Path: path, Args: command, Stdin: files[0], Stdout: files[1], Stderr: files[2]}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.process = cmd.Process
	_ = c.process.WithHandle(tieToUs)
	go func() {
		defer close(c.exited)
		_ = cmd.Wait() // The exit code says it all.
		c.exit = Exit{Code: cmd.ProcessState.ExitCode()}
	}()
	return nil
}

// tieToUs has a process ended if we are, as a host that ends us means it to be.
// What it starts stays out of the job. Without the job, it still sees its input end.
func tieToUs(process uintptr) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
		windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK | windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = windows.AssignProcessToJobObject(job, windows.Handle(process))
}

// hostIsGone goes by the parent alone, since a pipe cannot be asked for its reader.
func (c *Child) hostIsGone() bool {
	event, _ := windows.WaitForSingleObject(c.system.parent, 0)
	return event == windows.WAIT_OBJECT_0
}

// outputIsStray reports whether a descendant holds an output on which no reply
// is due. A read cannot be paused here, so we stay for as long as there is input.
func (c *Child) outputIsStray(s *Stream) bool {
	return s.reads.Load()%2 == 1 && (c.In == nil || isClosed(c.In.closed) || isClosed(c.Out.closed))
}

// Raise returns, since no signal ends a process on Windows.
func (Exit) Raise() {}

// Outlived reports false: on Windows, Wait stays for the child's descendants.
func (*Child) Outlived() bool { return false }

// HandOver is not needed on Windows.
func (*Child) HandOver([]string, []byte) error { return errors.ErrUnsupported }

// Resume is not needed on Windows.
func Resume() (Streams, []byte, error) { return Streams{}, nil, errors.ErrUnsupported }

type ends struct{}

func newEnds(_, _ *os.File) ends { return ends{} }
func (*ends) close()             {}

func pauseStreams()          {}
func canHandOverInput() bool { return false }

func (s *Stream) read(p []byte) (int, error)  { return s.from.Read(p) }
func (s *Stream) write(p []byte) (int, error) { return s.to.Write(p) }

func release(file *os.File) error { return file.Close() }

func newPipe() (read, write *os.File, err error) { return os.Pipe() }
