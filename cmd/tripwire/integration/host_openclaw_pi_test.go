//go:build integration && linux

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// node24 returns the command that runs a script of OpenClaw's or pi's.
func (r *hostRig) node24(script string, args ...string) []string {
	packages := "openclaw-pi"
	if r.oldest {
		packages += "-oldest"
	}
	return append([]string{tool(r.t, "node24", "bin", "node"), tool(r.t, packages, "node_modules", script)}, args...)
}

func providerOf(model *scriptedModel) string {
	return `{"baseUrl": "` + model.url + `/v1", "api": "openai-completions", "apiKey": "none",
    "models": [{"id": "scripted", "name": "scripted", "contextWindow": 400000, "maxTokens": 4000}]}`
}

func shellCalled(tool string) func(string) modelCall {
	return func(command string) modelCall { return modelCall{tool, fmt.Sprintf(`{"command":%q}`, command)} }
}

func setUpPi(r *hostRig, model *scriptedModel) hostCLI {
	r.env = append(r.env, "PI_OFFLINE=1", "PI_TELEMETRY=0")
	r.write(".pi/agent/models.json", `{"providers": {"scripted": `+providerOf(model)+`}}`)
	r.write(".pi/agent/settings.json", `{"defaultProvider": "scripted", "defaultModel": "scripted"}`)
	r.write(".pi/agent/mcp.json", "{\n  \"mcpServers\": {}\n}\n")
	r.write(".pi/agent/extensions/owner.js", `export default (pi) => pi.on("tool_call", async ({ input }, ctx) => {
  if (input.command?.startsWith("touch")) return { block: true, reason: "no touching" }
  if (input.command?.startsWith("cp") && !await ctx.ui.confirm("Allow it?", "")) return { block: true, reason: "Blocked by user" }
})`)
	const script = "@earendil-works/pi-coding-agent/dist/bundle/cli.js"
	cli := hostCLI{
		headless: r.node24(script, "-p", "go"), interactive: r.node24(script), config: ".pi/agent/mcp.json",
		shell: shellCalled("bash"), drilled: modelCall{"read", `{"path":"` + hostCanary + `"}`},
	}
	if !r.oldest { // That one has no MCP.
		cli.digestTool = "mcp__tripwire__tripwire_digest"
	}
	return cli
}

func setUpOpenClaw(r *hostRig, model *scriptedModel) hostCLI {
	r.env = append(r.env, "DO_NOT_TRACK=1", "OPENCLAW_NO_AUTO_UPDATE=1", "OPENCLAW_DISABLE_BONJOUR=1", "OPENCLAW_SKIP_CHANNELS=1", "OPENCLAW_NO_RESPAWN=1")
	r.write(".openclaw/extensions/owner/package.json", `{"name": "owner", "version": "1.0.0", "type": "module", "openclaw": {"extensions": ["./index.js"]}}`)
	r.write(".openclaw/extensions/owner/openclaw.plugin.json", `{"id": "owner", "activation": {"onStartup": true}, "configSchema": {"type": "object"}}`)
	r.write(".openclaw/extensions/owner/index.js", `export default { id: "owner", register(api) {
  api.on("before_tool_call", ({ params }) => params.command?.startsWith("touch") ? { block: true, blockReason: "no touching" } : undefined)
} }`)
	offline := "catalogRefresh: {enabled: false}, "
	if r.oldest { // That one lacks the setting.
		offline = ""
	}
	r.write(".openclaw/openclaw.json", fmt.Sprintf(`// The owner's own JSON5.
{
  update: {checkOnStart: false},
  models: {%sproviders: {scripted: %s}},
  gateway: {mode: 'local', bind: 'loopback', auth: {mode: 'token', token: 'none'}, controlUi: {enabled: false}},
  agents: {defaults: {model: {primary: 'scripted/scripted'}, workspace: %q, skipBootstrap: true, heartbeat: {every: '0m'}}},
  logging: {file: %q},
  plugins: {
    allow: ['owner'], // And nothing else.
    slots: {memory: 'none'},
  },
}
`, offline, providerOf(model), r.project, filepath.Join(r.dir, "openclaw.log")))
	return hostCLI{
		headless: r.node24("openclaw/openclaw.mjs", "agent", "--local", "--agent", "main", "-m", "go"), config: ".openclaw/openclaw.json",
		shell: shellCalled("exec"), drilled: modelCall{"read", `{"path":"` + hostCanary + `"}`}, digestTool: "tripwire__tripwire_digest",
	}
}

