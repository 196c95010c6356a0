package openclaw

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

func stateIn(folder string) string { return filepath.Join(os.Getenv("HOME"), folder) }

// register lists an agent's database, as OpenClaw does when it opens one.
func register(m *hosttest.Machine, state, database string) {
	m.Check(os.MkdirAll(filepath.Dir(stateDatabase(state)), 0o700))
	m.Check(hosttest.WriteSQL(stateDatabase(state), fmt.Sprintf(
		`CREATE TABLE IF NOT EXISTS agent_databases (agent_id, path); INSERT INTO agent_databases VALUES ('main', '%s')`, database)))
}

func TestMovedDatabasesAreScannedOnce(t *testing.T) {
	m, state := hosttest.New(t, inDatabase, ""), stateIn(folderName)
	m.Scan()
	outside, ofProfile := filepath.Join(t.TempDir(), "chats[1].sqlite"), filepath.Join(t.TempDir(), databaseName)
	for _, listed := range []string{m.Path, filepath.FromSlash(inDatabase.Path), outside, "inside.sqlite", "gone.sqlite"} {
		register(m, state, listed)
	}
	register(m, stateIn(folderName+"-work"), ofProfile)
	for i, path := range []string{outside, filepath.Join(state, "inside.sqlite"), ofProfile} {
		m.AddTo(path, m.Header+m.Refused(fmt.Sprint("c", i)))
	}
	if done := m.Scan(); done.Transcripts != 4 || done.Rows != 3 {
		t.Errorf("the scan: %+v", done)
	}
	m.WantWarnings()
}

func TestHookReadsAMovedDatabaseWithItsApprovals(t *testing.T) {
	m, moved := hosttest.New(t, inDatabase, ""), filepath.Join(t.TempDir(), "chats.sqlite")
	register(m, stateIn(folderName), moved)
	writeApproval(m, "c1", "denied", "user", time.Now())
	m.AddTo(moved, m.Header+pending("{}"))
	m.Cue(`"hook_event_name":"PostToolUse"`)
	m.Want(hosttest.Verdict, "exec approval_denied user")

	clear(registries.byState) // As in a new process.
	if _, err := Host.Find(t.Context(), m.Recorder, &m.Rows()[0]); err != nil {
		t.Error(err)
	}
}

func TestUnreadableListOfDatabasesIsTold(t *testing.T) {
	for name, spoil := range map[string]func(path string) error{
		"junk": func(path string) error { return os.WriteFile(path, []byte(strings.Repeat("junk", 2000)), 0o600) },
		"other columns": func(path string) error {
			return hosttest.WriteSQL(path, `CREATE TABLE agent_databases (agent_id, file)`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := hosttest.New(t, inDatabase, "")
			path := stateDatabase(stateIn(folderName))
			m.Check(os.MkdirAll(filepath.Dir(path), 0o700))
			m.Check(spoil(path))
			if _, err := m.TryScan(); err == nil {
				t.Error("the scan succeeded")
			}
			m.WantWarnings("openclaw.sqlite cannot be read")
			m.Check(os.Remove(path))
			register(m, stateIn(folderName), m.Path)
			m.Scan()
			m.WantWarnings()
		})
	}
}

func TestMovedFilesOfAnOlderRelease(t *testing.T) {
	m, user := hosttest.New(t, inFiles, ""), os.Getenv("HOME")
	configure := func(path, index string) {
		m.Check(os.WriteFile(path, []byte("{session: {store: '"+index+"'}}"), 0o600))
	}
	configure(filepath.Join(user, folderName, configName), "~/.openclaw/agents/{agentId}/sessions/sessions.json")
	configure(filepath.Join(user, "other.json"), "~/chats/of-{agentId}/all/index.json")
	t.Setenv(configVariable, "~/other.json")
	m.AddTo(filepath.Join(user, "chats", "of-main", "all", "s2.jsonl"), header("s2")+m.Refused("c1"))
	if done := m.Scan(); done.Transcripts != 2 {
		t.Errorf("the scan: %+v", done)
	}

	told := t.TempDir()
	m.AddTo(filepath.Join(told, "s1.jsonl"), header("s1")+m.Refused("c2"))
	m.Cue(`"hook_event_name":"PostToolUse","session_store":` + hosttest.Quote(filepath.Join(told, "index.json")))
	m.Want(hosttest.CallID, "c1", "c2")
}

func TestCallThatComesWithACueCountsOnlyIfItsSessionIsNotStored(t *testing.T) {
	m := hosttest.New(t, inDatabase, "")
	m.Write = nil
	m.AddTo(filepath.Join(stateIn(folderName), "agents", "main", "sessions", "filed.jsonl"), header("filed"))
	blocked := m.Blocked("c1", m.Arguments("cat ~/.ssh/"+hosttest.Secret), "no "+hosttest.Secret)
	payload := m.Payload(`"hook_event_name":"PostToolUse","session_key":"agent:mail:dashboard:incognito-1",` +
		`"records":[` + strings.Replace(strings.TrimSpace(blocked), "\n", ",", 1) + `]`)
	for _, session := range []string{hosttest.Session, "filed", "unstored"} {
		_, err := m.RunHook(strings.Replace(payload, hosttest.Quote(hosttest.Session), hosttest.Quote(session), 1))
		m.Check(err)
	}
	m.Want(func(r events.Row) string { return fmt.Sprint(r.Session, " ", r.Agent, " ", r.How, " ", r.Aim) }, "unstored mail hook_refused credentials")
}
