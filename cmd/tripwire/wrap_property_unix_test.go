//go:build unix

package main

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// TestNobodyCanTellThatWrapIsThere plays one random script with and without
// wrap, and compares all that the host and the server saw.
func TestNobodyCanTellThatWrapIsThere(t *testing.T) {
	var runs sync.WaitGroup
	for worker := range uint64(8) {
		runs.Go(func() {
			for seed := worker; seed < 48; seed += 8 {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					direct, wrapped := play(t, seed), play(t, seed, "tripwire", "wrap", "--")
					if direct != wrapped || strings.Contains(direct, "timeout") {
						t.Errorf("directly:\n%s\nwrapped:\n%s", direct, wrapped)
					}
				})
			}
		})
	}
	runs.Wait()
}

// The scripted server takes orders on one inherited descriptor, and holds another.
const (
	ordersFd = 3
	spareFd  = 4
	// lastSignal follows each other signal, so that a second copy of that one would show before it.
	lastSignal = unix.SIGWINCH
)

var scriptedSignals = []unix.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTRAP, unix.SIGABRT, unix.SIGUSR1, unix.SIGUSR2,
	unix.SIGALRM, unix.SIGTERM, unix.SIGCONT, unix.SIGTSTP, unix.SIGTTOU, unix.SIGXCPU, unix.SIGVTALRM,
}

// scriptedHost starts the scripted server, and notes what both of them see.
type scriptedHost struct {
	random  *rand.Rand
	cmd     *exec.Cmd
	ends    [spareFd + 1]*os.File // Ours, by the server's number for them. Nil once ended.
	reports *bufio.Reader
	seen    strings.Builder
}

func play(t *testing.T, seed uint64, prefix ...string) string {
	h := &scriptedHost{random: rand.New(rand.NewPCG(seed, 0))}
	h.start(t, prefix)
	h.ask("describe", 0)
	for range 4 + h.random.IntN(12) {
		h.step()
	}
	h.end()
	return h.seen.String()
}

func (h *scriptedHost) start(t *testing.T, prefix []string) {
	self, _ := os.Executable()
	launch := []string{`exec "$@"`, `trap '' HUP INT; exec "$@"`}[h.random.IntN(2)]
	h.cmd = exec.Command("sh", slices.Concat([]string{"-c", launch, "sh"}, prefix, []string{self, "-test.run=TestScriptedServer"})...)
	h.cmd.Env = append(scratchEnv(t.TempDir()), "SCRIPTED_SERVER=1")
	h.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}

	var theirs [spareFd + 1]*os.File
	sockets := h.random.IntN(2) == 0 // As hosts on Node use.
	for fd := range theirs {
		switch {
		case sockets || fd == ordersFd:
			h.ends[fd], theirs[fd] = socketPair()
		case fd == 0:
			theirs[fd], h.ends[fd], _ = os.Pipe()
		default:
			h.ends[fd], theirs[fd], _ = os.Pipe()
		}
		_ = h.ends[fd].SetDeadline(time.Now().Add(time.Minute))
		defer theirs[fd].Close()
	}
	h.cmd.Stdin, h.cmd.Stdout, h.cmd.Stderr, h.cmd.ExtraFiles = theirs[0], theirs[1], theirs[2], theirs[ordersFd:]
	h.reports = bufio.NewReader(h.ends[ordersFd])
	if err := h.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// Bytes through the relay show that it has started.
	h.order("write", 1, 1)
	h.note("host", take(h.ends[1], 1))
	h.hear()
}

func socketPair() (ours, theirs *os.File) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, _ := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	_ = unix.SetNonblock(fds[0], true) // For its deadline.
	return os.NewFile(uintptr(fds[0]), "ours"), os.NewFile(uintptr(fds[1]), "theirs")
}

func (h *scriptedHost) note(who string, what any) { fmt.Fprintf(&h.seen, "  %s: %v\n", who, what) }

func (h *scriptedHost) order(verb string, a, b int) {
	fmt.Fprintln(io.MultiWriter(&h.seen, h.ends[ordersFd]), verb, a, b)
}

func (h *scriptedHost) hear() {
	report, err := h.reports.ReadString('\n')
	h.note("server", fmt.Sprint(strings.TrimSpace(report), " ", err))
}

func (h *scriptedHost) ask(verb string, about int) {
	h.order(verb, about, 0)
	h.hear()
}

func (h *scriptedHost) step() {
	fd, size := []int{0, 1, 2, spareFd}[h.random.IntN(4)], 1+h.random.IntN(1<<h.random.IntN(21))
	switch choice, end := h.random.IntN(20), h.ends[fd]; {
	case choice == 0 && h.cmd.ProcessState == nil:
		h.ask("relaunch", h.random.IntN(100))
		h.awaitExit()
	case choice < 8:
		h.signal()
	case end == nil:
	case choice < 10:
		_, h.ends[fd] = end.Close(), nil
		h.ask("await-end", fd)
	case choice < 12:
		h.ask("close", fd)
		h.note("host", awaitEnd(end, fd == 0))
		_, h.ends[fd] = end.Close(), nil
	case fd == 0:
		h.order("read", fd, size)
		h.note("host", give(end, size))
		h.hear()
	default:
		h.order("write", fd, size)
		h.note("host", take(end, size))
		h.hear()
	}
}

