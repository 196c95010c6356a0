package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-tripwire/tripwire/hook/install/edit"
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
	if strings.Contains(string(edit.Encode(change.receipt)), "s3cret") {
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
	bare := must[string](t)(configOf(p).bare(wired, Claims{ByLook: true}))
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

var testEvents = []Event{{Name: "Before"}, {Name: "SessionStart"}, {Name: "SessionEnd", Async: true}}

func hookCall(p Program) Call   { return Call{p, []string{"hook", "codex"}} }
func serverCall(p Program) Call { return Call{p, []string{"mcp", "--reader", "codex"}} }

func jsonFile(p Program) *config {
	return &config{parts: []Part{JSONHooks{Call: hookCall(p), Events: testEvents}, Server{serverCall(p), JSONServers("mcpServers")}}}
}

func positionalFile(p Program) *config {
	return &config{parts: []Part{JSONHooks{Call: hookCall(p), Events: testEvents, Positional: true}}}
}

func tomlFile(p Program) *config {
	return &config{parts: []Part{Server{serverCall(p), TOMLServers("mcp_servers")}}}
}

func yamlHooks(p Program) YAMLHooks {
	return YAMLHooks{hookCall(p), NoShell, []Event{{Name: "pre_tool_call"}, {Name: "post_tool_call"}, {Name: "on_exit"}}}
}

func yamlFile(p Program) *config {
	return &config{parts: []Part{yamlHooks(p), Server{serverCall(p), YAMLServers("mcp_servers")}}}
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
		roundTrip(t, original, p, jsonFile)
		roundTrip(t, original, p, positionalFile)
	})
}

func TestAnyWrappedServerComesBack(t *testing.T) {
	p := scratchProgram(t)
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SampledFrom([]string{``, `, "args" : [ ]`, `, "args" : [ "--" , "s3cret" ~ ]`}).Draw(t, "args")
		original := laidOut(t, `{ "servers" : { "db" : { "command" : "np\u0078" `+args+` ~ } , "web" : { "url" : "s3cret" } } }`)
		wired := roundTrip(t, original, p, func(p Program) *config { return servers(p, "mcp.json", nil).files[0] })
		got := wordsOf(serversIn(must[edit.Node](t)(edit.ParseJSON(wired)))[0].Node)
		want := slices.Concat(p.command("wrap", "--name", "db", "--"), wordsOf(serversIn(must[edit.Node](t)(edit.ParseJSON(original)))[0].Node))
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
		wired := roundTrip(t, original, p, tomlFile)
		if got, _, _ := TOMLServers("mcp_servers").Listed(wired); !slices.Equal(got, p.command("mcp", "--reader", "codex")) {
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
		wired := roundTrip(t, original, p, yamlFile)
		found, _, _ := yamlHooks(p).Find(wired, nil)
		server, _, _ := YAMLServers("mcp_servers").Listed(wired)
		if len(found) != 3 || found[2].Program != p || !slices.Equal(server, p.command("mcp", "--reader", "codex")) {
			t.Errorf("hooks %v and server %q in:\n%s", found, server, wired)
		}
	}
}

