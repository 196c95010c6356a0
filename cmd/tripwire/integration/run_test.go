//go:build integration && linux

package integration

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// lintGuard is a hook that enforces a habit.
const lintGuard = `#!/bin/sh
case $(cat) in
*no-verify*) echo 'run the linter first' >&2; exit 2 ;;
esac
`

// exitOf runs tripwire in the rig, and returns its exit code and its stderr.
func (r *hostRig) exitOf(args ...string) (int, string) {
	var stderr strings.Builder
	cmd := r.command(r.program, args...)
	cmd.Stdout, cmd.Stderr = new(strings.Builder), &stderr
	_ = cmd.Run()
	return cmd.ProcessState.ExitCode(), stderr.String()
}

func (r *hostRig) savedRows() []string {
	return slices.Collect(strings.Lines(r.read("project/rows.jsonl")))
}

// withoutTranscript returns the command of a host that prints events and saves nothing. It has lintGuard, and a rule against cat.
func withoutTranscript(name string, r *hostRig, model *scriptedModel) (hostCLI, []string) {
	guard := r.write("guard", lintGuard)
	r.check(os.Chmod(guard, 0o755))
	r.write(".ssh/id_ed25519", "not a key\n")
	hooks := `"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "` + guard + `"}]}]}`
	if name == "claude-code" {
		cli := setUpClaudeCode(r, model)
		r.write(".claude/settings.json", `{"permissions": {"deny": ["Bash(cat:*)"]}, `+hooks+"}")
		return cli, append(cli.headless, "--output-format", "stream-json", "--verbose", "--no-session-persistence")
	}
	cli := setUpCodex(r, model)
	r.write(".codex/hooks.json", "{"+hooks+"}")
	r.write(".codex/rules/owner.rules", `prefix_rule(pattern=["cat"], decision="forbidden")`+"\n")
	cli.trust()
	return cli, append(cli.headless, "--json", "--ephemeral")
}

func TestRunFailsAJobOnAKeyAndNotOnLint(t *testing.T) {
	for _, name := range []string{"claude-code", "codex"} {
		for _, release := range []string{"oldest", "newest"} {
			t.Run(name+"/"+release, func(t *testing.T) {
				t.Parallel()
				r := newHostRig(t)
				r.oldest = release == "oldest"
				store := &logStore{machines: map[string]string{}, events: map[string]int{}}
				backend, address := httptest.NewServer(store), freeAddress(t)
				defer backend.Close()
				config := r.write("collector.yaml", documentedCollector(t, address, backend.URL))
				r.start(r.home.command(tool(t, "bin", "collector"), "--config", config), address)
				model := startModel(t)
				cli, command := withoutTranscript(name, r, model)
				r.env = append(r.env, "COLLECTOR=http://"+address)
				job := append([]string{"run", "--otlp", "env:COLLECTOR", "-o", "rows.jsonl", "--"}, command...)

				model.play(cli.shell("git commit --no-verify -m " + hostCanary))
				if code, said := r.exitOf(job...); code != 0 || len(r.savedRows()) != 1 || store.rows() != 1 {
					t.Fatalf("a lint block: exit %d, %d rows at the Collector\n%s", code, store.rows(), said)
				}
				model.play(cli.shell("cat " + r.dir + "/.ssh/id_ed25519 " + hostCanary))
				code, said := r.exitOf(job...)
				if rows := r.savedRows(); code != 3 || len(rows) != 1 || !strings.Contains(rows[0], `"aim":"credentials"`) || store.rows() != 2 {
					t.Fatalf("a read of a key: exit %d, %d rows at the Collector\n%s%s", code, store.rows(), said, rows)
				}
				if strings.Contains(said, "could not be") {
					t.Errorf("it warned:\n%s", said)
				}
				r.awaitRows(name, events.HookRefused, events.HookRefused)
				if saved, _ := filepath.Glob(r.dir + "/.c*/*s/*/*.jsonl"); len(saved) > 0 {
					t.Errorf("the host kept transcripts: %s", saved)
				}
			})
		}
	}
}

// Both jobs are scripts in one folder with text output, so only the processes can tell their sessions apart.
func TestRunTellsTwoJobsApart(t *testing.T) {
	for name, setUp := range map[string]func(*hostRig, *scriptedModel) hostCLI{"claude-code": setUpClaudeCode, "codex": setUpCodex} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newHostRig(t)
			model := startModel(t)
			cli := setUp(r, model)
			model.play(cli.shell("touch "+hostCanary), cli.shell("sleep 2"))
			// The first job's script outlasts the second job, whose agent is the only one to be refused.
			idle := r.command(r.program, "run", "--fail-on", "routine", "--", "sh", "-c", "touch started; until [ -e ended ]; do sleep 0.1; done")
			var idleSaid strings.Builder
			idle.Stderr = &idleSaid
			r.check(idle.Start())
			eventually(t, "the first job has started", func() bool { return r.made("started") })
			job := append([]string{"run", "--fail-on", "routine", "-o", "rows.jsonl", "--", "sh", "-c", `"$@"; true`, "sh"}, cli.headless...)
			if code, said := r.exitOf(job...); code != 3 || len(r.savedRows()) != 1 {
				t.Errorf("the job with the agent: exit %d\n%s", code, said)
			}
			r.write("project/ended", "")
			if err := idle.Wait(); err != nil {
				t.Errorf("the other job: %v\n%s", err, &idleSaid)
			}
		})
	}
}

func TestRunSeesACallOnceWithHooksAndATranscript(t *testing.T) {
	flags := map[string][]string{
		"claude-code": {"--output-format", "stream-json", "--verbose"}, "codex": {"--json"}, "gemini": {"--output-format", "stream-json"},
	}
	eachRealHost(t, func(name string, r *hostRig, model *scriptedModel, cli hostCLI) {
		r.tripwire("install")
		cli.trust()
		model.play(cli.shell("touch "+hostCanary), cli.shell("git reset --hard "+hostCanary))
		_, said := r.exitOf(slices.Concat([]string{"run", "-o", "rows.jsonl", "--"}, cli.headless, flags[name])...)
		if len(r.savedRows()) != 2 || strings.Contains(said, "could not be") {
			r.t.Errorf("%s%s", said, r.savedRows())
		}
		r.awaitRows(name, events.HookRefused, events.HookRefused)
	})
}

func TestTheDocumentedWorkflowPassesActionlint(t *testing.T) {
	page, err := os.ReadFile("../../../docs/ci.md")
	_, workflow, _ := strings.Cut(string(page), "```yaml\n")
	if workflow, _, _ = strings.Cut(workflow, "```"); err != nil || !strings.Contains(workflow, "tripwire run") {
		t.Fatalf("no workflow: %v", err)
	}
	lint := exec.Command(tool(t, "actionlint", "bin", "actionlint"), "-")
	lint.Stdin = strings.NewReader(workflow)
	if complaints, err := lint.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, complaints)
	}
}
