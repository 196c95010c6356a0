package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/claude"
	"github.com/agent-tripwire/tripwire/hook/host/codex"
	"github.com/agent-tripwire/tripwire/hook/host/gemini"
	"github.com/agent-tripwire/tripwire/hook/host/hermes"
	"github.com/agent-tripwire/tripwire/settings"
)

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](t failer) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%v", err)
		}
		return value
	}
}

func scratchProgram(t *testing.T) Program {
	dir := t.TempDir()
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "HERMES_HOME"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	return Program{`/opt/it's a\b/agent-tripwire`, settings.Home(filepath.Join(dir, "own home"))}
}

// inMemory wires and unwires one file's text as a plan does, but with no disk.
type inMemory struct {
	t       failer
	now     file
	receipt receipt
}

func (m *inMemory) step(c *config, step func(*Plan, *config, *Change) error) string {
	m.t.Helper()
	change := Change{before: m.now, after: m.now, receipt: m.receipt}
	if err := step(&Plan{}, c, &change); err != nil {
		m.t.Fatalf("%v, in:\n%s", err, m.now.text)
	}
	if diff := change.diff(); strings.Contains(diff, "s3cret") {
		m.t.Fatalf("the diff shows a secret:\n%s", diff)
	}
	if strings.Contains(string(encode(change.receipt)), "s3cret") {
		m.t.Fatalf("the receipt holds a secret: %+v", change.receipt)
	}
	m.now, m.receipt = change.after, change.receipt
	return m.now.text
}

// roundTrip installs, installs again, installs a binary that has moved, and uninstalls.
func roundTrip(t failer, original string, p Program, configOf func(Program) *config) (wired string) {
	t.Helper()
	m := inMemory{t: t, now: file{exists: true, text: original}}
	wired = m.step(configOf(p), (*Plan).wire)
	if again := m.step(configOf(p), (*Plan).wire); wired == original || again != wired {
		t.Fatalf("first install:\n%s\nsecond:\n%s", wired, again)
	}
	if strings.Contains(original, "\r\n") && strings.Count(wired, "\n") != strings.Count(wired, "\r\n") {
		t.Fatalf("mixed line endings: %q", wired)
	}
	bare := must[string](t)(configOf(p).bare(wired, claims{ByLook: true}))
	for _, kept := range []string{"s3cret", "note"} {
		if strings.Count(bare, kept) != strings.Count(original, kept) {
			t.Fatalf("with no receipt, an uninstall of\n%s\ngives\n%s", wired, bare)
		}
	}
	p.Path = "/moved/tripwire"
	if moved := m.step(configOf(p), (*Plan).wire); strings.Contains(moved, "agent-tripwire") ||
		strings.Count(moved, p.Path) != strings.Count(wired, "agent-tripwire") {
		t.Fatalf("after the binary moved:\n%s", moved)
	}
	if back := m.step(configOf(p), (*Plan).unwire); back != original || !m.now.exists {
		t.Fatalf("uninstall gave\n%q\nwant\n%q", back, original)
	}
	return wired
}

// fileOf returns the host's file of that name.
func fileOf(t failer, h *host.Host, name string) func(Program) *config {
	return func(p Program) *config {
		files := must[[]*Target](t)(Hosts(p, []*host.Host{h}))[0].files
		return files[slices.IndexFunc(files, func(c *config) bool { return filepath.Base(c.path) == name })]
	}
}

// laidOut writes the tokens of a JSON text with any space and comments between them.
// "~" is a place for a trailing comma.
func laidOut(t *rapid.T, tokens string) string {
	gap := rapid.SampledFrom([]string{"", "", "", " ", "\n", "\n  ", "\n\t\t", "\n\n    ", " // note\n  ", "/* note */", "\n  // note\n"})
	var text strings.Builder
	for token := range strings.FieldsSeq(tokens) {
		if token == "~" {
			token = rapid.SampledFrom([]string{"", ","}).Draw(t, "comma")
		}
		text.WriteString(gap.Draw(t, "gap") + token)
	}
	text.WriteString(gap.Draw(t, "end"))
	return strings.ReplaceAll(text.String(), "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "eol"))
}

func TestAnyJSONLayoutComesBack(t *testing.T) {
	p := scratchProgram(t)
	const guard = `[ { "hooks" : [ { "command" : "s3cret" ~ } ~ ] ~ } ~ ]`
	rapid.Check(t, func(t *rapid.T) {
		original := laidOut(t, rapid.SampledFrom([]string{
			``, `{ }`, `{ "key" : "s3cret" ~ }`, `{ "hooks" : { } , "mcpServers" : null ~ }`, `{ "hooks" : { "SessionEnd" : [ ] ~ } , "n" : 1e3 }`,
			`{ "hooks" : { "SessionStart" : ` + guard + ` , "Other" : ` + guard + ` ~ } , "mcpServers" : { "db" : { "url" : "s3cret" } ~ } ~ }`,
		}).Draw(t, "shape"))
		roundTrip(t, original, p, fileOf(t, gemini.Host, "settings.json"))
		roundTrip(t, original, p, fileOf(t, codex.Host, "hooks.json"))
		roundTrip(t, original, p, fileOf(t, claude.Host, "settings.json"))
	})
}

func TestAnyWrappedServerComesBack(t *testing.T) {
	p := scratchProgram(t)
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SampledFrom([]string{``, `, "args" : [ ]`, `, "args" : [ "--" , "s3cret" ~ ]`}).Draw(t, "args")
		original := laidOut(t, `{ "servers" : { "db" : { "command" : "np\u0078" `+args+` ~ } , "web" : { "url" : "s3cret" } } }`)
		wired := roundTrip(t, original, p, func(p Program) *config { return servers(p, "mcp.json", nil).files[0] })
		got := serversIn(must[node](t)(parseJSON(wired)))[0].words()
		want := slices.Concat(p.command("wrap", "--name", "db", "--"), serversIn(must[node](t)(parseJSON(original)))[0].words())
		if !slices.Equal(got, want) {
			t.Fatalf("it runs %q, want %q", got, want)
		}
	})
}

