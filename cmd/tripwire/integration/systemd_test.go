//go:build integration && linux

package integration

import (
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const managerUser = "65534" // nobody

// bootManager runs as root in new mount, process and cgroup namespaces. The manager
// runs under this shell, which is process 1 there: killing it ends everything.
const bootManager = `set -e
mount --make-rprivate /
mount -t proc proc /proc
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /run
mkdir -p /run/systemd/system /run/manager
chown -R $0 /run/manager /sys/fs/cgroup
setpriv --reuid $0 --regid $0 --clear-groups /lib/systemd/systemd --user &
wait`

// userManager is a real `systemd --user`, with a scratch HOME.
type userManager struct {
	home
	pid int
}

// startUserManager gives the manager variables that no shell of the test has.
func startUserManager(t *testing.T, variables ...string) userManager {
	dir, err := os.MkdirTemp("", "tripwire-o'brien-") //nolint:usetesting // Another user must reach it, by a name that needs quoting.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	m := userManager{home: home{t, dir}}
	m.write(".tripwire/config.jsonc", "{}")
	m.output(m.command("cp", binary, dir))
	m.output(m.command("chown", "-R", managerUser, dir))

	boot := m.command("sh", "-c", bootManager, managerUser)
	boot.Env = append(append(boot.Env, "XDG_RUNTIME_DIR=/run/manager"), variables...)
	boot.Stderr = t.Output()
	boot.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UseCgroupFD: true, CgroupFD: int(newCgroup(t).Fd()),
		Unshareflags: syscall.CLONE_NEWCGROUP, Pdeathsig: syscall.SIGKILL,
	}
	// Pdeathsig goes by the thread, and other tests end the threads that they have moved to a namespace.
	runtime.LockOSThread()
	if err := boot.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = boot.Process.Kill(), boot.Wait() })
	m.pid = boot.Process.Pid
	eventually(t, "the manager answers", func() bool { return m.shell("systemctl", "--user", "show-environment").Run() == nil })
	return m
}

// newCgroup makes an empty group. Its removal fails the test if anything still runs in it.
func newCgroup(t *testing.T) *os.File {
	mounts, _ := os.ReadFile("/proc/self/mounts")
	root := regexp.MustCompile(`(?m)^\S+ (\S+) cgroup2 `).FindSubmatch(mounts)
	if root == nil {
		t.Fatal("no cgroup2 is mounted")
	}
	path, err := os.MkdirTemp(string(root[1]), "tripwire-test-") //nolint:usetesting // It is a cgroup.
	if err != nil {
		t.Fatal(err)
	}
	group, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(group.Close(), exec.Command("find", path, "-depth", "-type", "d", "-delete").Run()); err != nil {
			t.Errorf("cannot remove %s: %v", path, err)
		}
	})
	return group
}

// shell runs a program as the manager's user, beside the manager.
func (m userManager) shell(words ...string) *exec.Cmd {
	enter := []string{"--target", strconv.Itoa(m.pid), "--mount", "--pid", "--setuid", managerUser, "--setgid", managerUser, "env", "XDG_RUNTIME_DIR=/run/manager"}
	return m.command("nsenter", append(enter, words...)...)
}

func (m userManager) program() string { return filepath.Join(m.dir, "tripwire") }

// webhook keeps what is posted to it.
type webhook struct {
	mu       sync.Mutex
	messages string
}

func (h *webhook) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.messages += string(body)
}

func (h *webhook) text() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.messages
}

func (h *webhook) has(text string) bool { return strings.Contains(h.text(), text) }

// webProxy stands for both a proxy that wants a password and the webhook behind it.
type webProxy struct{ webhook }

const proxyLogin = "me:s3cr3t"

func (p *webProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(proxyLogin)) {
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	p.webhook.ServeHTTP(w, r)
}

func TestSystemdService(t *testing.T) {
	for name, variables := range map[string][]string{"usual folder": nil, "manager looks elsewhere": {"XDG_CONFIG_HOME=/run/manager/config"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testService(t, startUserManager(t, variables...))
		})
	}
}

func testService(t *testing.T, m userManager) {
	proxy := &webProxy{}
	server := httptest.NewServer(proxy)
	defer server.Close()
	// Go uses no proxy for 127.0.0.1, but does for 0.0.0.0. With no proxy, that reaches the same server, which refuses it.
	hook := strings.Replace(server.URL, "127.0.0.1", "0.0.0.0", 1)
	m.write(".tripwire/config.jsonc", `{"notify": [{"name": "team", "url": "generic+`+hook+`/hook"}]}`)
	tripwire := func(login string, args ...string) string {
		words := []string{"XDG_CONFIG_HOME=" + m.dir + "/shell-only", "HTTP_PROXY=http://" + login + "@" + server.Listener.Addr().String(), m.program()}
		output, _ := m.shell(append(words, args...)...).CombinedOutput()
		return string(output)
	}
	expect := func(output, want string) {
		t.Helper()
		if !strings.Contains(output, want) || strings.Contains(output, proxyLogin) {
			t.Fatalf("want %q, and no password, in:\n%s", want, output)
		}
	}

	// The drill tries the watcher's way out, and not the shell's.
	expect(tripwire("me:stale", "install", "service"), "installed and started")
	expect(tripwire(proxyLogin, "drill"), "destination team: it answered 407")
	expect(tripwire(proxyLogin, "install", "service"), "installed and started")
	expect(tripwire("me:stale", "drill"), "accepted the drill's message from the watcher")
	expect(m.output(m.shell("systemctl", "--user", "show", "tripwire-watch")), "UnitFileState=enabled")

	for _, tool := range []string{"Bash", "Read", "WebFetch"} {
		m.output(m.shell(m.program(), "record", "--session", "probing", "--tool", tool, "--how", "hook_refused"))
	}
	eventually(t, "the alert is delivered", func() bool { return proxy.has("WebFetch") })

	expect(tripwire("", "uninstall", "service"), "stopped and uninstalled")
	expect(tripwire("", "status"), "not running")
	if units := m.output(m.shell("systemctl", "--user", "list-unit-files")); strings.Contains(units, "tripwire") {
		t.Errorf("a unit is left:\n%s", units)
	}
}

func TestSystemdServiceBehindAWatcherRunByHand(t *testing.T) {
	t.Parallel()
	m := startUserManager(t)
	byHand := m.shell(m.program(), "watch")
	byHand.Cancel, byHand.WaitDelay = nil, 0 // It ends with the manager's namespace, and nsenter must live to reap it.
	if err := byHand.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _ = byHand.Wait() }()
	eventually(t, "the watcher runs", func() bool {
		status, _ := m.shell(m.program(), "status").Output()
		return strings.Contains(string(status), "running since")
	})
	if output := m.output(m.shell(m.program(), "install", "service")); !strings.Contains(output, "another watcher") || strings.Contains(output, "started") {
		t.Errorf("got %s", output)
	}
}
