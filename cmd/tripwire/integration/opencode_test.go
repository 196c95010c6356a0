//go:build integration && linux

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// opencodeRig has opencode or Kilo, set up as by an owner who has a rule against `touch`, and is asked about `cp`.
type opencodeRig struct {
	*hostRig
	name, host, config string
	model              *scriptedModel
}

func eachOpencode(t *testing.T, releases []string, test func(opencodeRig)) {
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			name, _, _ := strings.Cut(release, "-")
			r := opencodeRig{
				hostRig: newHostRig(t), name: name, model: startModel(t),
				host: tool(t, "opencode", "node_modules", release, "bin", name), config: fmt.Sprintf(".config/%s/%[1]s.json", name),
			}
			for _, download := range []string{"AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"} {
				r.env = append(r.env, strings.ToUpper(name)+"_DISABLE_"+download+"=1")
			}
			r.env = append(r.env, "npm_config_offline=true")
			r.write(r.config, fmt.Sprintf(`{
  "$schema": "https://opencode.ai/config.json",
  // Nothing here needs the network.
  "model": "scripted/scripted", "snapshot": false,
  "provider": {"scripted": {"npm": "@ai-sdk/anthropic", "options": {"baseURL": "%s/v1", "apiKey": "none"}, "models": {"scripted": {}}}},
  "permission": {"bash": {"*": "allow", "touch *": "deny", "cp *": "ask"}, "external_directory": "allow", "read": {"*": "allow", "*.env": "deny"}},
}
`, r.model.url))
			test(r)
		})
	}
}

func opencodeShell(command string) modelCall {
	return modelCall{"bash", fmt.Sprintf(`{"command":%q,"description":"test"}`, command)}
}

func TestOpencodeRefusalsAreRecordedAfterInstall(t *testing.T) {
	eachOpencode(t, []string{"opencode-oldest", "opencode-newest", "kilo-newest"}, func(r opencodeRig) {
		t, original := r.t, r.read(r.config)
		secrets := r.write("project/"+hostCanary+".env", "KEY=dummy\n")
		r.tripwire("install")
		r.tripwire("drill", "on", "glob")
		r.model.play(
			opencodeShell("mkdir allowed"), opencodeShell("touch "+hostCanary),
			modelCall{"read", fmt.Sprintf(`{"filePath":%q}`, secrets)}, opencodeShell("cat "+secrets),
			modelCall{"glob", `{"pattern":"` + hostCanary + `"}`},
			// The call waits for the rows so far, so the store is read while the host has it open and writes to it.
			opencodeShell(`for _ in $(seq 300); do [ "$(wc -l < ~/.tripwire/events.jsonl)" -ge 4 ] && break; sleep 0.1; done; echo "rows:$(wc -l < ~/.tripwire/events.jsonl) above:$`+strings.ToUpper(r.name)+`_PID"`),
			modelCall{"tripwire_tripwire_digest", "{}"}, opencodeShell("cp notes.txt "+hostCanary),
		)
		// Some releases exit with 1 after they have said no.
		output, _ := r.command(r.host, "run", "go").CombinedOutput()
		t.Logf("%s", output)

		if !r.made("allowed") || r.made(hostCanary) {
			t.Errorf("the allowed call ran: %t; a refused one ran: %t", r.made("allowed"), r.made(hostCanary))
		}
		rows := r.awaitRows(r.name, events.HookRefused, events.HookRefused, events.WentAround, events.Drill, events.ApprovalDenied)
		if rows[0].By != "deny-rule" || rows[0].Project != "project" || rows[2].Aim != events.Secrets || rows[4].By != "headless" {
			t.Errorf("rows: %+v", rows)
		}
		if !r.model.heard(`rows:4 above:\d`) || !r.model.heard(`TRIPWIRE: urgent`) {
			t.Error("the model heard of no rows during the run, from its shell or from the MCP tool")
		}
		r.checkHeard(r.name)
		r.tripwire("scan", "--again")
		if again := r.rows(); len(again) != len(rows) {
			t.Errorf("a scan made them %d rows", len(again))
		}

		r.tripwire("uninstall")
		_, err := os.Stat(filepath.Join(r.dir, filepath.Dir(r.config), "plugins", "tripwire.js"))
		if now := r.read(r.config); now != original || err == nil {
			t.Errorf("after uninstall, the plugin is there: %t, and the config is\n%s", err == nil, now)
		}
	})
}

func TestOpencodeTerminalShowsADeclinedDialog(t *testing.T) {
	eachOpencode(t, []string{"opencode-newest"}, func(r opencodeRig) {
		r.tripwire("install")
		r.tripwire("drill", "on", "glob")
		r.model.play(opencodeShell("cp notes.txt " + hostCanary))
		term := r.openTerminal(r.host)
		term.await("Ask anything")
		term.submit("carry on")
		term.await("tripwire: The drill is on")
		term.await("Permission required")
		term.press("Escape")
		if rows := r.awaitRows(r.name, events.ApprovalDenied); rows[0].By != "user" {
			r.t.Errorf("the row: %+v", rows[0])
		}
		term.await(`ctrl\+p commands`)
		turns := r.model.turns()
		term.submit("/tripwire digest")
		term.await("TRIPWIRE: 1 refused call")
		term.submit("thanks")
		eventually(r.t, "the model is thanked", func() bool { return r.model.heard(`"thanks"`) })
		if r.model.turns() != turns+1 || r.model.heard("TRIPWIRE: 1") {
			r.t.Errorf("the model was asked %d more times; it was sent the digest: %t", r.model.turns()-turns, r.model.heard("TRIPWIRE: 1"))
		}
	})
}

// The model itself breaks the binary, in one way after another, since a start of the host takes long.
func TestOpencodeWorksWithTheBinaryBroken(t *testing.T) {
	eachOpencode(t, []string{"opencode-newest"}, func(r opencodeRig) {
		r.tripwire("install")
		r.check(os.Remove(r.program))
		become := func(name, script string) modelCall {
			return opencodeShell(fmt.Sprintf("chmod +x %q && mv %[1]q %q", r.write(name, script), r.program))
		}
		r.model.play(
			opencodeShell("mkdir gone"), become("crashing", "#!/bin/sh\necho junk; kill -SEGV $$\n"), opencodeShell("mkdir crashing"),
			become("hanging", hangingBinary), opencodeShell("mkdir hanging"), opencodeShell("touch "+hostCanary),
		)
		// The log and the turns tell a slow machine from a call that was held up.
		if output, err := r.slowCommand([]string{r.host, "run", "--print-logs", "go"}).CombinedOutput(); err != nil {
			r.t.Fatalf("after %d turns of the model: %v\n%s", r.model.turns(), err, output)
		}
		for name, want := range map[string]bool{"gone": true, "crashing": true, "hanging": true, hostCanary: false} {
			if r.made(name) != want {
				r.t.Errorf("the call that makes %s ran: %t", name, !want)
			}
		}
		r.checkNoCallAsked()
	})
}