func TestTOMLComesBack(t *testing.T) {
	p := scratchProgram(t)
	for _, original := range []string{
		"", "# note", `key = "s3cret"`, "a = 1\r\n\r\n\r\n", "[mcp_servers]\n", "mcp_servers.db.command = 's3cret'\n",
		"[mcp_servers.db] # note\ncommand = 's3cret'\n\n# note\n", "text = '''\n[mcp_servers.tripwire]\n\n'''\n", "t = {\n  a = 1, # note\n}\n",
	} {
		wired := roundTrip(t, original, p, fileOf(t, codex.Host, "config.toml"))
		if got, _, _ := (tomlServer{}).listed(wired); !slices.Equal(got, p.command("mcp", "--reader", "codex")) {
			t.Errorf("the server is %q in:\n%s", got, wired)
		}
	}
}

func TestYAMLComesBack(t *testing.T) {
	p := scratchProgram(t)
	for _, original := range []string{
		"", "# note", "---\n", "key: s3cret", "hooks: {}\r\nmcp_servers: ~\r\n", "hooks: # note\nkey: s3cret\n", "hooks: {} # note\n",
		"hooks:\n    pre_tool_call:\n    - command: s3cret # note\n\n    # note\n    post_tool_call: []\nkey: |\n  hooks:\n",
		"hooks:\n  post_tool_call:\n    - matcher: x\n      command: >\n        s3cret\nmcp_servers:\n   db:\n     args:\n     - s3cret",
	} {
		wired := roundTrip(t, original, p, fileOf(t, hermes.Host, "config.yaml"))
		found := must[[]wiredHook](t)(hooksOf(p, hermes.Host, must[host.Wiring](t)(hermes.Host.Wiring())).find(wired))
		server, _, _ := yamlServer{}.listed(wired)
		if len(found) != 3 || found[2].program != p || !slices.Equal(server, p.command("mcp", "--reader", "hermes")) {
			t.Errorf("hooks %v and server %q in:\n%s", found, server, wired)
		}
	}
}

func TestYAMLMergesAreNeverOverridden(t *testing.T) {
	c := fileOf(t, hermes.Host, "config.yaml")(scratchProgram(t))
	for text, refused := range map[string]bool{
		"base: &base\n  pre_tool_call:\n    - command: my-guard\nhooks:\n  <<: *base\n":     true,
		"base: &base\n  hooks:\n    pre_tool_call:\n      - command: my-guard\n<<: *base\n": true,
		"base: &base\n  tripwire:\n    command: mine\nmcp_servers:\n  <<: [*base]\n":        true,
		"base: &base\n  command: db\nmcp_servers:\n  db:\n    <<: *base\n":                  false,
	} {
		err := (&Plan{}).wire(c, &Change{before: file{exists: true, text: text}})
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), `"<<"`) {
			t.Errorf("got %v for:\n%s", err, text)
		}
	}
}

func TestCodexHooksNeverMove(t *testing.T) {
	c := fileOf(t, codex.Host, "hooks.json")(scratchProgram(t))
	const ours, guard = `{"command":"tripwire hook codex"}`, `{"command":"guard hook codex"}`
	for wired, want := range map[string]string{
		`{"hooks":[` + guard + `]},{"hooks":[` + ours + `]}`: `{"hooks":[` + guard + `]}`,
		`{"hooks":[` + ours + `]},{"hooks":[` + guard + `]}`: `{"hooks":[]},{"hooks":[` + guard + `]}`,
		`{"hooks":[` + guard + `,` + ours + `]}`:             `{"hooks":[` + guard + `]}`,
		`{"hooks":[` + ours + `,` + guard + `]}`:             `{"hooks":[{"type":"command","command":"exit 0"},` + guard + `]}`,
	} {
		if got := must[string](t)(c.bare(`{"hooks":{"Stop":[`+wired+`]}}`, claims{})); got != `{"hooks":{"Stop":[`+want+`]}}` {
			t.Errorf("%s became %s", wired, got)
		}
	}
}

func TestAFileThatChangesUnderThePlanIsNotWritten(t *testing.T) {
	target := must[[]*Target](t)(Hosts(scratchProgram(t), []*host.Host{codex.Host}))[0]
	plan := must[*Plan](t)(target.Install())
	if err := writeFile(plan.Changes[1].Path, file{exists: true, text: "new = 1\n"}); err != nil {
		t.Fatal(err)
	}
	if err := plan.Apply(); err == nil || !strings.Contains(err.Error(), "just changed") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(plan.Changes[0].Path); err == nil {
		t.Error("half of the plan was written")
	}
}

func TestGoRunIsNotWired(t *testing.T) {
	for path, lasts := range map[string]bool{
		"/tmp/go-build123/b001/exe/tripwire":                    false,
		"/cache/ab/" + strings.Repeat("ab", 32) + "-d/tripwire": false,
		"/home/go-builder/go/bin/tripwire":                      true,
	} {
		if err := (Program{Path: path}).Lasting(); (err == nil) != lasts {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheDiffOfOneLongLineIsShort(t *testing.T) {
	start := `{"history":[` + strings.Repeat(`"s3cret",`, 5000) + `1]`
	diff := Change{before: file{text: start + "}"}, after: file{text: start + `,"hooks":{}}`}}.diff()
	if len(diff) > 600 || !strings.Contains(diff, `"hooks":{}`) {
		t.Errorf("got %d bytes: %.700s", len(diff), diff)
	}
}
