//go:build integration

// Package integration runs the built binary with real parts: MCP servers and
// clients, agent hosts, ntfy, a Collector, systemd, Chromium and Firefox. `.ci/run` installs them.
// A part that is missing is a failure, never a skip.
package integration

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// binary is the tripwire under test. Any user can run it.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "tripwire-bin-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "tripwire")
	output, err := exec.Command("go", "build", "-o", binary, "..").CombinedOutput()
	if err = errors.Join(err, os.Chmod(dir, 0o755)); err != nil {
		log.Panicf("%v\n%s", err, output)
	}
	m.Run()
}

// tool returns the path of something that `.ci/run` installed.
func tool(t *testing.T, elem ...string) string {
	t.Helper()
	path := filepath.Join(cmp.Or(os.Getenv("TRIPWIRE_CI_TOOLS"), "/opt/tripwire-ci"), filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; .ci/run installs it", err)
	}
	return path
}

// home is a scratch HOME.
type home struct {
	t   *testing.T
	dir string
}

func newHome(t *testing.T) home { return home{t, t.TempDir()} }

func (h home) write(name, content string) string {
	h.t.Helper()
	path := filepath.Join(h.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		h.t.Fatal(err)
	}
	return path
}

// command runs a program with nothing of this machine's environment but PATH.
func (h home) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = h.dir, []string{"HOME=" + h.dir, "PATH=" + os.Getenv("PATH")}, time.Second
	return cmd
}

// output returns stdout, and fails the test unless the command succeeds.
func (h home) output(cmd *exec.Cmd) string {
	h.t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		h.t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

func (h home) tripwire(args ...string) string {
	h.t.Helper()
	return h.output(h.command(binary, args...))
}

// start runs a server until the test ends, and returns once it accepts connections.
func (h home) start(cmd *exec.Cmd, address string) {
	h.t.Helper()
	if err := cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	eventually(h.t, cmd.String()+" listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

func (h home) rows() []events.Row {
	h.t.Helper()
	var rows []events.Row
	for line := range strings.Lines(h.tripwire("log", "--json")) {
		var row events.Row
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			h.t.Fatalf("%v: %s", err, line)
		}
		rows = append(rows, row)
	}
	return rows
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited a minute, but not: %s", what)
		}
	}
}
