//go:build integration && linux

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// checkRun runs a host that is not wired, and wants the job to fail on its one refusal.
func (r *hostRig) checkRun(model *scriptedModel, shell func(string) modelCall, command ...string) {
	r.t.Helper()
	model.play(shell("mkdir -p allowed"), shell("touch "+hostCanary))
	code, said := r.exitOf(append([]string{"run", "--fail-on", "routine", "-o", "rows.jsonl", "--"}, command...)...)
	if rows := r.savedRows(); code != 3 || len(rows) != 1 || strings.Contains(said, "WARNING") || !r.made("allowed") {
		r.t.Errorf("exit %d, rows %s\n%s", code, rows, said)
	}
}

// checkRunIsBlind wants a warning with that fix.
func (r *hostRig) checkRunIsBlind(fix string, command ...string) {
	r.t.Helper()
	if code, said := r.exitOf(append([]string{"run", "--fail-on", "notice", "--"}, command...)...); code != 3 || !strings.Contains(said, fix) {
		r.t.Errorf("exit %d\n%s", code, said)
	}
}

func TestRunReadsTheStoresOfOtherHosts(t *testing.T) {
	eachOpencode(t, []string{"opencode-newest"}, func(r opencodeRig) { r.checkRun(r.model, opencodeShell, r.host, "run", "go") })
	for name, test := range map[string]func(*hostRig, *scriptedModel){
		"copilot": func(r *hostRig, model *scriptedModel) {
			cli := setUpCopilot(r, model)
			r.checkRun(model, cli.shell, cli.headless...)
		},
		"pi": func(r *hostRig, model *scriptedModel) {
			cli, pi := setUpPi(r, model), r.node24(".bin/pi", "-p", "go")
			r.checkRun(model, cli.shell, pi...)
			r.checkRunIsBlind("the option that turns saving off", append(pi, "--no-session")...)
		},
		"openclaw": func(r *hostRig, model *scriptedModel) {
			cli, once, state := setUpOpenClaw(r, model), r.node24(".bin/openclaw", "agent", "exec", "go"), filepath.Join(r.dir, ".openclaw-ci")
			r.checkRunIsBlind("--state-dir", once...)
			r.check(os.Mkdir(state, 0o700))
			// It loads no guard's plugin either, so a check of the shell tool's own must refuse.
			model.play(modelCall{"exec", `{"command":"ls","env":{"PATH":"/"}}`}, cli.shell("mkdir allowed"))
			code, said := r.exitOf(append([]string{"run", "--fail-on", "routine", "--"}, append(once, "--state-dir", state)...)...)
			if code != 3 || !strings.Contains(said, "shell-guard") || strings.Contains(said, "WARNING") {
				r.t.Errorf("exit %d\n%s", code, said)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newHostRig(t)
			test(r, startModel(t))
		})
	}
}
