//go:build unix

package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// releasedHome unpacks the home folder that release 06d5e00 wrote, as if it had been written here.
func releasedHome(t *testing.T) scratch {
	const writtenIn = "/home/owner"
	s := newScratch(t)
	archive, err := txtar.ParseFile(filepath.Join("..", "..", "testdata", "upgrade", "06d5e00.txtar"))
	program, lookErr := exec.LookPath("tripwire")
	if err := errors.Join(err, lookErr); err != nil {
		t.Fatal(err)
	}
	// A transcript's place and an install note are named by a hash of the path that they are about.
	moves := []string{writtenIn + "/bin/tripwire", program, writtenIn, s.dir}
	for _, file := range archive.Files {
		for suffix, size := range map[string]int{"": 12, "false": 16, "true": 16} {
			for _, home := range []string{writtenIn, s.dir} {
				sum := sha256.Sum256([]byte(filepath.Join(home, file.Name) + suffix))
				moves = append(moves, hex.EncodeToString(sum[:size]))
			}
		}
	}
	moved := strings.NewReplacer(moves...)
	for _, file := range archive.Files {
		name, isBinary := strings.CutSuffix(moved.Replace(file.Name), ".hex")
		data := []byte(moved.Replace(string(file.Data)))
		if isBinary {
			data = fromHex(t, file.Data)
		}
		if err := store.ReplaceCache(filepath.Join(s.dir, name), data); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func fromHex(t *testing.T, text []byte) (data []byte) {
	for line := range bytes.Lines(text) {
		var offset int
		var piece []byte
		if _, err := fmt.Sscanf(string(line), "%d %x", &offset, &piece); err != nil {
			t.Fatal(err)
		}
		data = slices.Concat(data, make([]byte, offset-len(data)), piece)
	}
	return data
}

func (s scratch) tools() string {
	var tools []string
	for _, row := range s.rows() {
		tools = append(tools, row.Tool)
	}
	return strings.Join(tools, " ")
}

func TestAReleasedLogOpensWhole(t *testing.T) {
	s := releasedHome(t)
	const stored = "Bash Bash deploy send sql spooled"
	if got := s.tools(); got != stored {
		t.Fatalf("got %q, want %q", got, stored)
	}
	s.run("", "verify", "--head", "3:"+s.rows()[3].Prev[:12])
	if unread, warnings := s.digest(); unread != 3 || slices.ContainsFunc(warnings, func(w string) bool { return !strings.Contains(w, "tripwire install") }) {
		t.Errorf("the owner's mark was at row 3 of 6: %d unread, %q", unread, warnings)
	}
}

func TestAReleasedFolderRepeatsNoRowAndLosesNone(t *testing.T) {
	// "publish" has the call id of an earlier call, and was not read yet.
	const want = "Bash Bash deploy send sql spooled publish"
	for _, places := range []string{"kept", "lost"} {
		s := releasedHome(t)
		for range 2 {
			if places == "lost" {
				_ = os.RemoveAll(s.path(".events.jsonl.state", "transcripts"))
			}
			s.run("", "scan")
			s.run("", "record", "--tool", "sql", "--how", "hook_refused", "--session", "s4", "--call", "q1")
			if got := s.tools(); got != want {
				t.Fatalf("with the places %s: got %q, want %q", places, got, want)
			}
		}
		s.run("", "verify")
	}
}

func TestAReleasedDestinationHearsWhatItHadNot(t *testing.T) {
	s := releasedHome(t)
	s.run("", "notify")
	sent, _ := os.ReadFile(filepath.Join(s.dir, "sent"))
	if text := string(sent); !strings.Contains(text, "spooled") || !strings.Contains(text, "sql") || strings.Contains(text, "deploy") {
		t.Errorf("its mark was at row 3, and it was sent:\n%s", sent)
	}
}

func TestReleasedWiringIsRemoved(t *testing.T) {
	for _, rewired := range [][]string{nil, {"claude-code", "codex", "gemini", "hermes"}} {
		s := releasedHome(t)
		for _, host := range rewired {
			s.run("", "install", host)
		}
		s.run("", "uninstall")
		for _, name := range []string{".claude/settings.json", ".codex/config.toml", ".gemini/settings.json", ".hermes/config.yaml", "mcp.json"} {
			got, _ := os.ReadFile(filepath.Join(s.dir, name))
			if want, err := os.ReadFile(filepath.Join(s.dir, "before", name)); err != nil || !bytes.Equal(got, want) {
				t.Errorf("with %q installed again, %s is not as it was:\n%s", rewired, name, got)
			}
		}
		for _, name := range []string{".claude.json", ".claude/skills", ".codex/hooks.json", ".gemini/commands"} {
			if _, err := os.Stat(filepath.Join(s.dir, name)); err == nil {
				t.Errorf("with %q installed again, %s is still there", rewired, name)
			}
		}
	}
}
