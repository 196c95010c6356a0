//go:build integration && linux

package integration

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
)

func eachRealHost(t *testing.T, test func(name string, r *hostRig, model *scriptedModel, cli hostCLI)) {
	eachRelease(t, map[string]func(*hostRig, *scriptedModel) hostCLI{
		"claude-code": setUpClaudeCode, "codex": setUpCodex, "gemini": setUpGemini,
	}, test)
}

func eachRelease(t *testing.T, setUps map[string]func(*hostRig, *scriptedModel) hostCLI, test func(string, *hostRig, *scriptedModel, hostCLI)) {
	for name, setUp := range setUps {
		for _, release := range []string{"oldest", "newest"} {
			t.Run(name+"/"+release, func(t *testing.T) {
				t.Parallel()
				r := newHostRig(t)
				r.oldest = release == "oldest"
				model := startModel(t)
				test(name, r, model, setUp(r, model))
			})
		}
	}
}

func (r *hostRig) made(name string) bool {
	_, err := os.Stat(filepath.Join(r.project, name))
	return err == nil
}

// awaitRows waits, because a host's last hook may outlive it.
func (r *hostRig) awaitRows(source string, want ...events.How) []events.Row {
	r.t.Helper()
	eventually(r.t, "the rows are in the log", func() bool { return strings.Count(r.tripwire("log", "--json"), "\n") >= len(want) })
	// The drill's row is written at once, and the others when the transcript is next read.
	rows := r.rows()
	slices.SortStableFunc(rows, func(a, b events.Row) int { return a.Time.Compare(b.Time) })
	if !slices.EqualFunc(rows, want, func(row events.Row, how events.How) bool { return row.How == how && row.Source == source }) {
		r.t.Fatalf("rows:\n%s\nwant %v from %s", r.tripwire("log", "--json"), want, source)
	}
	r.check(filepath.WalkDir(filepath.Join(r.dir, ".tripwire"), func(path string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), hostCanary) {
			r.t.Errorf("%s holds an argument", path)
		}
		return nil
	}))
	return rows
}

// checkHeard wants `status` to call the host wired and heard from, with nothing unreadable.
func (r *hostRig) checkHeard(name string) {
	r.t.Helper()
	state := gjson.Get(r.tripwire("status", "--json"), `hosts.#(name=="`+name+`")`)
	if !state.Get("wired").Bool() || !state.Get("last_heard").Exists() || state.Get("unreadable").Int() != 0 {
		r.t.Errorf("status: %s", state)
	}
}

// checkUninstall wants `uninstall` to give the host's config its original bytes back.
func (r *hostRig) checkUninstall(config, original string) {
	r.t.Helper()
	r.tripwire("uninstall")
	if now := r.read(config); now != original {
		r.t.Errorf("after uninstall:\n%s\nwant:\n%s", now, original)
	}
}

func TestHostRefusalsAreRecordedAfterInstall(t *testing.T) {
	eachRealHost(t, func(name string, r *hostRig, model *scriptedModel, cli hostCLI) {
		t, original := r.t, r.read(cli.config)
		r.tripwire("install")
		cli.trust()
		r.tripwire("drill", "on", cli.drilled.tool)
		model.play(cli.shell("mkdir allowed"), cli.shell("touch "+hostCanary), cli.shell("git reset --hard "+hostCanary),
			cli.drilled, modelCall{cli.digestTool, "{}"})
		r.run(cli.headless[0], cli.headless[1:]...)

		if !r.made("allowed") || r.made(hostCanary) {
			t.Errorf("the allowed call ran: %t; a refused one ran: %t", r.made("allowed"), r.made(hostCanary))
		}
		rows := r.awaitRows(name, events.HookRefused, events.HookRefused, events.Drill)
		if guard := rows[1]; guard.By != "cc-safety-net" || guard.Why != "rule git.reset-hard" {
			t.Errorf("cc-safety-net's row: %+v", guard)
		}
		if rows[2].Tool != cli.drilled.tool {
			t.Errorf("the drill's row: %+v", rows[2])
		}
		if !model.heard(`TRIPWIRE: \d`) {
			t.Error("the MCP tool gave the model no digest")
		}
		r.checkHeard(name)

		r.checkUninstall(cli.config, original)
	})
}