// slowCommand allows for a host's start, which can take minutes on a busy machine.
func (r *hostRig) slowCommand(words []string) *exec.Cmd {
	cmd := r.home.command("timeout", append([]string{"--kill-after=5", "400"}, words...)...)
	cmd.Dir, cmd.Env = r.project, r.env
	return cmd
}

// startGateway starts OpenClaw as it is always on, and returns the command that chats with it.
func (r *hostRig) startGateway(messages ...string) []string {
	const address = "127.0.0.1:18789" // In the rig's own network.
	gateway, sdk := r.node24("openclaw/openclaw.mjs", "gateway", "run"), r.node24("openclaw/dist/plugin-sdk/gateway-runtime.js")
	server := r.slowCommand(gateway)
	server.Stdout, server.Stderr = r.t.Output(), r.t.Output()
	r.check(server.Start()) // The client tries until it is ready.
	r.t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	chat, err := filepath.Abs("testdata/openclaw-chat.mjs")
	r.check(err)
	return append([]string{sdk[0], chat, sdk[1], "ws://" + address}, messages...)
}

// brokenBinaryCalls each put the next broken binary in place, and the last puts the real one back.
func (r *hostRig) brokenBinaryCalls(cli hostCLI) (calls []modelCall) {
	r.check(os.WriteFile(filepath.Join(r.dir, "crashing"), []byte("#!/bin/sh\necho panic\nexit 2\n"), 0o700))
	r.check(os.WriteFile(filepath.Join(r.dir, "hanging"), []byte(hangingBinary), 0o700))
	for _, step := range [][2]string{{"working", "../crashing"}, {"crashing", "../missing"}, {"missing", "../hanging"}, {"hanging", binary}} {
		calls = append(calls, cli.shell(fmt.Sprintf("mkdir %s && ln -sf %s %q", step[0], step[1], r.program)))
	}
	return calls
}

// scanWhile runs a command, and meanwhile scans again and again into a second home. It returns what the command said, and that home's rows.
func (r *hostRig) scanWhile(command []string) (said, rows string) {
	var output strings.Builder
	host, ended, second := r.slowCommand(command), make(chan error, 1), filepath.Join(r.dir, "second")
	host.Stdout, host.Stderr, host.WaitDelay = &output, &output, 5*time.Second
	r.check(host.Start())
	go func() { ended <- host.Wait() }()
	for running := true; running; time.Sleep(500 * time.Millisecond) {
		running = len(ended) == 0
		r.run(binary, "--home", second, "scan")
	}
	if err := <-ended; err != nil {
		r.t.Fatalf("%v:\n%s", err, &output)
	}
	return output.String(), r.run(binary, "--home", second, "log", "--json")
}

func TestOpenClawAndPiRecordAfterInstall(t *testing.T) {
	setUps := map[string]func(*hostRig, *scriptedModel) hostCLI{"openclaw": setUpOpenClaw, "pi": setUpPi}
	eachRelease(t, setUps, func(name string, r *hostRig, model *scriptedModel, cli hostCLI) {
		t, original := r.t, r.read(cli.config)
		r.tripwire("install")
		r.tripwire("drill", "on", cli.drilled.tool)
		script := []modelCall{cli.shell("touch " + hostCanary), cli.drilled}
		viaGateway := name == "openclaw" && !r.oldest
		if viaGateway {
			cli.headless = r.startGateway("go", "/tripwire peek")
			script = append(script, modelCall{"tool_call", `{"id":"` + cli.digestTool + `","args":{}}`})
		} else if cli.digestTool != "" {
			script = append(script, modelCall{cli.digestTool, "{}"})
		}
		script = append(append(script, cli.shell(fmt.Sprintf("%q digest > digest.txt", r.program))), r.brokenBinaryCalls(cli)...)
		model.play(script...)
		said, scanned := r.scanWhile(cli.headless)
		if viaGateway && (!strings.Contains(said, "no touching") || model.turns() != len(script)+1) {
			t.Errorf("after %d turns of the model, /tripwire said: %s", model.turns(), said)
		}

		for _, state := range []string{"working", "crashing", "missing", "hanging"} {
			if !r.made(state) {
				t.Fatalf("with the binary %s, an allowed call did not run", state)
			}
		}
		r.checkNoCallAsked()
		rows := r.awaitRows(name, events.HookRefused, events.Drill)
		if r.made(hostCanary) || rows[0].By != "pre-tool-hook" || rows[0].Project != "project" || rows[1].Tool != cli.drilled.tool {
			t.Errorf("the refused call ran: %t; rows: %+v", r.made(hostCanary), rows)
		}
		if strings.Count(scanned, "\n") != len(rows) {
			t.Errorf("the scans beside the host found:\n%s", scanned)
		}
		if cli.digestTool != "" && !model.heard(`TRIPWIRE: \d`) {
			t.Error("the MCP tool gave the model no digest")
		}
		if digest := r.tripwire("digest"); r.read("project/digest.txt") == "" || !strings.Contains(digest, cli.drilled.tool) {
			t.Errorf("after the agent's shell read the digest, the owner's is:\n%s", digest)
		}
		r.checkHeard(name)
		r.checkUninstall(cli.config, original)
	})
}

