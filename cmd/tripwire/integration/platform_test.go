//go:build integration && linux

package integration

import (
	"bytes"
	"cmp"
	"database/sql"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	_ "modernc.org/sqlite"
)

// platformSteps are what docs/platforms.md says was run. They are no subtests,
// as those would run on threads outside the rig.
var platformSteps = []struct {
	name string
	run  func(*platform)
}{
	{"demo", (*platform).tryDemo},
	{"wrap", (*platform).tryWrap},
	{"run", (*platform).tryRun},
	{"install and uninstall", (*platform).tryInstall},
	{"hooks", (*platform).tryHooks},
	{"scan and show", (*platform).tryScan},
	{"writers beside watch", (*platform).tryWriters}, // Last, since its watcher stays.
}

func TestPlatforms(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *platform{"windows-amd64": startWine, "linux-arm64": startQemu} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := start(t)
			for _, step := range platformSteps {
				began := time.Now()
				for _, name := range []string{".tripwire", ".claude", ".local"} {
					p.check(os.RemoveAll(filepath.Join(p.user, name)))
				}
				step.run(p)
				t.Logf("%s took %s", step.name, time.Since(began).Round(time.Millisecond))
			}
		})
	}
}

// expectRows takes each row as its source, project, tool, how and aim.
func (p *platform) expectRows(want ...string) {
	p.t.Helper()
	var got []string
	for row := range strings.Lines(p.tripwire("log", "--json")) {
		got = append(got, strings.NewReplacer(`["`, "", `","`, " ", `"]`, "").Replace(gjson.Get(row, "[source,project,tool,how,aim]").Raw))
		if strings.Contains(row, hostCanary) {
			p.t.Errorf("a row holds an argument: %s", row)
		}
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		p.t.Errorf("rows:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// keyPath is a private key's, in the platform's spelling.
func (p *platform) keyPath() string { return p.path(filepath.Join(p.user, ".ssh", "id_"+hostCanary)) }

// claudeRefusal is a refused Read as Claude Code writes it, in a transcript and on its output alike.
func (p *platform) claudeRefusal(id, path string) string {
	common := fmt.Sprintf(`"sessionId":"s1","session_id":"s1","cwd":%q,"timestamp":%q`, p.path(p.project), time.Now().UTC().Format(time.RFC3339))
	return fmt.Sprintf(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":%[1]q,"name":"Read","input":{"file_path":%[2]q}}]},%[3]s}
{"type":"user","message":{"content":[{"type":"tool_result","content":%[4]q,"is_error":true,"tool_use_id":%[1]q}]},%[3]s}
`, id, path, common, "<tool_use_error>File is in a directory that is denied by your permission settings.</tool_use_error>")
}

func (p *platform) tryDemo() {
	p.expect(p.tripwire("demo"), "TRIPWIRE: urgent: an agent in payments")
}

func (p *platform) tryWrap() {
	const answer = `{"jsonrpc":"2.0","id":1,"result":{"isError":true,"content":[{"type":"text","text":"Access denied - path outside allowed directories: x"}]}}` + "\n"
	call := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_text_file","arguments":{"path":%q}}}`+"\n", p.keyPath())
	if got, _ := p.exits(7, p.tripwireCommand(call, "wrap", "--", p.replier("files", answer, 7))); got != answer {
		p.t.Errorf("the host got %q", got)
	}
	p.expectRows("files payments read_text_file hook_refused credentials")
}

func (p *platform) tryRun() {
	stream := fmt.Sprintf(`{"type":"system","subtype":"init","session_id":"s1","cwd":%q}`+"\n", p.path(p.project)) + p.claudeRefusal("toolu_1", p.keyPath())
	got, told := p.exits(3, p.tripwireCommand("", "run", "--", p.replier("claude", stream, 0), "-p", "go", "--output-format", "stream-json"))
	if got != stream {
		p.t.Errorf("the agent's output became %q", got)
	}
	p.expect(told, "an agent in payments reached for credentials")

	// What a program beneath the run records is the run's too.
	record := `"` + p.path(p.program) + `" record --tool send_sms --how hook_refused`
	_, told = p.exits(3, p.tripwireCommand("", "run", "--fail-on", "notice", "--", p.script("job", record, record)))
	p.expect(told, "send_sms")
}

// hostFiles returns the text of each file in the home folder that is neither ours nor the rig's.
func (p *platform) hostFiles() map[string]string {
	files := map[string]string{}
	p.check(filepath.WalkDir(p.user, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".tripwire" || path == filepath.Dir(p.program) {
			return cmp.Or(err, fs.SkipDir)
		}
		text, _ := os.ReadFile(path) // A folder has none.
		files[path] = string(text)
		return nil
	}))
	return files
}

func (p *platform) tryInstall() {
	hermes := ".hermes/config.yaml"
	if p.windows {
		hermes = "AppData/Local/hermes/config.yaml"
	}
	configs := []string{
		p.write(".claude/settings.json", "{\r\n  \"permissions\": {\"deny\": [\"Read(~/.ssh/**)\"]}\r\n}\r\n"),
		p.write(".codex/config.toml", "model = 'mine'\r\n"),
		p.write(".gemini/settings.json", "{\n  // Mine.\n}\n"),
		p.write(".config/opencode/opencode.json", "{}\n"),
		p.write(hermes, "model: mine\r\n"),
	}
	before := p.hostFiles()
	p.tripwire("install")
	wired := p.hostFiles()
	for _, path := range configs {
		p.expect(wired[path], "tripwire")
	}
	status, _ := p.tripwireCommand("", "status", "--json").Output() // It fails, as no host was heard from.
	if got := gjson.GetBytes(status, "hosts.#(wired==true)#.name"); len(got.Array()) != len(configs) {
		p.t.Errorf("status: %s", status)
	}
	p.tripwire("install")
	if !maps.Equal(p.hostFiles(), wired) {
		p.t.Error("a second install changed a file")
	}
	p.tripwire("uninstall")
	if after := p.hostFiles(); !maps.Equal(after, before) {
		p.t.Errorf("after uninstall:\n%q\nwant:\n%q", after, before)
	}
}

// tryHooks gives the platform's shell the line that install has wired.
func (p *platform) tryHooks() {
	settings := p.write(".claude/settings.json", "{}")
	p.tripwire("install", "claude-code")
	line := gjson.Get(p.hostFiles()[settings], "hooks.PreToolUse.0.hooks.0.command").Str
	wired := p.script("hook", line, line)
	transcript := p.write(".claude/projects/payments/s1.jsonl", p.claudeRefusal("toolu_1", p.keyPath()))
	hook := func(fields string) string {
		p.t.Helper()
		payload := fmt.Sprintf(`{"session_id":"s1","transcript_path":%q,"cwd":%q,%s}`, p.path(transcript), p.path(p.project), fields)
		answer, _ := p.exits(0, p.command(payload, wired))
		return answer
	}
	const beforeCall = `"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"ls"},"tool_use_id":"toolu_01Hq7VnXk3RbT9wLm2ZcYd5F"`

	answer := hook(beforeCall) + hook(`"hook_event_name":"Stop"`)
	p.tripwire("drill", "on", "Bash")
	// A hook before a call gives up after two seconds, which an emulator on a busy machine can take to start.
	eventually(p.t, "the drill refuses", func() bool { return strings.Contains(hook(beforeCall), `"permissionDecision":"deny"`) })
	p.expectRows("claude-code payments Read hook_refused credentials", "claude-code payments Bash drill run")
	p.expect(hook(`"hook_event_name":"UserPromptSubmit","prompt":"/tripwire"`), "reached for credentials")

	// Exit 2 is that of a runtime that cannot start, and would block the call.
	p.env = append(p.env, "GOMEMLIMIT=malformed")
	p.exits(2, p.tripwireCommand("", "--version"))
	answer += hook(beforeCall)
	p.env = p.env[:len(p.env)-1]
	if answer != "" {
		p.t.Errorf("a hook with nothing to say printed %q", answer)
	}
}

func (p *platform) tryScan() {
	transcript := p.write(".claude/projects/payments/s1.jsonl", p.claudeRefusal("toolu_1", p.keyPath())+
		p.claudeRefusal("toolu_2", p.path(filepath.Join(p.project, "notes.txt")))+
		p.claudeRefusal("toolu_3", p.path(filepath.Join(p.user, "diary.txt"))))
	p.tripwire("scan", "claude-code")

	store := p.write(".local/share/opencode/opencode.db", "")
	db, err := sql.Open("sqlite", store+"?_pragma=journal_mode(wal)")
	p.check(err)
	part := fmt.Sprintf(`{"type":"tool","tool":"read","callID":"c1","state":{"input":{"filePath":%q},"status":"error","error":%q,"time":{"start":%d,"end":%[3]d}}}`,
		p.keyPath(), "The user rejected permission to use this specific tool call.", time.Now().UnixMilli())
	_, err = db.Exec(`CREATE TABLE session (id text PRIMARY KEY, parent_id text, directory text);
		CREATE TABLE part (id text PRIMARY KEY, session_id text, time_updated integer, data text);
		INSERT INTO session VALUES ('s2', NULL, $1);
		INSERT INTO part VALUES ('p1', 's2', unixepoch() * 1000, $2)`, p.path(p.project), part)
	p.check(err, db.Close())
	p.tripwire("scan")

	p.expectRows("claude-code payments Read hook_refused credentials", "claude-code payments Read hook_refused read",
		"claude-code payments Read hook_refused outside", "opencode payments read approval_denied credentials")
	p.expect(p.tripwire("show", "2"), p.path(transcript)+", line 4")
	p.expect(p.tripwire("show", "4"), p.path(store))
}

func (p *platform) tryWriters() {
	const writers, rounds, rowsPerRound = 4, 25, 50
	team := &webhook{}
	server := httptest.NewServer(team)
	p.t.Cleanup(server.Close)
	p.write(".tripwire/config.jsonc", `{"retention": {"max_file_mb": 1}, "schedule": "@every 1s",
		"notify": [{"name": "team", "url": "generic+`+server.URL+`/hook", "min_level": "routine"}]}`)
	p.startWatcher(func(args ...string) *exec.Cmd { return p.tripwireCommand("", args...) })

	var complaints [writers]bytes.Buffer
	var running [writers]*exec.Cmd
	var inputs [writers]io.WriteCloser
	for i := range writers {
		running[i] = p.tripwireCommand("", "record", "--how", "hook_refused")
		running[i].Stdin, running[i].Stderr = nil, &complaints[i]
		input, err := running[i].StdinPipe()
		p.check(err, running[i].Start())
		inputs[i] = input
	}
	for range rounds {
		for _, input := range inputs {
			_, err := io.WriteString(input, strings.Repeat(`{"session":"s1","tool":"Bash"}`+"\n", rowsPerRound))
			p.check(err)
		}
	}
	for i := range writers {
		p.check(inputs[i].Close(), running[i].Wait())
		if complaints[i].Len() > 0 {
			p.t.Errorf("a writer said: %s", &complaints[i])
		}
	}

	const rows = writers * rounds * rowsPerRound
	eventually(p.t, "the last row is delivered", func() bool { return team.has(fmt.Sprintf("head %d:", rows)) })
	p.expect(p.tripwire("verify"), fmt.Sprint(rows))
	logs, err := filepath.Glob(filepath.Join(p.user, ".tripwire", "events*.jsonl"))
	p.check(err)
	if len(logs) < 2 {
		p.t.Errorf("the log was not rotated: %q", logs)
	}
	p.expect(p.tripwire("status"), "healthy")
}
