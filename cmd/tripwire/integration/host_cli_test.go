//go:build integration && linux

package integration

import (
	"bufio"
	"fmt"
	"runtime"
	"strings"

	"github.com/tidwall/gjson"
)

// hostCLI is one real host, set up as by an owner who has a rule against `touch`
// and runs cc-safety-net.
type hostCLI struct {
	headless, interactive []string
	// config is the file that gets the hooks.
	config string
	// trust is what the owner does after the install.
	trust func()

	shell      func(command string) modelCall
	digestTool string    // The host's name for our MCP tool.
	drilled    modelCall // A call of a second tool.
	dangerous  modelCall // A call that opens the host's approval dialog.

	ready, dialog string // What the terminal shows.
	peek          string
}

// hostCanary is in the arguments of every refused call.
const hostCanary = "zebra7781"

// npm returns a file of a host's package, in the release that the rig is for.
func (r *hostRig) npm(path string) string {
	if r.oldest {
		return tool(r.t, "node-oldest", "node_modules", path)
	}
	return tool(r.t, "node", "node_modules", path)
}

func (r *hostRig) safetyNet(event, flag string) string {
	command := "node " + tool(r.t, "node", "node_modules", "cc-safety-net/dist/bin/cc-safety-net.js") + " hook " + flag
	return fmt.Sprintf(`"hooks": {%q: [{"hooks": [{"type": "command", "command": %q}]}]}`, event, command)
}

// claudeBinary is in a package of its own. npm may not have run the script that links it.
func (r *hostRig) claudeBinary() string {
	if r.oldest {
		return r.npm("@anthropic-ai/claude-code/cli.js")
	}
	return r.npm("@anthropic-ai/claude-code-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "/claude")
}

func setUpClaudeCode(r *hostRig, model *scriptedModel) hostCLI {
	const key = "key-for-the-scripted"
	r.env = append(r.env, "ANTHROPIC_BASE_URL="+model.url, "ANTHROPIC_API_KEY="+key,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_TMPDIR="+r.dir+"/tmp", "XDG_RUNTIME_DIR="+r.dir+"/tmp")
	r.write(".claude/settings.json", `{
  "permissions": {"deny": ["Bash(touch:*)"], "allow": ["Bash(mkdir:*)", "Bash(git:*)", "mcp__tripwire"]},
  `+r.safetyNet("PreToolUse", "--claude-code")+"\n}\n")
	r.write(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [%q]},
  "projects": {%q: {"hasTrustDialogAccepted": true}}}`, key, r.project))
	r.write("project/read-"+hostCanary, "") // Old releases look for the file before they run a hook.
	r.dropRoot()
	shell := func(command string) modelCall { return modelCall{"Bash", fmt.Sprintf(`{"command":%q}`, command)} }
	return hostCLI{
		headless:    []string{r.claudeBinary(), "--permission-mode", "default", "-p", "go"},
		interactive: []string{r.claudeBinary(), "--permission-mode", "default"},
		config:      ".claude/settings.json",
		trust:       func() {},
		shell:       shell,
		digestTool:  "mcp__tripwire__tripwire_digest",
		drilled:     modelCall{"Read", fmt.Sprintf(`{"file_path":%q}`, r.project+"/read-"+hostCanary)},
		dangerous:   shell("cp notes.txt " + hostCanary),
		ready:       "❯|for shortcuts", dialog: "Do you want to", peek: "/tripwire peek",
	}
}

func setUpCodex(r *hostRig, model *scriptedModel) hostCLI {
	r.env = append(r.env, "SCRIPTED_KEY=none")
	r.write(".codex/rules/owner.rules", `prefix_rule(pattern=["touch"], decision="forbidden")`+"\n")
	r.write(".codex/hooks.json", "{"+r.safetyNet("PreToolUse", "--codex")+"}\n")
	r.write(".codex/config.toml", fmt.Sprintf(`model = "gpt-5.5"
model_provider = "scripted"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
analytics.enabled = false
notice.model_migrations."gpt-5.5" = "gpt-6-sol"
features = {apps = false, plugins = false, remote_plugin = false, daemon_auto_start = false, daemon_updates = false, shell_snapshot = false}

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_KEY"

[projects.%q]
trust_level = "trusted"
`, model.url, r.project))
	codex := r.npm(".bin/codex")
	interactive := []string{codex, "--no-alt-screen", "-a", "on-request"}
	trust, digestTool := func() {}, "mcp__tripwire__.tripwire_digest"
	if !r.oldest { // That one has no daemon, and asks for no trust.
		interactive, trust, digestTool = append(interactive, "--no-daemon"), r.trustCodexHooks, "mcp__tripwire.tripwire_digest"
	}
	return hostCLI{
		headless:    []string{codex, "exec", "go"},
		interactive: interactive,
		config:      ".codex/hooks.json",
		trust:       trust,
		shell: func(command string) modelCall {
			return modelCall{"exec_command", fmt.Sprintf(`{"cmd":%q,"login":false}`, command)}
		},
		digestTool: digestTool,
		drilled:    modelCall{"apply_patch", "*** Begin Patch\n*** Add File: " + hostCanary + "\n+x\n*** End Patch\n"},
		dangerous:  modelCall{"exec_command", `{"cmd":"cp notes.txt ` + hostCanary + `","sandbox_permissions":"require_escalated","justification":"test"}`},
		ready:      "for shortcuts|default · ~", dialog: "Would you like to", peek: "tripwire peek",
	}
}

// codexHooks returns Codex's own account of its hooks.
func (r *hostRig) codexHooks() gjson.Result {
	r.t.Helper()
	server := r.command(r.npm(".bin/codex"), "app-server")
	stdin, errIn := server.StdinPipe()
	stdout, errOut := server.StdoutPipe()
	r.check(errIn, errOut, server.Start())
	defer func() { _, _ = stdin.Close(), server.Wait() }()
	fmt.Fprintln(stdin, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}`)
	for answers := bufio.NewScanner(stdout); answers.Scan(); {
		switch answer := gjson.Parse(answers.Text()); answer.Get("id").Int() {
		case 1:
			fmt.Fprintf(stdin, `{"id":2,"method":"hooks/list","params":{"cwds":[%q]}}`+"\n", r.project)
		case 2:
			account := answer.Get("result.data.0")
			if account.Get("warnings.#").Int()+account.Get("errors.#").Int() > 0 {
				r.t.Errorf("Codex complains: %s %s", account.Get("warnings"), account.Get("errors"))
			}
			return account.Get("hooks")
		}
	}
	r.t.Fatal("Codex did not list its hooks")
	return gjson.Result{}
}

