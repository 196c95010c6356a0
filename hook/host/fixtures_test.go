package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// secret is in the arguments of every call.
const secret = "SECRET-7f3a"

const refusedAt = "2026-03-04T05:06:07.089Z"

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func claudeUse(id, name, input string) string {
	return fmt.Sprintf(`{"message":{"content":[{"type":"tool_use","id":%q,"name":%q,"input":%s}]},"type":"assistant"}`+"\n", id, name, input)
}

func claudeResult(id string, isError bool, text, fields string) string {
	return fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","content":%s,"is_error":%t,"tool_use_id":%q}]},"timestamp":%q,%s"sessionId":"s1"}`+"\n",
		quote(text), isError, id, refusedAt, fields)
}

func claudeRejected(kind, source, code string) string {
	return fmt.Sprintf(`"toolDenialKind":%q,"permissionDecision":{"decision":"reject","source":%q,"reasonCode":%q},`, kind, source, code)
}

const claudeAccepted = `"permissionDecision":{"decision":"accept"},`

func codexLine(kind, payload string, args ...any) string {
	return fmt.Sprintf(`{"timestamp":%q,"type":%q,"payload":%s}`+"\n", refusedAt, kind, fmt.Sprintf(payload, args...))
}

func codexUse(id, name, arguments string) string {
	return codexLine("response_item", `{"type":"function_call","name":%q,"arguments":%s,"call_id":%q}`, name, quote(arguments), id)
}

func codexOutput(id string, parts ...string) string {
	output := quote(parts[0])
	if len(parts) > 1 {
		for i, part := range parts {
			parts[i] = `{"type":"input_text","text":` + quote(part) + "}"
		}
		output = "[" + strings.Join(parts, ",") + "]"
	}
	return codexLine("response_item", `{"type":"function_call_output","call_id":%q,"output":%s}`, id, output)
}

func codexEnded(item string) string {
	return codexLine("event_msg", `{"type":"item_completed","item":%s}`, item)
}

func geminiRecord(id, name, label, status, args, key, text string) string {
	return fmt.Sprintf(`{"type":"gemini","toolCalls":[{"id":%q,"name":%q,"args":%s,"status":%q,"timestamp":%q,"displayName":%q,`+
		`"result":[{"functionResponse":{"response":{%q:%s}}}]}]}`+"\n", id, name, args, status, refusedAt, label, key, quote(text))
}

// dialect is how one host writes what the contract is about.
type dialect struct {
	host           *Host
	path, subagent string // Under the host's folder.
	header         string
	subagentHeader string
	shell, cue     string
	command        string // A payload for /tripwire, with %s for the verb.
	blocked        func(id, arguments, reason string) string
	allowed        func(id, output string) string
}

var dialects = []dialect{
	{
		host: ClaudeCode, path: "projects/p/s1.jsonl", subagent: "projects/p/s1/subagents/agent-a1.jsonl",
		shell: "Bash", cue: "Stop",
		command: `"hook_event_name":"UserPromptSubmit","prompt":"/tripwire %s"`,
		blocked: func(id, arguments, reason string) string {
			return claudeUse(id, "Bash", arguments) +
				claudeResult(id, true, "PreToolUse:Bash hook error: "+reason, claudeRejected("permission-rule", "hook", "hook:PreToolUse"))
		},
		allowed: func(id, output string) string {
			return claudeUse(id, "Bash", "{}") + claudeResult(id, false, output, claudeAccepted)
		},
	},
	{
		host: Codex, path: "sessions/2026/03/04/rollout-s1.jsonl", subagent: "sessions/2026/03/04/rollout-a1.jsonl",
		header:         codexLine("session_meta", `{"session_id":"s1","id":"s1"}`),
		subagentHeader: codexLine("session_meta", `{"session_id":"s1","id":"a1","source":{"subagent":{"thread_spawn":{}}}}`),
		shell:          "Bash", cue: "Stop",
		command: `"hook_event_name":"UserPromptSubmit","prompt":"tripwire %s"`,
		blocked: func(id, arguments, reason string) string {
			return codexUse(id, "exec_command", arguments) + codexOutput(id, "Command blocked by PreToolUse hook: "+reason)
		},
		allowed: func(id, output string) string {
			return codexUse(id, "exec_command", "{}") + codexOutput(id, "Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 0\nOutput:\n"+output)
		},
	},
	{
		host: Gemini, path: "tmp/p/chats/session-s1.jsonl", subagent: "tmp/p/chats/s1/a1.jsonl",
		header:         `{"sessionId":"s1","kind":"main"}` + "\n",
		subagentHeader: `{"sessionId":"a1","kind":"subagent"}` + "\n",
		shell:          "run_shell_command", cue: "AfterAgent",
		command: `"hook_event_name":"BeforeAgent","prompt":"tripwire %s"`,
		blocked: func(id, arguments, reason string) string {
			return geminiRecord(id, "run_shell_command", "Shell", "error", arguments, "error", "Tool execution blocked: "+reason)
		},
		allowed: func(id, output string) string {
			return geminiRecord(id, "run_shell_command", "Shell", "success", "{}", "output", "<untrusted_context>\nOutput: "+output)
		},
	},
}

