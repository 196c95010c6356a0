//go:build integration

package integration

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func repository(t *testing.T) string {
	root, err := filepath.Abs(filepath.Join("..", "..", ".."))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// tryInstalled uses an installed binary as a newcomer would, outside the checkout.
func (h home) tryInstalled(program string) {
	h.t.Helper()
	if demo := h.output(h.command(program, "demo")); !strings.Contains(demo, "TRIPWIRE: urgent: an agent in payments") {
		h.t.Error(demo)
	}
	project := filepath.Dir(h.write("project/notes.txt", ""))
	calls := fmt.Sprintf(`[{"name":"read_text_file","arguments":{"path":%q}}]`, h.write("outside.txt", ""))
	h.callTools(calls, "stdio", program, "wrap", "--", npmProgram(h.t, "mcp-server-filesystem"), project)
	if digest := h.output(h.command(program, "digest")); !strings.Contains(digest, "refused by filesystem") {
		h.t.Error(digest)
	}
}

// TestDebianPackage needs what .ci/release has built.
func TestDebianPackage(t *testing.T) {
	h, dist := newHome(t), filepath.Join(repository(t), "dist")
	sums := h.command("sha256sum", "--check", "SHA256SUMS")
	if sums.Dir = dist; strings.Count(h.output(sums), ": OK") != 8 {
		t.Error("want six binaries and two packages")
	}

	root := filepath.Join(h.dir, "root")
	h.write("root/var/lib/dpkg/status", "")
	h.output(h.command("dpkg", "--root", root, "--install", filepath.Join(dist, "agent-tripwire_"+runtime.GOARCH+".deb")))
	program := filepath.Join(root, "usr/bin/agent-tripwire")
	h.tryInstalled(program)

	if version := h.output(h.command(program, "--version")); !strings.HasPrefix(version, "agent-tripwire version ") || strings.Contains(version, "devel") {
		t.Error(version)
	}
	file, err := elf.Open(program)
	if err != nil || file.Section(".interp") != nil {
		t.Errorf("it is not a static binary: %v", err)
	}
	for path, want := range map[string]bool{"usr/share/man/man1/agent-tripwire.1.gz": true, "usr/share/bash-completion/completions/agent-tripwire": true, "usr/bin/tripwire": false} {
		if _, err := os.Stat(filepath.Join(root, path)); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestInstallFromAGitURL(t *testing.T) {
	const module = "github.com/agent-tripwire/tripwire"
	h := newHome(t)
	commit := strings.TrimSpace(h.output(exec.Command("git", "rev-parse", "HEAD")))
	install := exec.Command("go", "install", "-trimpath", module+"/cmd/tripwire@"+commit)
	install.Dir, install.Env = h.dir, append(os.Environ(), "GOBIN="+h.dir, "GOPRIVATE="+module, "CGO_ENABLED=0", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository(t)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	h.output(install)
	h.tryInstalled(filepath.Join(h.dir, "tripwire"))
}