func (h *scriptedHost) signal() {
	sig, pid := scriptedSignals[h.random.IntN(len(scriptedSignals))], h.cmd.Process.Pid
	if h.cmd.ProcessState != nil {
		// The group is orphaned, and only it can be reached.
		_ = unix.Kill(-pid, sig)
		h.ask("await-signal", int(sig))
		return
	}
	_ = unix.Kill([]int{pid, -pid}[h.random.IntN(2)], sig)
	h.ask("await-signal", int(sig))
	_ = unix.Kill(pid, lastSignal)
	h.ask("await-signal", int(lastSignal))
}

func (h *scriptedHost) awaitExit() {
	_ = h.cmd.Wait()
	h.note("host", strings.TrimSuffix(h.cmd.ProcessState.String(), " (core dumped)"))
}

func (h *scriptedHost) end() {
	running := h.cmd.ProcessState == nil
	switch choice := h.random.IntN(4); {
	case choice == 0 && running:
		_ = h.cmd.Process.Kill()
	case choice == 1:
		h.order("die", int([]unix.Signal{unix.SIGTERM, unix.SIGKILL, unix.SIGQUIT, unix.SIGSEGV, unix.SIGUSR1, unix.SIGPIPE}[h.random.IntN(6)]), 0)
	default:
		h.order("exit", h.random.IntN(256), h.random.IntN(4000))
	}
	for fd, end := range h.ends {
		if end != nil {
			h.note(fmt.Sprint("host, on ", fd), awaitEnd(end, fd == 0))
			defer end.Close()
		}
	}
	if running {
		h.awaitExit()
	}
}

// give writes bytes that are in places like MCP's.
func give(to io.Writer, size int) error {
	pieces := []string{fmt.Sprintf(aCall, "x"), `{"id":1,"result":{}}`, "\n", "\r\n", "[", `{"`, `\`, "\x00\xff", strings.Repeat("text ", 999)}
	var data []byte
	for random := rand.New(rand.NewPCG(uint64(size), 0)); len(data) < size; {
		data = append(data, pieces[random.IntN(len(pieces))]...)
	}
	_, err := to.Write(data[:size])
	return err
}

func take(from io.Reader, size int) string {
	sum := sha256.New()
	n, err := io.CopyN(sum, from, int64(size))
	return fmt.Sprintf("%d bytes, %.4x, %v", n, sum.Sum(nil), err)
}

// awaitEnd returns once the other side of a stream is seen to have closed it.
func awaitEnd(stream *os.File, writing bool) string {
	if !writing {
		rest, err := io.ReadAll(stream)
		return fmt.Sprintf("ended after %d bytes, %v", len(rest), err)
	}
	for {
		if _, err := stream.WriteString("\n"); os.IsTimeout(err) {
			return "timeout"
		} else if err != nil {
			return "cannot write"
		}
	}
}

// TestScriptedServer is the server of TestNobodyCanTellThatWrapIsThere.
func TestScriptedServer(t *testing.T) {
	if os.Getenv("SCRIPTED_SERVER") == "" {
		t.Skip("it runs as a child process")
	}
	description := fmt.Sprint(signal.Ignored(unix.SIGHUP), signal.Ignored(unix.SIGINT), len(os.Args), len(os.Environ()),
		unix.Getpgrp() == os.Getpid() || unix.Getpgrp() == os.Getppid())
	signals := make(chan os.Signal, 16)
	for _, sig := range append(scriptedSignals, lastSignal) {
		signal.Notify(signals, sig)
	}
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	files := []*os.File{os.Stdin, os.Stdout, os.Stderr, os.NewFile(ordersFd, "orders"), os.NewFile(spareFd, "spare")}
	orders := files[ordersFd]
	if os.Getenv("SCRIPTED_SERVER") == "relaunched" {
		fmt.Fprintln(orders, "relaunched")
	}
	for {
		var verb string
		var a, b int
		if _, err := fmt.Fscanln(orders, &verb, &a, &b); err != nil {
			os.Exit(1)
		}
		var report any
		switch verb {
		case "describe":
			report = description
		case "read":
			report = take(files[a], b)
		case "write":
			report = give(files[a], b)
		case "await-end":
			report = awaitEnd(files[a], a != 0)
		case "close":
			null, _ := os.OpenFile(os.DevNull, os.O_RDWR, 0)
			report = unix.Dup2(int(null.Fd()), a)
		case "await-signal":
			report = <-signals
		case "relaunch":
			t.Setenv("SCRIPTED_SERVER", "relaunched")
			self, _ := os.Executable()
			_, _ = os.StartProcess(self, os.Args, &os.ProcAttr{Files: files})
			os.Exit(a)
		case "die":
			_ = unix.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$", a)}, nil)
		case "exit":
			_ = give(os.Stdout, b)
			syscall.Exit(a)
		}
		fmt.Fprintln(orders, report)
	}
}
