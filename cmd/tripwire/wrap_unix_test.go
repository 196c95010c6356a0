//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

type wrapped struct {
	*exec.Cmd
	in    io.WriteCloser
	out   io.ReadCloser
	lines *bufio.Reader
}

func (s scratch) wrap(script string) wrapped {
	s.t.Helper()
	w := wrapped{Cmd: s.command("wrap", "--", "sh", "-c", script)}
	w.in, _ = w.StdinPipe()
	w.out, _ = w.StdoutPipe()
	w.lines = bufio.NewReader(w.out)
	w.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Hosts give it no terminal.
	if err := w.Start(); err != nil {
		s.t.Fatal(err)
	}
	return w
}

func isAlive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // In a container, nobody may reap the dead.
	return syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}

func awaitDeath(t *testing.T, pid int) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); isAlive(pid); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("process %d is still there", pid)
		}
	}
}

// pid reads one that the server prints.
func (w wrapped) pid(t *testing.T) (pid int) {
	t.Helper()
	if _, err := fmt.Fscanln(w.lines, &pid); err != nil {
		t.Fatal(err)
	}
	return pid
}

func TestKillingWrapKillsTheServer(t *testing.T) {
	w := newScratch(t).wrap(`trap '' TERM HUP; echo $$; exec sleep 300`)
	server := w.pid(t)
	_, _ = w.Process.Kill(), w.Wait()
	awaitDeath(t, server)
}

func TestWhatAServerLeavesRunningIsItsOwnBusiness(t *testing.T) {
	t.Parallel()
	for _, redirection := range []string{">/dev/null 2>&1", ""} {
		w := newScratch(t).wrap(`sleep 300 ` + redirection + ` & echo $!; cat`)
		job := w.pid(t)
		_ = w.in.Close()
		if err := w.Wait(); err != nil || !isAlive(job) {
			t.Errorf("%q: %v, and the job is alive: %v", redirection, err, isAlive(job))
		}
		_ = syscall.Kill(job, syscall.SIGKILL)
	}
}

func TestAnOrphanIsNotOurChild(t *testing.T) {
	w := newScratch(t).wrap(`job=$(sleep 300 >/dev/null & echo $!); echo $job; cat`)
	job := w.pid(t)
	defer syscall.Kill(job, syscall.SIGKILL) //nolint:errcheck // It is only a clean-up.
	if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", job)); bytes.Contains(stat, fmt.Appendf(nil, ") S %d ", w.Process.Pid)) {
		t.Error("wrap adopted it, and would leave it a zombie")
	}
	_, _ = w.in.Close(), w.Wait()
}

func TestAScriptWithNoInterpreterLineRuns(t *testing.T) {
	s := newScratch(t)
	if err := os.WriteFile(filepath.Join(s.dir, "server"), []byte(`echo "$1"`), 0o700); err != nil {
		t.Fatal(err)
	}
	if got := s.run("", "wrap", "--", "./server", "hello"); got != "hello\n" {
		t.Errorf("got %q", got)
	}
}

