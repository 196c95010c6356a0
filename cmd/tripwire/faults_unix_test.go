//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/settings/store"
)

var killRounds = flag.Int("rounds", 12, "how many rounds of kill -9 the fault suite runs")

const smallFiles = `{"retention": {"max_file_mb": 1, "max_files": 5000}}`

// reports returns lines for `record`, whose sessions tell them all apart.
func reports(name string, count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"tool":"Bash","how":"hook_refused","session":"%s-%d"}`+"\n", name, i)
	}
	return lines.String()
}

// stored checks that the chain is whole and that no row is there twice.
func (s scratch) stored() map[string]bool {
	s.t.Helper()
	s.run("", "verify")
	sessions := map[string]bool{}
	for i, row := range s.rows() {
		if sessions[row.Session] || row.Seq != uint64(i+1) {
			s.t.Fatalf("row %d is doubled or misplaced: %+v", i+1, row)
		}
		sessions[row.Session] = true
	}
	return sessions
}

func (s scratch) digest() (unread int, warnings []string) {
	s.t.Helper()
	var summary struct {
		Unread   int
		Warnings []string
	}
	if err := json.Unmarshal([]byte(s.run("", "digest", "--json")), &summary); err != nil {
		s.t.Fatal(err)
	}
	return summary.Unread, summary.Warnings
}

func TestManyWritersAndAReader(t *testing.T) {
	const writers, rowsEach = 32, 1000
	s := newScratch(t)
	s.configure(smallFiles)
	var writing sync.WaitGroup
	for w := range writers {
		writing.Go(func() {
			cmd := s.command("record")
			in, _ := cmd.StdinPipe()
			go func() {
				defer in.Close()
				for batch := range rowsEach / 20 {
					_, _ = fmt.Fprint(in, reports(fmt.Sprint(w, "-", batch), 20))
					time.Sleep(10 * time.Millisecond)
				}
			}()
			if output, err := cmd.CombinedOutput(); err != nil || len(output) > 0 {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	done := make(chan struct{})
	go func() { writing.Wait(); close(done) }()

	digested := 0
	for last := false; !last; {
		select {
		case <-done:
			last = true
		default:
		}
		unread, warnings := s.digest()
		digested += unread
		for _, warning := range warnings {
			if !strings.Contains(warning, "must wait") {
				t.Errorf("a false alarm: %s", warning)
			}
		}
	}
	if stored := len(s.stored()); stored != writers*rowsEach || digested != stored {
		t.Errorf("%d rows stored and %d digested, want %d", stored, digested, writers*rowsEach)
	}
}

// TestKillAtRandomMoments runs long with: go test ./cmd/tripwire -run Kill -v -rounds 1000
func TestKillAtRandomMoments(t *testing.T) {
	const rowsEach = 300 // A rotation every few rounds.
	s := newScratch(t)
	s.configure(smallFiles)
	random := rand.New(rand.NewPCG(1, 2))
	var acknowledged []string
	killed, digested := 0, 0
	lifetime := 20 * time.Millisecond // Adapts, so that about half of the processes finish.
	for round := range *killRounds {
		names := []string{fmt.Sprint("a", round), fmt.Sprint("b", round), ""}
		commands := []*exec.Cmd{s.command("record"), s.command("record"), s.command("digest", "--json")}
		var printed strings.Builder
		commands[2].Stdout = &printed
		for i, cmd := range commands {
			cmd.Stdin = strings.NewReader(reports(names[i], rowsEach))
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(time.Duration(random.Int64N(int64(2*lifetime))), func() { _ = cmd.Process.Kill() })
		}
		for i, cmd := range commands {
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() == -1 {
				killed, lifetime = killed+1, lifetime*11/10
			} else if lifetime = lifetime * 10 / 11; !cmd.ProcessState.Success() {
				t.Fatalf("%s failed by itself", cmd)
			} else if names[i] != "" {
				acknowledged = append(acknowledged, names[i])
			}
		}
		var summary struct{ Unread int }
		if _ = json.Unmarshal([]byte(printed.String()), &summary); strings.Contains(printed.String(), "removed") || strings.Contains(printed.String(), "edited") {
			t.Fatalf("a false alarm: %s", &printed)
		}
		digested += summary.Unread
	}
	stored := s.stored()
	for _, name := range acknowledged {
		for i := range rowsEach {
			if !stored[fmt.Sprint(name, "-", i)] {
				t.Fatalf("row %d of %s was acknowledged, and is lost", i, name)
			}
		}
	}
	// A reader that is killed between printing and marking shows those rows again.
	if unread, _ := s.digest(); digested+unread < len(stored) {
		t.Errorf("%d rows stored, but only %d digested", len(stored), digested+unread)
	}
	t.Logf("%d rounds, %d processes killed, %d rows acknowledged, %d stored", *killRounds, killed, len(acknowledged)*rowsEach, len(stored))
}

// refuseThroughRelay checks that a call and its refusal pass, and returns the relay's stderr.
func refuseThroughRelay(t *testing.T, relay *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	conversation := fmt.Sprintf(aCall, "x") + fmt.Sprintf(aRefusal, "x")
	relay.Stdin, relay.Stderr = strings.NewReader(conversation), &stderr
	if got, err := relay.Output(); err != nil || string(got) != conversation {
		t.Fatalf("the watched call failed: %v, %q, %s", err, got, &stderr)
	}
	return stderr.String()
}

func TestALockHolderThatNeverLetsGo(t *testing.T) {
	s := newScratch(t)
	unlock, err := store.Lock(t.Context(), s.path(".events.jsonl.state", "lock"), 0)
	if err != nil {
		t.Fatal(err)
	}
	s.run(reports("a", 2), "record")
	refuseThroughRelay(t, s.command("wrap", "--", "cat"))
	if _, warnings := s.digest(); len(warnings) != 1 || !strings.HasPrefix(warnings[0], "3 rows could not be written") {
		t.Errorf("%q", warnings)
	}
	unlock()
	if unread, warnings := s.digest(); unread != 3 || warnings != nil || len(s.stored()) != 3 {
		t.Errorf("%d unread, %q", unread, warnings)
	}
}

func TestAWriterThatIsStoppedAndContinued(t *testing.T) {
	s := newScratch(t)
	writer := s.command("record")
	writer.Stdin = strings.NewReader(reports("slow", 20_000))
	if err := writer.Start(); err != nil {
		t.Fatal(err)
	}
	for round := range 5 {
		time.Sleep(10 * time.Millisecond)
		_ = writer.Process.Signal(syscall.SIGSTOP)
		s.run(reports(fmt.Sprint(round), 1), "record")
		_ = writer.Process.Signal(syscall.SIGCONT)
	}
	if err := writer.Wait(); err != nil || len(s.stored()) != 20_005 {
		t.Errorf("%v, %d rows", err, len(s.stored()))
	}
}

// A limit on file size fails writes as a full disk does, and needs no root.
func TestADiskThatIsFull(t *testing.T) {
	s := newScratch(t)
	s.run(reports("before", 10), "record")
	full := func(args string) *exec.Cmd {
		cmd := exec.Command("sh", "-c", `trap '' XFSZ; ulimit -f 0; exec tripwire `+args)
		cmd.Env = scratchEnv(s.dir)
		return cmd
	}
	// Under -cover, the runtime ends by saying that the limit kept it from saving its counters.
	warning, _, _ := strings.Cut(refuseThroughRelay(t, full("wrap -- cat")), "error: coverage")
	if strings.Count(warning, "\n") != 1 || !strings.Contains(warning, "could not be written") {
		t.Errorf("want one warning, got %q", warning)
	}
	if full("record --tool a --how timeout").Run() == nil {
		t.Error("record acknowledged a row that it could not store")
	}
	s.run(reports("after", 1), "record")
	if unread, warnings := s.digest(); unread != 11 || len(warnings) != 1 || !strings.HasPrefix(warnings[0], "2 rows could not be written") {
		t.Errorf("%d unread, %q", unread, warnings)
	}
	if _, warnings := s.digest(); warnings != nil || len(s.stored()) != 11 {
		t.Errorf("told twice: %q", warnings)
	}
}

func TestASymlinkInPlaceOfTheLog(t *testing.T) {
	s := newScratch(t)
	s.run(reports("a", 2), "record")
	victim := s.path("victim")
	if err := errors.Join(os.WriteFile(victim, []byte("mine"), 0o600), os.Remove(s.path("events.jsonl")), os.Symlink(victim, s.path("events.jsonl"))); err != nil {
		t.Fatal(err)
	}
	refuseThroughRelay(t, s.command("wrap", "--", "cat"))
	content, _ := os.ReadFile(victim)
	if unread, warnings := s.digest(); string(content) != "mine" || unread != 1 || len(warnings) != 1 {
		t.Errorf("the link's target holds %q; %d unread, %q", content, unread, warnings)
	}
}

func TestRowsWhoseClockStepsBackAreStillNew(t *testing.T) {
	s := newScratch(t)
	for _, ts := range []string{"2027-01-02T12:00:00Z", "2020-01-01T00:00:00Z"} {
		s.run("", "record", "--tool", "a", "--how", "hook_refused", "--ts", ts)
		if unread, warnings := s.digest(); unread != 1 || warnings != nil {
			t.Errorf("%s: %d unread, %q", ts, unread, warnings)
		}
	}
}

func TestEverythingIsPrivate(t *testing.T) {
	s := newScratch(t)
	s.run(reports("a", 50_000), "record")
	s.digest()
	_ = filepath.Walk(s.path(), func(path string, info os.FileInfo, _ error) error {
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		return nil
	})
}
