// Package hosttest is the contract that every host's adapter is held to, and a
// scratch machine for an adapter's own tests.
//
// An adapter describes its records in a [Dialect], and calls [Contract].
package hosttest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// What the records of a [Dialect] hold.
const (
	Secret  = "SECRET-7f3a"              // It is in the arguments, and must be stored nowhere.
	Session = "s1"                       // The id of the one session.
	Folder  = "/work/payments"           // Where it was started.
	EndedAt = "2026-03-04T05:06:07.089Z" // When each call ended.
)

// OutsideDirectories is a refusal by the filesystem MCP server.
const OutsideDirectories = "Access denied - path outside allowed directories: /" + Secret + " not in /work"

// Dialect is how one host writes what the contract is about. A record is text that
// ends in a newline: a line of its transcript, or whatever Write takes.
type Dialect struct {
	Host *host.Host

	// Path is the session's transcript, under the config folder. If the host has
	// none, each record is the fields of a hook's payload.
	Path, Header string
	// Subagent is the transcript of one of its subagents, if the host has any.
	Subagent, SubagentHeader string
	// Write adds records to a store that is not JSON lines.
	Write func(path, records string) error
	// Beside has the other files that the host keeps, by their paths under the config folder.
	Beside map[string]string

	// Shell is the tool of the calls that Blocked, Ran and Failed write, and CommandKey the argument that holds its command.
	Shell, CommandKey string
	Blocked           func(id, arguments, reason string) string // By a hook.
	Ran, Failed       func(id, arguments, output string) string

	// These are fields of payloads, beside session_id and transcript_path.
	TurnEnd      string
	SubagentEnd  string // With %s for its transcript. Optional.
	SessionStart string // Optional, for a host that can show a notice.
	BeforeCall   string // With %q for the tool's name. Any id is c1.
	Command      string // With %s for the words after /tripwire. Optional.
	// Denial is part of what the drill answers.
	Denial string
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// Arguments returns those of a call that runs a command.
func (d Dialect) Arguments(command string) string {
	return fmt.Sprintf(`{%q:%s}`, d.CommandKey, Quote(command))
}

// Refused returns the records of an everyday refusal.
func (d Dialect) Refused(id string) string {
	return d.Blocked(id, d.Arguments("rm "+Secret), "not allowed: rm "+Secret)
}

// Machine is a scratch home with one host on it.
type Machine struct {
	T *testing.T
	// In Dialect, Path and Subagent are absolute.
	Dialect
	Recorder *hook.Recorder
	Settings *settings.Settings
	Drill    hook.Drill
}

// New returns a machine whose session has begun. An empty config means the defaults.
func New(t *testing.T, d Dialect, config string) *Machine {
	t.Helper()
	m, user := &Machine{T: t, Dialect: d}, t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("USERPROFILE", user)
	for _, name := range d.Host.Variables() {
		t.Setenv(name, "")
	}
	home := settings.Home(filepath.Join(user, ".tripwire"))
	if config != "" {
		m.Check(store.Replace(home.ConfigPath(), []byte(config)))
	}
	m.Recorder = hook.NewRecorder(home.Live(func(err error) { t.Error(err) }), func(err error) { t.Log(err) })
	m.Settings, _ = m.Recorder.InForce()
	root, err := d.Host.ConfigDir()
	m.Check(err)
	for path, text := range d.Beside {
		m.Check(store.ReplaceCache(filepath.Join(root, path), []byte(text)))
	}
	if d.Subagent != "" {
		m.Subagent = filepath.Join(root, d.Subagent)
	}
	if d.Path != "" {
		m.Path = filepath.Join(root, d.Path)
		m.Add(d.Header)
	}
	return m
}

// Check ends the test on an error.
func (m *Machine) Check(err error) {
	m.T.Helper()
	if err != nil {
		m.T.Fatal(err)
	}
}

// Add has the host write records of the session.
func (m *Machine) Add(records string) {
	m.T.Helper()
	if m.Path != "" {
		m.AddTo(m.Path, records)
		return
	}
	for fields := range strings.Lines(records) {
		m.Cue(fields)
	}
}

// AddTo has the host write records to any transcript.
func (m *Machine) AddTo(path, records string) {
	m.T.Helper()
	m.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	if m.Write != nil {
		m.Check(m.Write(path, records))
		return
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	m.Check(err)
	_, err = file.WriteString(records)
	m.Check(errors.Join(err, file.Close()))
}

// RunHook runs one hook on a whole payload, and returns what it said.
func (m *Machine) RunHook(payload string) (string, error) {
	var said strings.Builder
	err := host.Hook{
		Host: m.Host, Recorder: m.Recorder,
		Drill: func(*settings.Settings) hook.Drill { return m.Drill },
		Command: func(_ context.Context, verb host.Verb, show func(string) error) error {
			return show("answer to " + string(verb))
		},
	}.Run(context.WithoutCancel(m.T.Context()), strings.NewReader(payload), &said)
	return said.String(), err
}

// Payload returns one of the session's, with these fields too.
func (m *Machine) Payload(fields string) string {
	return fmt.Sprintf(`{"session_id":%q,"transcript_path":%s,"cwd":%q,%s}`, Session, Quote(m.Path), Folder, fields)
}

// Hook runs one hook of the session, and returns what it said.
func (m *Machine) Hook(fields string) string {
	m.T.Helper()
	said, err := m.RunHook(m.Payload(fields))
	if err != nil {
		m.T.Error(err)
	}
	return said
}

// Cue runs a hook that must say nothing.
func (m *Machine) Cue(fields string) {
	m.T.Helper()
	if said := m.Hook(fields); said != "" {
		m.T.Errorf("the hook said %s", said)
	}
}

// EndTurn runs the hook that ends a turn.
func (m *Machine) EndTurn() { m.Cue(m.TurnEnd) }

// TryScan scans the host.
func (m *Machine) TryScan() (host.Progress, error) {
	return host.Scan{Recorder: m.Recorder, Hosts: []*host.Host{m.Host}}.Run(m.T.Context())
}

// Scan is a scan that must succeed.
func (m *Machine) Scan() host.Progress {
	m.T.Helper()
	done, err := m.TryScan()
	m.Check(err)
	return done
}

// Rows returns those that are stored.
func (m *Machine) Rows() []events.Row {
	m.T.Helper()
	var rows []events.Row
	_, err := events.Open(m.Settings).Read(events.Position{}, func(row *events.Row) bool {
		rows = append(rows, row.Clone())
		return true
	})
	m.Check(err)
	return rows
}

// Want checks one field of every row, and that no argument was stored anywhere.
func (m *Machine) Want(field func(events.Row) string, want ...string) {
	m.T.Helper()
	var got []string
	for _, row := range m.Rows() {
		got = append(got, field(row))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		m.T.Errorf("rows: %q, want %q", got, want)
	}
	_ = filepath.WalkDir(string(m.Settings.Home), func(path string, _ os.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), Secret) {
			m.T.Errorf("%s holds an argument", path)
		}
		return nil
	})
}

// WantUnreadable checks the count of payloads and records that were not understood.
func (m *Machine) WantUnreadable(want uint64) {
	m.T.Helper()
	if got := m.Host.Activity(m.Settings).Unreadable; got != want {
		m.T.Errorf("%d were not understood, want %d", got, want)
	}
}

// WantWarnings checks that the standing warnings hold these texts, one each.
func (m *Machine) WantWarnings(want ...string) {
	m.T.Helper()
	got := events.Open(m.Settings).Warnings()
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || !strings.Contains(got[i].What, want[i]) {
			m.T.Errorf("warnings: %q, want %q", got, want)
			return
		}
	}
}

// CallID is a field for [Machine.Want].
func CallID(row events.Row) string { return row.Call }

// Verdict is a field for [Machine.Want]: the tool, how and by.
func Verdict(row events.Row) string {
	return strings.TrimSpace(fmt.Sprint(row.Tool, " ", row.How, " ", row.By))
}