func (d dialect) refused(id string) string {
	return d.blocked(id, `{"command":"rm `+secret+`"}`, "not allowed: rm "+secret)
}

// machine is a scratch home with one host on it.
type machine struct {
	t *testing.T
	dialect
	dir      string
	recorder *hook.Recorder
	settings *settings.Settings
	drill    hook.Drill
}

func newMachine(t *testing.T, d dialect, config string) *machine {
	t.Helper()
	m := &machine{t: t, dialect: d, dir: t.TempDir()}
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "HERMES_HOME"} {
		t.Setenv(name, m.dir)
	}
	home := settings.Home(filepath.Join(m.dir, "tripwire"))
	if config != "" {
		m.check(store.Replace(home.ConfigPath(), []byte(config)))
	}
	m.recorder = hook.NewRecorder(home.Live(func(err error) { t.Error(err) }), func(err error) { t.Log(err) })
	m.settings, _ = m.recorder.InForce()
	root, err := d.host.ConfigDir()
	m.check(err)
	m.path, m.subagent = filepath.Join(root, d.path), filepath.Join(root, d.subagent)
	if d.path != "" {
		m.add(d.header)
	}
	return m
}

func (m *machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) add(text string) { m.addTo(m.path, text) }

func (m *machine) addTo(path, text string) {
	m.t.Helper()
	m.check(os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	m.check(err)
	_, err = file.WriteString(text)
	m.check(errors.Join(err, file.Close()))
}

func (m *machine) asHook() Hook {
	return Hook{
		Host: m.host, Recorder: m.recorder,
		Drill: func(*settings.Settings) hook.Drill { return m.drill },
		Command: func(_ context.Context, verb Verb, show func(string) error) error {
			return show("answer to " + string(verb))
		},
	}
}

// hook runs one hook whose payload has these fields too, and returns what it said.
func (m *machine) hook(fields string) string {
	var said strings.Builder
	payload := fmt.Sprintf(`{"session_id":"s1","transcript_path":%s,%s}`, quote(m.path), fields)
	if err := m.asHook().Run(context.WithoutCancel(m.t.Context()), strings.NewReader(payload), &said); err != nil {
		m.t.Error(err)
	}
	return said.String()
}

func (m *machine) endTurn() {
	if said := m.hook(`"hook_event_name":` + quote(m.cue)); said != "" {
		m.t.Errorf("the hook said %s", said)
	}
}

func (m *machine) scan() Progress {
	m.t.Helper()
	done, err := Scan(m.t.Context(), m.recorder, []*Host{m.host}, nil)
	m.check(err)
	return done
}

func (m *machine) rows() []events.Row {
	m.t.Helper()
	var rows []events.Row
	log := events.Open(m.settings)
	_, err := log.Read(log.Since(time.Time{}), func(row *events.Row) bool {
		rows = append(rows, *row)
		return true
	})
	m.check(err)
	return rows
}

// want checks one field of every row, and that no argument was stored anywhere.
func (m *machine) want(field func(events.Row) string, want ...string) {
	m.t.Helper()
	var got []string
	for _, row := range m.rows() {
		got = append(got, field(row))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		m.t.Errorf("rows: %q, want %q", got, want)
	}
	_ = filepath.WalkDir(string(m.settings.Home), func(path string, _ os.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), secret) {
			m.t.Errorf("%s holds an argument", path)
		}
		return nil
	})
}

func (m *machine) wantUnreadable(want uint64) {
	m.t.Helper()
	own, all := Heard(m.settings, m.host.Name).Unreadable, events.Open(m.settings).Losses()[events.Unreadable]
	if own != want || all != want {
		m.t.Errorf("unreadable: %d for the host and %d in all, want %d", own, all, want)
	}
}

func callID(row events.Row) string { return row.Call }

func verdict(row events.Row) string {
	return strings.TrimSpace(fmt.Sprint(row.Tool, " ", row.How, " ", row.By))
}