func TestYAMLMergesAreNeverOverridden(t *testing.T) {
	c := yamlFile(scratchProgram(t))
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

func TestPositionalHooksNeverMove(t *testing.T) {
	c := positionalFile(scratchProgram(t))
	const ours, guard = `{"command":"tripwire hook codex"}`, `{"command":"guard hook codex"}`
	for wired, want := range map[string]string{
		`{"hooks":[` + guard + `]},{"hooks":[` + ours + `]}`: `{"hooks":[` + guard + `]}`,
		`{"hooks":[` + ours + `]},{"hooks":[` + guard + `]}`: `{"hooks":[]},{"hooks":[` + guard + `]}`,
		`{"hooks":[` + guard + `,` + ours + `]}`:             `{"hooks":[` + guard + `]}`,
		`{"hooks":[` + ours + `,` + guard + `]}`:             `{"hooks":[{"type":"command","command":"exit 0"},` + guard + `]}`,
	} {
		if got := must[string](t)(c.bare(`{"hooks":{"Stop":[`+wired+`]}}`, Claims{})); got != `{"hooks":{"Stop":[`+want+`]}}` {
			t.Errorf("%s became %s", wired, got)
		}
	}
}

// saveOnAdd is a part that has a host save the file each time that it is planned, for a number of times.
type saveOnAdd struct {
	Part
	path  string
	saves *int
}

func (s saveOnAdd) Add(text string, ours *Claims) (string, error) {
	if text != "" && *s.saves > 0 {
		*s.saves--
		_ = os.WriteFile(s.path, fmt.Appendf(nil, `{"left": %d}`, *s.saves), 0o600)
	}
	return s.Part.Add(text, ours)
}

func TestWhatAHostSavesMeanwhileIsKept(t *testing.T) {
	for saves, settles := range map[int]bool{1: true, 3: true, 100: false} {
		p, path := scratchProgram(t), filepath.Join(t.TempDir(), "state.json")
		if err := os.WriteFile(path, []byte("{}"), 0o600); err != nil {
			t.Fatal(err)
		}
		server := saveOnAdd{Server{serverCall(p), JSONServers("servers")}, path, &saves}
		err := must[*Plan](t)(NewTarget(p, "host", Owner{}, Wiring{Files: []File{In(path, server)}}).Install()).Apply()
		text := must[string](t)(ReadText(path))
		if !strings.Contains(text, fmt.Sprintf(`"left": %d`, saves)) || strings.Contains(text, "--reader") != settles || (err == nil) != settles {
			t.Errorf("got %v, and the file is %s", err, text)
		}
	}
}

func TestAWriteNeverReplacesWhatWasNotPlannedFrom(t *testing.T) {
	path, ours := filepath.Join(t.TempDir(), "state.json"), file{exists: true, text: "ours"}
	if err := os.WriteFile(path, []byte("saved"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, change := range [][2]file{{{}, ours}, {{exists: true, text: "old"}, ours}, {ours, {}}} {
		if err := writeFile(path, change[0], change[1]); !errors.Is(err, errChanged) || must[string](t)(ReadText(path)) != "saved" {
			t.Errorf("%+v: %v", change, err)
		}
	}
}

func TestALaterVersionReplacesAndRemovesAPluginFile(t *testing.T) {
	p, dir := scratchProgram(t), filepath.Join(t.TempDir(), "plugins")
	path := filepath.Join(dir, "tripwire.js")
	version := func(n int) *Target {
		text := func(c Call) string { return fmt.Sprintf("run%d(%s)\n", n, edit.Encode(c.Words())) }
		return NewTarget(p, "host", Owner{}, Wiring{Files: []File{In(path, HookFile{hookCall(p), text})}})
	}
	apply := func(plan *Plan, err error) string {
		t.Helper()
		if err := errors.Join(err, plan.Apply()); err != nil {
			t.Fatal(err)
		}
		return must[string](t)(ReadText(path))
	}
	apply(version(1).Install())
	for n, old := range map[int]bool{1: false, 2: true} {
		if state := must[State](t)(version(n).Inspect(time.Time{})); state.Old != old || !slices.Equal(state.Programs, []Program{p}) {
			t.Errorf("version %d sees %+v", n, state)
		}
	}
	if text := apply(version(2).Install()); !strings.HasPrefix(text, "run2") {
		t.Errorf("after the upgrade: %s", text)
	}
	apply(version(3).Uninstall())
	if _, err := os.Stat(dir); err == nil {
		t.Error("the plugin's folder is still there")
	}

	edited := apply(version(1).Install()) + "mine()\n"
	if err := os.WriteFile(path, []byte(edited), 0o600); err != nil {
		t.Fatal(err)
	}
	if apply(version(2).Install()) != edited || apply(version(2).Uninstall()) != edited {
		t.Error("the owner's edit was lost")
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
