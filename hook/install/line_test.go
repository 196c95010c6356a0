package install

import (
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLines(t *testing.T) {
	for _, c := range []struct {
		goos          string
		shell         Shell
		program, want string
	}{
		{"linux", AnyShell, "/usr/bin/agent-tripwire", `/usr/bin/agent-tripwire hook 2>/dev/null || true`},
		{"darwin", AnyShell, "/Users/O'Neil/My Tools/tripwire", `'/Users/O'\''Neil/My Tools/tripwire' hook 2>/dev/null || true`},
		{"linux", PowerShell, "/$HOME/tripwire", `'/$''HOME/tripwire' hook 2>/dev/null || true`},
		{"linux", NoShell, "/a b/tripwire", `/bin/sh -c '"$@" 2>/dev/null || true' sh '/a b/tripwire' hook`},
		{"windows", AnyShell, `C:\bin\tripwire.exe`, `C:/bin/tripwire.exe hook ; exit 0 ; '& exit 0 &'`},
		{"windows", AnyShell, `C:\O'Neil $x\tripwire.exe`, `C:/O"'"Neil" "'$'x/tripwire.exe hook ; exit 0 ; '& exit 0 &'`},
		{"windows", PowerShell, `C:\O'Neil $x\tripwire.exe`, `try { & 'C:\O''Neil $x\tripwire.exe' hook 2>$null } catch {}; exit 0`},
		{"windows", NoShell, `C:\a b\tripwire.exe`, `cmd /d /c call "C:\a b\tripwire.exe" hook & exit 0`},
	} {
		if got := dialectOn(c.goos, c.shell).join([]string{c.program, "hook"}); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func awkwardWords(extra string) *rapid.Generator[[]string] {
	return rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("a é'’$`\\/&;|*~#%(){}=-"+extra)), 1, 8, -1), 1, 4)
}

func TestSplitUndoesJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := dialectOn(rapid.SampledFrom([]string{"linux", "windows"}).Draw(t, "system"),
			rapid.SampledFrom([]Shell{AnyShell, PowerShell, NoShell}).Draw(t, "shell"))
		words := awkwardWords("").Draw(t, "words")
		for i := 0; d.slashes && i < len(words); i++ {
			words[i] = strings.ReplaceAll(words[i], "/", `\`) // As in a path there.
		}
		if got := d.split(d.join(words)); !slices.Equal(got, words) {
			t.Fatalf("%s gave %q", d.join(words), got)
		}
	})
}

func TestAShellGetsTheSameWords(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no POSIX shell")
	}
	rapid.Check(t, func(t *rapid.T) {
		words := awkwardWords("\"\n").Draw(t, "words")
		d := rapid.SampledFrom([]dialect{dialectOn("linux", AnyShell), dialectOn("linux", NoShell), dialectOn("windows", AnyShell)}).Draw(t, "dialect")
		for i := 0; d.slashes && i < len(words); i++ {
			words[i] = strings.NewReplacer(`\`, "/", `"`, "").Replace(words[i]) + "." // No path there has a quote.
		}
		line := d.join(append([]string{"printf", "<%s>"}, words...))
		if got := must[[]byte](t)(exec.Command("sh", "-c", line).Output()); string(got) != "<"+strings.Join(words, "><")+">" {
			t.Fatalf("%s printed %s", line, got)
		}
	})
}

func TestNoLineFailsWithItsProgram(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no POSIX shell")
	}
	for _, d := range []dialect{dialectOn("linux", AnyShell), dialectOn("linux", NoShell), dialectOn("windows", AnyShell)} {
		for _, words := range [][]string{{"/gone/tripwire", "hook"}, {"sh", "-c", "exit 2"}, {"sh", "-c", "kill -KILL $$"}} {
			if err := exec.Command("sh", "-c", d.join(words)).Run(); err != nil {
				t.Errorf("%s: %v", d.join(words), err)
			}
		}
	}
}
