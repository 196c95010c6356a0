//go:build integration && linux

package integration

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// platform runs the build for another system, inside a rig.
type platform struct {
	*hostRig
	windows bool
	// emulator goes before the words of each command.
	emulator []string
	// user is the home folder there, as a path of this machine.
	user string
}

// newPlatform returns one whose program is on a path that needs quoting.
func newPlatform(r *hostRig, goos, goarch, user string) *platform {
	p := &platform{hostRig: r, windows: goos == "windows", user: user}
	p.project, p.program = filepath.Join(user, "payments"), filepath.Join(user, "owner's tools", "tripwire")
	if p.windows {
		p.program += ".exe"
	}
	// As .ci/release builds it, so that nothing is compiled twice.
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", p.program, "..")
	build.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0")
	r.output(build)
	r.check(os.MkdirAll(p.project, 0o700))
	return p
}

func startWine(t *testing.T) *platform {
	r := newHostRig(t)
	drive := filepath.Join(r.dir, ".wine", "drive_c")
	r.env = append(r.env, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=", "USER=owner")
	r.check(os.Mkdir(filepath.Dir(drive), 0o700))
	// Wine's services stay up until the rig ends. They get no pipe, which they would hold open.
	r.check(r.command("wineserver", "--persistent").Run(), r.command("wine", "wineboot", "--init").Run())
	r.run("cp", tool(t, "wine", "bcryptprimitives.dll"), filepath.Join(drive, "windows", "system32"))
	p := newPlatform(r, "windows", "amd64", filepath.Join(drive, "users", "owner"))
	p.emulator = []string{"wine"}
	return p
}

// withQemu runs its arguments where the kernel hands arm64 programs to qemu. The table
// of formats is that of a new user namespace, and goes with it.
const withQemu = `set -e
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
exec "$@"`

func startQemu(t *testing.T) *platform {
	r := newHostRig(t)
	p := newPlatform(r, "linux", "arm64", r.dir)
	p.emulator = []string{"unshare", "--user", "--map-root-user", "--mount", "sh", "-c", withQemu, "sh"}
	return p
}

// path returns a path of this machine as the platform spells it.
func (p *platform) path(path string) string {
	if _, onDrive, ok := strings.Cut(path, "/drive_c"); ok {
		return "C:" + strings.ReplaceAll(onDrive, "/", `\`)
	}
	return path
}

// write makes a file in the platform's home folder, and returns its path on this machine.
func (p *platform) write(name, content string) string {
	p.t.Helper()
	return home{p.t, p.user}.write(name, content)
}

// script makes a program of the platform's shell, as npm does for each of its commands.
func (p *platform) script(name, forSh, forCmd string) string {
	if p.windows {
		return p.path(p.write("bin/"+name+".cmd", strings.ReplaceAll("@echo off\n"+forCmd+"\n", "\n", "\r\n")))
	}
	path := p.write("bin/"+name, "#!/bin/sh\n"+forSh+"\n")
	p.check(os.Chmod(path, 0o700))
	return path
}

// replier makes a program that waits for a line or the end of its input, prints a text, and exits with a code.
func (p *platform) replier(name, text string, code int) string {
	reply := p.path(p.write("bin/"+name+".txt", text))
	return p.script(name, fmt.Sprintf("read _\ncat %s\nexit %d", reply, code), fmt.Sprintf("set /p line=\ntype %s\nexit /b %d", reply, code))
}

// command runs a program of the platform's.
func (p *platform) command(stdin string, words ...string) *exec.Cmd {
	words = slices.Concat(p.emulator, words)
	cmd := p.hostRig.command(words[0], words[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	return cmd
}

// tripwireCommand runs the platform's build.
func (p *platform) tripwireCommand(stdin string, args ...string) *exec.Cmd {
	return p.command(stdin, append([]string{p.path(p.program)}, args...)...)
}

func (p *platform) tripwire(args ...string) string {
	p.t.Helper()
	return p.output(p.tripwireCommand("", args...))
}

// exits runs a command that must end with the code.
func (p *platform) exits(code int, cmd *exec.Cmd) (stdout, stderr string) {
	p.t.Helper()
	var out, errOut bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		p.t.Errorf("%s: %v, want exit %d\n%s%s", cmd, err, code, &out, &errOut)
	}
	return out.String(), errOut.String()
}

func (p *platform) expect(text string, wanted ...string) {
	p.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			p.t.Errorf("want %q in:\n%s", want, text)
		}
	}
}
