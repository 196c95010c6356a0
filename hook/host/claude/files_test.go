package claude

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

func TestHookWithAWrongTranscriptPath(t *testing.T) {
	for _, given := range []string{"missing/s1.jsonl", "stale/s1.jsonl", "p/s0.jsonl"} {
		m := hosttest.New(t, dialect, "")
		m.Add(m.Refused("c1"))
		m.Path = filepath.Join(filepath.Dir(filepath.Dir(m.Path)), given)
		if !strings.Contains(given, "missing") {
			m.Add("{}\n")
			m.Check(os.Chtimes(m.Path, time.Time{}, time.Now().Add(-time.Hour)))
		}
		m.EndTurn()
		m.Want(hosttest.CallID, "c1")
		m.WantWarnings()
	}
}

func TestOnlyTranscriptsAreRead(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	user, err := os.UserHomeDir()
	m.Check(err)
	desktop := filepath.Join(user, "Library/Application Support/Claude/local-agent-mode-sessions/org/account/local_1")
	m.AddTo(filepath.Join(desktop, ".claude/projects/p/s2.jsonl"), m.Refused("c1"))
	m.AddTo(filepath.Join(filepath.Dir(m.Path), "agent-a1.jsonl"), m.Refused("c2"))
	for _, other := range []string{"memory/notes.jsonl", "s1/tool-results/out.jsonl", "s1.jsonl.wakatime", "._s1.jsonl", "sessions-index.json"} {
		m.AddTo(filepath.Join(filepath.Dir(m.Path), other), "junk\n"+m.Refused("c3"))
	}
	m.AddTo(filepath.Join(desktop, "outputs/data.jsonl"), "junk\n"+m.Refused("c3"))
	m.Scan()
	if rows := m.Rows(); len(rows) != 2 || rows[0].Call == "c3" || rows[1].Call == "c3" {
		t.Errorf("rows: %v", rows)
	}
	m.WantWarnings()
}

func TestSubagentsProjectIsTheSessions(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	path := strings.Replace(filepath.ToSlash(m.Subagent), "/p/", "/"+projectName(hosttest.Folder)+"/", 1)
	m.AddTo(path, strings.ReplaceAll(m.Refused("c1"), hosttest.Folder, hosttest.Folder+"/src/api"))
	m.Scan()
	m.Want(func(row events.Row) string { return row.Project }, "payments")
}

func TestEditorsTerminalIsAPersons(t *testing.T) {
	t.Setenv("CLAUDECODE", "1")
	t.Setenv("CLAUDE_CODE_SSE_PORT", "1234")
	t.Setenv("CLAUDE_CODE_CHILD_SESSION", "")
	for entrypoint, above := range map[string]bool{"": false, "cli": true} {
		if t.Setenv("CLAUDE_CODE_ENTRYPOINT", entrypoint); Host.IsAbove() != above {
			t.Errorf("with entrypoint %q, IsAbove is %t", entrypoint, !above)
		}
	}
}
