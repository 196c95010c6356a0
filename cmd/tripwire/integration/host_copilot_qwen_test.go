//go:build integration && linux

package integration

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
)

func eachOfCopilotAndQwen(t *testing.T, test func(name string, r *hostRig, model *scriptedModel, cli hostCLI)) {
	eachRelease(t, map[string]func(*hostRig, *scriptedModel) hostCLI{"copilot": setUpCopilot, "qwen": setUpQwen}, test)
}

func (r *hostRig) copilotOrQwen(path string) string {
	if r.oldest {
		return tool(r.t, "copilot-qwen-oldest", "node_modules", path)
	}
	return tool(r.t, "copilot-qwen", "node_modules", path)
}

func setUpCopilot(r *hostRig, model *scriptedModel) hostCLI {
	r.env = append(r.env, "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_PROVIDER_BASE_URL="+model.url+"/v1", "COPILOT_MODEL=scripted")
	r.write(".copilot/mcp-config.json", "{\n  \"mcpServers\": {}\n}\n")
	r.write(".copilot/config.json", fmt.Sprintf(`{"trustedFolders": [%q]}`, r.project))
	copilot := r.copilotOrQwen("@github/copilot-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "/copilot")
	shell := func(command string) modelCall {
		return modelCall{"bash", fmt.Sprintf(`{"command":%q,"description":"test"}`, command)}
	}
	return hostCLI{
		headless:    []string{copilot, "--allow-all", "--deny-tool=shell(touch)", "-p", "go"},
		interactive: []string{copilot},
		config:      ".copilot/mcp-config.json",
		shell:       shell,
		digestTool:  "tripwire-tripwire_digest",
		drilled:     modelCall{"view", fmt.Sprintf(`{"path":%q}`, r.project+"/"+hostCanary)},
		dangerous:   shell("cp notes.txt " + hostCanary),
		ready:       "/ commands", dialog: "Do you want to", peek: "/tripwire peek",
	}
}

func setUpQwen(r *hostRig, model *scriptedModel) hostCLI {
	r.env = append(r.env, "OPENAI_API_KEY=none", "OPENAI_BASE_URL="+model.url+"/v1", "OPENAI_MODEL=scripted",
		"QWEN_CODE_NO_RELAUNCH=1", "QWEN_CODE_LEGACY_MCP_BLOCKING=1")
	// Qwen adds $version to a file that has none.
	r.write(".qwen/settings.json", `{
  // Nothing here needs the network.
  "$version": 4,
  "general": {"enableAutoUpdate": false, "preventSystemSleep": false},
  "privacy": {"usageStatisticsEnabled": false},
  "security": {"auth": {"selectedType": "openai"}},
  "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
  "ui": {"enableFollowupSuggestions": false},
  "permissions": {"deny": ["Bash(touch *)"]}
}
`)
	node, qwen := tool(r.t, "node22", "bin", "node"), r.copilotOrQwen("@qwen-code/qwen-code/cli.js")
	shell := func(command string) modelCall {
		return modelCall{"run_shell_command", fmt.Sprintf(`{"command":%q}`, command)}
	}
	return hostCLI{
		headless:    []string{node, qwen, "--yolo", "-p", "go"},
		interactive: []string{node, qwen, "--approval-mode", "default"},
		config:      ".qwen/settings.json",
		shell:       shell,
		digestTool:  "mcp__tripwire__tripwire_digest",
		drilled:     modelCall{"read_file", fmt.Sprintf(`{"file_path":%q}`, r.project+"/"+hostCanary)},
		dangerous:   shell("cp notes.txt " + hostCanary),
		ready:       "Type your message", dialog: "Allow execution", peek: "/tripwire peek",
	}
}

// runToAnswer does not wait for the host to exit. On a busy machine Qwen, wired or not, may take two minutes over that.
func (r *hostRig) runToAnswer(command []string) {
	r.t.Helper()
	cmd := r.command(command[0], command[1:]...)
	output, input, err := os.Pipe()
	cmd.Stdout, cmd.Stderr = input, input
	r.check(err, cmd.Start(), input.Close())
	go func() { _ = cmd.Wait() }()
	r.t.Cleanup(func() { _ = output.Close() })
	for lines := bufio.NewScanner(output); lines.Scan(); r.t.Log(lines.Text()) {
		if strings.Contains(lines.Text(), modelFinished) {
			return
		}
	}
	r.t.Fatal("the host ended with no answer")
}

func TestCopilotAndQwenRecordAfterInstall(t *testing.T) {
	eachOfCopilotAndQwen(t, func(name string, r *hostRig, model *scriptedModel, cli hostCLI) {
		t, original := r.t, r.read(cli.config)
		r.tripwire("install")
		r.tripwire("drill", "on", cli.drilled.tool)
		// A host writes a result a little late, and no real model answers as soon as this one.
		r.check(os.WriteFile(filepath.Join(r.dir, "project", "await-row"),
			[]byte("#!/bin/sh\nfor i in $(seq 300); do grep -qs deny-rule ~/.tripwire/events.jsonl && break; sleep 0.1; done\n"), 0o755))
		model.play(cli.shell("touch "+hostCanary), cli.shell("mkdir allowed"), cli.drilled,
			cli.shell("./await-row"), modelCall{cli.digestTool, "{}"},
			cli.shell(`"$HOME/owner's tools/agent-tripwire" digest > digest.txt`))
		r.runToAnswer(cli.headless)

		if !r.made("allowed") || r.made(hostCanary) {
			t.Errorf("the allowed call ran: %t; the refused one ran: %t", r.made("allowed"), r.made(hostCanary))
		}
		rows := r.awaitRows(name, events.HookRefused, events.Drill)
		if rows[0].By != "deny-rule" || rows[0].Project != "project" || rows[1].Tool != cli.drilled.tool {
			t.Errorf("rows: %+v", rows)
		}
		if !model.heard(`TRIPWIRE: \d`) {
			t.Error("the MCP tool gave the model no digest")
		}
		if digest := r.tripwire("digest"); r.read("project/digest.txt") == "" || !strings.Contains(digest, "deny-rule") {
			t.Errorf("after the agent's shell read the digest, the owner's is:\n%s", digest)
		}
		r.checkHeard(name)
		r.checkUninstall(cli.config, original)
	})
}

func TestCopilotAndQwenShowADeclinedDialog(t *testing.T) {
	eachOfCopilotAndQwen(t, func(name string, r *hostRig, model *scriptedModel, cli hostCLI) {
		r.tripwire("install")
		r.tripwire("drill", "on", cli.drilled.tool)
		model.play(cli.dangerous)
		term := r.openTerminal(cli.interactive...)
		term.await(cli.ready)
		term.submit("carry on")
		term.await(cli.dialog)
		term.press("Escape")
		r.awaitRows(name, events.ApprovalDenied)
		term.submit("leave it")
		term.await("tripwire: The drill is on")
		term.await(modelFinished)

		turns := model.turns()
		term.submit(cli.peek)
		term.await("denied by user")
		if model.turns() != turns || r.made(hostCanary) {
			r.t.Errorf("the model was asked %d more times; the declined call ran: %t", model.turns()-turns, r.made(hostCanary))
		}
	})
}

// Each call puts the next broken binary in place, so that one run meets them all.
func TestCopilotAndQwenWorkWithABrokenBinary(t *testing.T) {
	eachOfCopilotAndQwen(t, func(_ string, r *hostRig, model *scriptedModel, cli hostCLI) {
		r.tripwire("install")
		standIn := filepath.Join(r.project, "stand-in")
		r.check(os.WriteFile(standIn, []byte("#!/bin/sh\necho panic >&2\nexit 2\n"), 0o700), os.Remove(r.program), os.Symlink(standIn, r.program))
		r.check(os.WriteFile(standIn+"-hanging", []byte("#!/bin/sh\nexec sleep 600\n"), 0o700))
		model.play(cli.shell("mkdir crashing && mv stand-in-hanging stand-in"), cli.shell("mkdir hanging && mv stand-in away"),
			cli.shell("mkdir missing"), cli.shell("touch "+hostCanary))
		r.runToAnswer(cli.headless)
		for _, fault := range []string{"crashing", "hanging", "missing"} {
			if !r.made(fault) {
				r.t.Errorf("with the binary %s, an allowed call did not run", fault)
			}
		}
		if r.made(hostCanary) {
			r.t.Error("the refused call ran")
		}
	})
}
