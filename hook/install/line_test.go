package install

import (
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agent-tripwire/tripwire/hook/host"
)

func TestLines(t *testing.T) {
	for _, c := range []struct {
		goos          string
		launch        host.Launch
		program, want string
	}{
		{"linux", host.Shell, "/usr/bin/agent-tripwire", `/usr/bin/agent-tripwire hook`},
		{"darwin", host.Shell, "/Users/O'Neil/My Tools/tripwire", `'/Users/O'\''Neil/My Tools/tripwire' hook`},
		{"linux", host.StrictShell, "/$HOME/tripwire", `'/$''HOME/tripwire' hook 2>/dev/null || true`},
		{"windows", host.Shell, `C:\bin\tripwire.exe`, `C:\bin\tripwire.exe hook`},
		{"windows", host.Shell, `C:\O'Neil $x\tripwire.exe`, `& 'C:\O''Neil $x\tripwire.exe' hook`},
		{"windows", host.StrictShell, `C:\a b\tripwire.exe`, `try { & 'C:\a b\tripwire.exe' hook 2>$null } catch {}; exit 0`},
		{"linux", host.AnyShell, "/my tools/tripwire", `'/my tools/tripwire' hook 2>/dev/null || true`},
		{"windows", host.AnyShell, `C:\O'Neil $x\tripwire.exe`, `C:/O"'"Neil" "'$'x/tripwire.exe hook ; exit 0`},
		{"windows", host.SplitLine, `C:\a b\tripwire.exe`, `"C:\a b\tripwire.exe" hook`},
	} {
		if got := dialectOn(c.goos, c.launch).join([]string{c.program, "hook"}); got != c.want {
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
			rapid.SampledFrom([]host.Launch{host.Shell, host.StrictShell, host.SplitLine}).Draw(t, "launch"))
		words := awkwardWords("").Draw(t, "words")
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
		line := dialectOf(host.StrictShell).join(append([]string{"printf", "<%s>"}, words...))
		if got := must[[]byte](t)(exec.Command("sh", "-c", line).Output()); string(got) != "<"+strings.Join(words, "><")+">" {
			t.Fatalf("%s printed %s", line, got)
		}
	})
}