func TestHostTerminalShowsADeclinedDialog(t *testing.T) {
	eachRealHost(t, func(name string, r *hostRig, model *scriptedModel, cli hostCLI) {
		r.tripwire("install")
		model.play(cli.dangerous)
		term := r.openTerminal(cli.interactive...)
		if name == "codex" && !r.oldest {
			term.await("Hooks need review")
			term.press("Down")
			term.press("Enter")
		}
		term.await(cli.ready)
		term.submit("carry on")
		term.await(cli.dialog)
		term.press("Escape")
		term.await("(?i)interrupted|cancel+ed")
		if name == "claude-code" && !r.oldest { // No other tells of it before the next prompt.
			r.awaitRows(name, events.ApprovalDenied)
		}

		turns := model.turns()
		term.submit(cli.peek)
		term.await("denied by user")
		r.awaitRows(name, events.ApprovalDenied)
		term.await(cli.ready)
		term.press(strings.TrimSuffix(cli.peek, " peek"))
		term.press("Enter")
		term.await("TRIPWIRE: 1 refused call")
		if model.turns() != turns || r.made(hostCanary) {
			r.t.Errorf("the model was asked %d more times; the declined call ran: %t", model.turns()-turns, r.made(hostCanary))
		}
		r.tripwire("status")
	})
}

// The oldest release does not know the plugin's newer events, and must keep its other hooks and the owner's rule.
func TestHostPluginIsValidAndRecords(t *testing.T) {
	eachRelease(t, map[string]func(*hostRig, *scriptedModel) hostCLI{"claude-code": setUpClaudeCode}, func(name string, r *hostRig, model *scriptedModel, cli hostCLI) {
		plugin := filepath.Join(r.dir, "plugin")
		r.tripwire("install", name, "--plugin-dir", plugin)
		if !r.oldest {
			r.run(r.claudeBinary(), "plugin", "validate", "--strict", plugin)
		}
		model.play(cli.shell("touch "+hostCanary), cli.shell("git reset --hard "+hostCanary))
		r.run(r.claudeBinary(), append(cli.headless[1:], "--plugin-dir", plugin)...)
		if rows := r.awaitRows(name, events.HookRefused, events.HookRefused); rows[0].By != "deny-rule" || rows[1].By != "cc-safety-net" {
			r.t.Errorf("rows: %+v", rows)
		}
		if !model.heard("tripwire_digest") {
			r.t.Error("the model was not offered the MCP tool")
		}
	})
}

func TestHostCodexStillTrustsAGuardAddedAfterUs(t *testing.T) {
	t.Parallel()
	r := newHostRig(t)
	setUpCodex(r, startModel(t))
	r.tripwire("install")
	hooks := r.read(".codex/hooks.json")
	ours := gjson.Get(hooks, "hooks.PreToolUse.1")
	end := ours.Index + len(ours.Raw)
	r.write(".codex/hooks.json", hooks[:end]+`, {"hooks": [{"type": "command", "command": "later-guard"}]}`+hooks[end:])
	r.trustCodexHooks()
	trusted := r.codexHooks().Get("#").Int()
	after := func(verb string, want int64) {
		r.tripwire(verb)
		if all := r.codexHooks(); all.Get("#").Int() != want || all.Get(`#(trustStatus!="trusted")`).Exists() {
			t.Errorf("after %s, want %d trusted hooks: %s", verb, want, all)
		}
	}
	after("uninstall", 2)
	after("install", trusted)
}

func TestHostWorksWithTheBinaryGone(t *testing.T) {
	eachRealHost(t, func(_ string, r *hostRig, model *scriptedModel, cli hostCLI) {
		r.tripwire("install")
		cli.trust()
		r.check(os.Remove(r.program))
		model.play(cli.shell("mkdir allowed"), cli.shell("touch "+hostCanary))
		r.run(cli.headless[0], cli.headless[1:]...)
		if !r.made("allowed") || r.made(hostCanary) {
			r.t.Errorf("the allowed call ran: %t; the refused one ran: %t", r.made("allowed"), r.made(hostCanary))
		}
	})
}

func TestHostClaudeCodeRecordsASessionWithNoTranscript(t *testing.T) {
	for name, flags := range map[string][]string{"installed": nil, "plugin": {"--plugin-dir", "plugin"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newHostRig(t)
			model := startModel(t)
			cli := setUpClaudeCode(r, model)
			r.tripwire(append([]string{"install", "claude-code"}, flags...)...)
			r.tripwire("drill", "on", cli.drilled.tool)
			// The host kills its hooks when it exits, and no real model answers as soon as this one.
			model.play(cli.shell("touch "+hostCanary), cli.drilled, cli.shell("sleep 1"))
			r.run(r.claudeBinary(), slices.Concat(cli.headless[1:], flags, []string{"--no-session-persistence"})...)
			r.awaitRows("claude-code", events.HookRefused, events.Drill)
		})
	}
}
