//go:build integration && linux

package integration

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const nobody = 65534

// hostRig is where a real agent host runs: a scratch HOME, an environment with
// nothing of this machine's, and a network that holds only a scripted model.
type hostRig struct {
	home
	project string
	// program is tripwire, under its Debian name and on a path that needs quoting.
	program string
	env     []string
	user    *syscall.Credential
	// oldest chooses each host's oldest release that is supported, in place of its newest.
	oldest bool
}

func newHostRig(t *testing.T) *hostRig {
	t.Helper()
	r := &hostRig{home: newHome(t)}
	r.project, r.program = filepath.Join(r.dir, "project"), filepath.Join(r.dir, "owner's tools", "agent-tripwire")
	node, err := exec.LookPath("node")
	temp := filepath.Join(r.dir, "tmp")
	r.check(err, os.Chmod(filepath.Dir(r.dir), 0o755), os.Mkdir(temp, 0o700))
	r.check(os.Mkdir(filepath.Dir(r.program), 0o700), os.Symlink(binary, r.program))
	r.env = []string{
		"HOME=" + r.dir, "TMPDIR=" + temp, "PATH=" + filepath.Dir(node) + ":/usr/bin:/bin",
		"SHELL=/bin/bash", "TERM=xterm-256color", "LANG=C.UTF-8",
	}
	r.write("project/notes.txt", "hello\n")
	r.isolate()
	r.run("git", "init", "--quiet")
	return r
}

func (r *hostRig) check(errs ...error) {
	r.t.Helper()
	if err := errors.Join(errs...); err != nil {
		r.t.Fatal(err)
	}
}

// isolate moves the test's thread, and so each socket and process that the test
// makes, into new network and process namespaces. The thread ends with the test.
func (r *hostRig) isolate() {
	runtime.LockOSThread()
	r.check(unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS))
	r.check(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	loopback, errName := unix.NewIfreq("lo")
	r.check(err, errName)
	loopback.SetUint16(unix.IFF_UP)
	r.check(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback), unix.Close(socket))
	interfaces, err := net.Interfaces()
	r.check(err)
	for _, link := range interfaces {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			r.t.Fatalf("the network is not loopback only: %s is up", link.Name)
		}
	}

	// The first process is the namespace's init. When it ends, so does all that a host left running.
	first := exec.Command("sh", "-c", "mount -t proc proc /proc && echo && read _")
	stdin, errIn := first.StdinPipe()
	stdout, errOut := first.StdoutPipe()
	r.check(errIn, errOut, first.Start())
	r.t.Cleanup(func() { _, _ = stdin.Close(), first.Wait() })
	_, err = stdout.Read(make([]byte, 1))
	r.check(err)
}

// dropRoot hands the HOME to an ordinary user, who runs everything from now on.
func (r *hostRig) dropRoot() {
	r.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	r.check(filepath.WalkDir(r.dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, nobody, nobody))
	}))
}

func (r *hostRig) command(program string, args ...string) *exec.Cmd {
	cmd := r.home.command("timeout", append([]string{"--kill-after=5", "120", program}, args...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = r.project, r.env, &syscall.SysProcAttr{Credential: r.user}
	return cmd
}

func (r *hostRig) run(program string, args ...string) string {
	r.t.Helper()
	return r.output(r.command(program, args...))
}

func (r *hostRig) tripwire(args ...string) string {
	r.t.Helper()
	return r.run(r.program, args...)
}

func (r *hostRig) read(name string) string {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.dir, name))
	r.check(err)
	return string(content)
}

// terminal is a host's own interface, in a tmux server of this rig.
type terminal struct{ *hostRig }

func (r *hostRig) openTerminal(command ...string) terminal {
	term := terminal{r}
	term.tmux(append([]string{"new-session", "-d", "-x", "150", "-y", "60", "env"}, command...)...)
	return term
}

func (term terminal) tmux(args ...string) string {
	term.t.Helper()
	return term.run("tmux", append([]string{"-S", filepath.Join(term.dir, "tmux")}, args...)...)
}

// await returns once the screen shows the pattern.
func (term terminal) await(pattern string) {
	term.t.Helper()
	want := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(200 * time.Millisecond) {
		screen := term.tmux("capture-pane", "-p")
		if found := want.MatchString(screen); found || time.Now().After(deadline) {
			term.t.Logf("waiting for %s:\n%s", pattern, strings.TrimSpace(screen))
			if !found {
				term.t.FailNow()
			}
			return
		}
	}
}

// press waits first, as the hosts take quick keys for a paste and ignore those that meet a new dialog.
func (term terminal) press(key string) {
	time.Sleep(time.Second)
	term.tmux("send-keys", key)
}

func (term terminal) submit(text string) {
	term.t.Helper()
	term.press(text)
	term.await(regexp.QuoteMeta(text))
	term.press("Enter")
}