func TestAJobIsSuspendedAndContinuedAsOne(t *testing.T) {
	w := newScratch(t).wrap(`trap 'kill -STOP $$' TSTP; trap 'exit 5' CONT; echo $$; while :; do sleep 0.01; done`)
	w.pid(t)
	_ = w.Process.Signal(syscall.SIGTSTP)
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(w.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || status.Exited() || status.Signaled() {
		t.Fatalf("%v, status %#x", err, status)
	}
	_, _ = w.Process.Signal(syscall.SIGCONT), w.Wait()
	if code := w.ProcessState.ExitCode(); code != 5 {
		t.Errorf("exit code %d", code)
	}
}

func TestTheDrillAppliesToTheNextCallOfARunningRelay(t *testing.T) {
	s := newScratch(t)
	w := s.wrap("cat")
	drilled := func() bool {
		fmt.Fprintf(w.in, aCall, "")
		reply, _ := w.lines.ReadString('\n')
		return strings.Contains(reply, "tripwire drill")
	}
	before := drilled()
	s.run("", "drill", "on", "write")
	during := drilled()
	s.run("", "drill", "off")
	if after := drilled(); before || !during || after {
		t.Errorf("drilled before: %v, during: %v, after: %v", before, during, after)
	}
	_, _ = w.in.Close(), w.Wait()
}

func TestACallThatIsOpenWhenALauncherExitsIsStillRecorded(t *testing.T) {
	t.Parallel()
	s := newScratch(t)
	cmd := s.command("wrap", "--", "sh", "-c", `read -r call; exec 3<&0; cat <&3 & exit 4`)
	theirInput, input, _ := os.Pipe()
	output, theirOutput, _ := os.Pipe()
	cmd.Stdin, cmd.Stdout = theirInput, theirOutput
	fmt.Fprintf(input, aCall, "")
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != 4 {
		t.Fatal(cmd.ProcessState)
	}
	_, _ = theirInput.Close(), theirOutput.Close()
	refusal := fmt.Sprintf(aRefusal, "late")
	_, _ = io.WriteString(input, refusal) // cat sends it back.
	_ = input.Close()
	if got, _ := io.ReadAll(output); string(got) != refusal {
		t.Fatalf("got %q", got)
	}
	for deadline := time.Now().Add(20 * time.Second); len(s.rows()) != 1; {
		if time.Now().After(deadline) {
			t.Fatal("no row came")
		}
	}
}

const (
	aCall    = `{"id":1,"method":"tools/call","params":{"name":"write","arguments":{"x":"%s"}}}` + "\n"
	aRefusal = `{"id":1,"result":{"content":[{"text":"Blocked by policy: %s"}],"isError":true}}` + "\n"
)

func TestAHostThatOnlyClosedItsEndGetsASlowReply(t *testing.T) {
	t.Parallel()
	reply := fmt.Sprintf(aRefusal, "late")
	if got := newScratch(t).run("", "wrap", "--", "sh", "-c", `cat; sleep 3.5; printf %s "$0"`, reply); got != reply {
		t.Errorf("got %q", got)
	}
}

func TestASlowHostGetsTheLastWordsOfAServerThatHasExited(t *testing.T) {
	t.Parallel()
	const size = 300_000
	w := newScratch(t).wrap(fmt.Sprintf("echo $$; head -c %d /dev/zero", size))
	if server := w.pid(t); runtime.GOOS == "linux" { // Its pipes are wide enough to take all of that.
		awaitDeath(t, server)
	}
	if got, _ := io.Copy(io.Discard, w.lines); got != size || w.Wait() != nil {
		t.Errorf("%d bytes, %v", got, w.ProcessState)
	}
}

func TestAClientThatNeverWaitsLosesNoRow(t *testing.T) {
	const calls = 30_000
	var input strings.Builder
	for id := range calls {
		input.WriteString(strings.ReplaceAll(fmt.Sprintf(aCall+aRefusal, "", ""), `"id":1`, fmt.Sprint(`"id":`, id)))
	}
	s := newScratch(t)
	s.run(input.String(), "wrap", "--", "cat")
	if unread, warnings := s.digest(); unread != calls || warnings != nil {
		t.Errorf("%d rows, %q", unread, warnings)
	}
}

func TestHugeLinesPassAndAreStillRecorded(t *testing.T) {
	s := newScratch(t)
	padding := strings.Repeat("padding ", 4<<20)
	// cat sends the "reply" back after the call.
	input := fmt.Sprintf(aCall, padding) + strings.Repeat("[", 1<<20) + "\r\n" + fmt.Sprintf(aRefusal, padding)
	if s.run(input, "wrap", "--", "cat") != input {
		t.Error("bytes were altered")
	}
	if rows := s.rows(); len(rows) != 1 || rows[0].How != "hook_refused" {
		t.Errorf("%+v", rows)
	}
}