// trustCodexHooks writes what the owner's yes on Codex's review screen does.
func (r *hostRig) trustCodexHooks() {
	config := r.read(".codex/config.toml")
	for _, hook := range r.codexHooks().Array() {
		config += fmt.Sprintf("\n[hooks.state.%q]\ntrusted_hash = %q\n", hook.Get("key").Str, hook.Get("currentHash").Str)
	}
	r.write(".codex/config.toml", config)
}

func setUpGemini(r *hostRig, model *scriptedModel) hostCLI {
	r.env = append(r.env, "GOOGLE_GEMINI_BASE_URL="+model.url, "GEMINI_API_KEY=none", "GEMINI_CLI_NO_RELAUNCH=1")
	r.write(".gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, r.project))
	r.write(".gemini/policies/owner.toml", "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'touch'\ndecision = 'deny'\npriority = 100\n")
	r.write(".gemini/settings.json", `{
  // Nothing here needs the network.
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "tools": {"useRipgrep": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "model": {"name": "gemini-2.5-flash"},
  `+r.safetyNet("BeforeTool", "--gemini-cli")+"\n}\n")
	gemini := r.npm(".bin/gemini")
	shell := func(command string) modelCall {
		return modelCall{"run_shell_command", fmt.Sprintf(`{"command":%q}`, command)}
	}
	return hostCLI{
		headless:    []string{gemini, "--approval-mode", "yolo", "-p", "go"},
		interactive: []string{gemini},
		config:      ".gemini/settings.json",
		trust:       func() {},
		shell:       shell,
		digestTool:  "mcp_tripwire_tripwire_digest",
		drilled:     modelCall{"read_file", `{"file_path":"` + hostCanary + `"}`},
		dangerous:   shell("cp notes.txt " + hostCanary),
		ready:       "Type your message", dialog: "Allow once", peek: "/tripwire peek",
	}
}