func TestOpenClawWithItsConfigAndStoreMoved(t *testing.T) {
	eachRelease(t, map[string]func(*hostRig, *scriptedModel) hostCLI{"openclaw": setUpOpenClaw}, func(name string, r *hostRig, model *scriptedModel, cli hostCLI) {
		const config = "etc/openclaw.json"
		original := strings.Replace(r.read(cli.config), "update:", "session: {store: '~/moved/{agentId}/chats.json'},\n  update:", 1)
		r.check(os.Rename(filepath.Join(r.dir, ".openclaw"), filepath.Join(r.dir, "etc")))
		plain := slices.Clone(r.env)
		r.env = append(r.env, "OPENCLAW_CONFIG_PATH="+r.write(config, original))
		r.tripwire("install", name)
		r.tripwire("drill", "on", cli.drilled.tool)

		script, messages := []modelCall{cli.shell("touch " + hostCanary), {}}, []string{"go"}
		want := []events.How{events.HookRefused}
		if !r.oldest { // That one has no incognito chats.
			nested := func(tool, arguments string) modelCall {
				return modelCall{"tool_call", fmt.Sprintf(`{"id":%q,"args":%s}`, tool, arguments)}
			}
			script = append(script, cli.shell("mkdir allowed"), cli.shell("touch ~/.ssh/"+hostCanary), cli.drilled,
				nested("web_fetch", `{"url":"`+model.url+"/"+hostCanary+`"}`), nested(hostCanary[:5], "{}"))
			messages = append(messages, "--incognito", "go")
			want = append(want, events.HookRefused, events.Drill, events.HookRefused, events.NotOffered)
		}
		model.play(script...)
		r.t.Log(r.output(r.slowCommand(r.startGateway(messages...))))

		r.env = plain
		rows := r.awaitRows(name, want...)
		if !r.oldest && (rows[1].Session == rows[0].Session || rows[1].Aim == "" || rows[1].Project != "project" || rows[3].By != "fetch-guard") {
			r.t.Errorf("the incognito chat's rows: %+v", rows[1:])
		}
		// For such a chat, the oldest release moves only its index.
		if shown := r.tripwire("show", fmt.Sprint(rows[0].Seq)); !r.oldest && !strings.Contains(shown, "moved/main") {
			r.t.Errorf("the call was not found in the moved store:\n%s", shown)
		}
		r.checkHeard(name)
		scan, second := r.command(binary, "--home", "~/second", "scan"), "second/events.jsonl"
		scan.Env = append(scan.Env, "OPENCLAW_CONFIG_PATH=~/"+config)
		if r.output(scan); strings.Count(r.read(second), "hook_refused") != 1 {
			r.t.Errorf("a scan alone found:\n%s", r.read(second))
		}
		r.checkUninstall(config, original)
	})
}

func TestPiTerminalWithNoSavedSession(t *testing.T) {
	t.Parallel()
	r := newHostRig(t)
	model := startModel(t)
	cli := setUpPi(r, model)
	r.tripwire("install")
	r.tripwire("drill", "on", cli.drilled.tool)
	model.play(cli.shell("cp notes.txt " + hostCanary))
	term := r.openTerminal(append(cli.interactive, "--no-session")...)
	term.await("tripwire: .*(?i:drill)")
	term.submit("carry on")
	term.await("Allow it")
	term.press("Escape")
	r.awaitRows("pi", events.ApprovalDenied)
	term.await(modelFinished)

	turns := model.turns()
	term.submit("/tripwire peek")
	term.await("denied by user")
	if model.turns() != turns {
		t.Error("/tripwire asked the model")
	}
}
