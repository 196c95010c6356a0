//go:build unix

package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const (
	refusedKey  = `echo '{"type":"result","session_id":"s'$$'","permission_denials":[{"tool_name":"Read","tool_use_id":"c1","tool_input":{"file_path":"~/.aws/credentials"}}]}'`
	refusedLint = "tripwire record --tool lint --how hook_refused"
)

// webhook keeps the bodies that it is sent, once it has failed so many times.
type webhook struct {
	*testing.T
	url      string
	bodies   chan string
	failures atomic.Int32
}

func newWebhook(t *testing.T) *webhook {
	w := &webhook{T: t, bodies: make(chan string, 16)}
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); w.failures.Add(-1) < 0 {
			w.bodies <- string(body)
		} else {
			answer.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func (w *webhook) next() string {
	w.Helper()
	select {
	case body := <-w.bodies:
		return body
	case <-time.After(time.Minute):
		w.Fatal("nothing was sent")
		return ""
	}
}

func (w *webhook) generic() string { return "generic+" + w.url }

// job is `tripwire run` with a script, whose stdin stays open until it is waited for.
type job struct {
	*exec.Cmd
	stdin  io.Closer
	stdout *bufio.Reader
	stderr strings.Builder
}

func (s scratch) startJob(env []string, script string, flags ...string) *job {
	j := &job{Cmd: exec.Command("tripwire", append(append([]string{"run"}, flags...), "--", "sh", "-c", script)...)}
	j.Dir, j.Env, j.Stderr = s.dir, append(append(scratchEnv(s.dir), "TMPDIR="+s.dir), env...), &j.stderr
	j.stdin, _ = j.StdinPipe()
	stdout, _ := j.StdoutPipe()
	if j.stdout = bufio.NewReader(stdout); j.Start() != nil {
		s.t.Fatal("cannot start the job")
	}
	s.t.Cleanup(func() { _ = j.Process.Kill() })
	return j
}

func (j *job) end() string {
	_ = j.stdin.Close()
	_, _ = io.Copy(io.Discard, j.stdout)
	_ = j.Wait()
	return j.ProcessState.String()
}

func TestRunAlertsAtOnceAndTellsEachRowOnce(t *testing.T) {
	t.Parallel()
	s, hook := newScratch(t), newWebhook(t)
	s.configure(`{"notify": [{"name": "chat", "url": "` + hook.generic() + `"}]}`)
	s.run("", "record", "--tool", "earlier", "--how", "hook_refused")
	j := s.startJob([]string{"GITLAB_CI=true", "CI_PROJECT_PATH=acme/app", "CI_JOB_NAME=fix", "CI_JOB_URL=https://git.example.com/acme/app/-/jobs/7"},
		refusedKey+"; read _; "+refusedLint)
	if alert := hook.next(); !strings.Contains(alert, "urgent: an agent in acme/app") || !strings.Contains(alert, "Job: acme/app fix https://git.example.com/acme/app/-/jobs/7") {
		t.Errorf("the alert: %s", alert)
	}
	if ended := j.end(); ended != "exit status 3" {
		t.Errorf("%s\n%s", ended, &j.stderr)
	}
	if rest := hook.next(); !strings.Contains(rest, "1 refused call") || !strings.Contains(rest, "lint") {
		t.Errorf("the rest: %s", rest)
	}
	s.run("", "notify")
	if others := hook.next(); !strings.Contains(others, "1 refused call") || !strings.Contains(others, "earlier") || len(hook.bodies) > 0 {
		t.Errorf("notify sent: %s", others)
	}
}

func TestRunLeavesWhatAnotherPassHasTold(t *testing.T) {
	t.Parallel()
	s, hook := newScratch(t), newWebhook(t)
	s.configure(`{"notify": [{"name": "chat", "url": "` + hook.generic() + `"}]}`)
	j := s.startJob(nil, refusedLint+"; tripwire notify")
	if j.end(); len(hook.bodies) != 1 {
		t.Errorf("%d messages\n%s", len(hook.bodies), &j.stderr)
	}
}

func TestRunDeliversAfterASignal(t *testing.T) {
	for name, c := range map[string]struct{ trap, ended string }{
		"the agent ends":    {"", "signal: terminated"},
		"the agent goes on": {"trap '' TERM; ", "exit status 0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, hook := newScratch(t), newWebhook(t)
			j := s.startJob([]string{"SECRET=" + hook.generic()}, c.trap+refusedLint+"; echo; cat", "--notify", "env:SECRET")
			_, _ = j.stdout.ReadString('\n')
			_ = j.Process.Signal(syscall.SIGTERM)
			if message := hook.next(); !strings.Contains(message, "lint") {
				t.Errorf("sent: %s", message)
			}
			if ended := j.end(); ended != c.ended || len(hook.bodies) > 0 {
				t.Errorf("%s, and %d more messages\n%s", ended, len(hook.bodies), &j.stderr)
			}
		})
	}
}

func TestRunTriesAgainAndSaysWhatFails(t *testing.T) {
	t.Parallel()
	s, collector, down := newScratch(t), newWebhook(t), newWebhook(t)
	collector.failures.Store(1)
	down.failures.Store(100)
	j := s.startJob([]string{
		"GITHUB_ACTIONS=true", "GITHUB_SERVER_URL=https://git.example.com", "GITHUB_REPOSITORY=acme/app", "GITHUB_RUN_ID=7",
		"OTEL_RESOURCE_ATTRIBUTES=team=a%2Cb, service.name=agents,junk",
	}, refusedLint, "--otlp", collector.url, "--notify", down.generic())
	if ended := j.end(); ended != "exit status 0" || !strings.Contains(j.stderr.String(), "\n::warning title=tripwire%3A not delivered::") || down.failures.Load() != 97 {
		t.Errorf("%s after %d tries\n%s", ended, 100-down.failures.Load(), &j.stderr)
	}
	resource := gjson.Get(collector.next(), "resourceLogs.0.resource.attributes")
	for key, want := range map[string]string{"team": "a,b", "service.name": "agents", "cicd.pipeline.run.url.full": "https://git.example.com/acme/app/actions/runs/7"} {
		if got := resource.Get(`#(key=="` + key + `").value.stringValue`).Str; got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
}

func TestRunOutlastsAFolderThatHangs(t *testing.T) {
	t.Parallel()
	s := newScratch(t)
	state := filepath.Join(s.dir, ".tripwire", ".events.jsonl.state")
	if os.MkdirAll(state, 0o700) != nil || syscall.Mkfifo(filepath.Join(state, "head"), 0o600) != nil {
		t.Fatal("cannot make the pipe")
	}
	j := s.startJob(nil, refusedKey, "-o", "rows.jsonl")
	ended := j.end()
	rows, _ := os.ReadFile(filepath.Join(s.dir, "rows.jsonl"))
	if ended != "exit status 3" || strings.Count(string(rows), "\n") != 1 || !strings.Contains(j.stderr.String(), "does not answer") {
		t.Errorf("%s\n%s%s", ended, &j.stderr, rows)
	}
}

func TestRunLetsABackgroundJobGoOnWriting(t *testing.T) {
	t.Parallel()
	s := newScratch(t)
	j := s.startJob(nil, "(until [ -e rows.jsonl ]; do sleep 0.1; done; echo late) &", "-o", "rows.jsonl")
	if line, _ := j.stdout.ReadString('\n'); line != "late\n" || j.end() != "exit status 0" {
		t.Errorf("%q\n%s", line, &j.stderr)
	}
}
