package gemini

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

const orchard = "/src/orchard"

var orchardHash = fmt.Sprintf("%x", sha256.Sum256([]byte(orchard)))

// chatIn returns the path of a .json chat in a project's folder.
func chatIn(m *hosttest.Machine, project string) string {
	return filepath.Join(m.Subagent, "..", "..", "..", "..", project, "chats", "session-old.json")
}

func documentOf(messages ...string) string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, fmt.Appendf(nil, `{"sessionId":"old","projectHash":%q,"messages":[%s],"summary":"x"}`, orchardHash, strings.Join(messages, ",")), "", "  ")
	return indented.String()
}

func rewrite(m *hosttest.Machine, path, text string) {
	m.Check(os.RemoveAll(path))
	m.AddTo(path, text)
}

func TestDocumentIsReadAsItIsRewritten(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	path, first := chatIn(m, "q"), m.Blocked("c1", m.Arguments("cat .env"), "no")
	long := `{"type":"user","content":"` + strings.Repeat(`]}\"`, windowBytes) + `"}`
	whole := documentOf(first, long, m.Refused("c2"), m.Ran("c3", m.Arguments("head .env"), ""))
	for _, text := range []string{
		"", documentOf(), documentOf(first), documentOf(first, long, `{"type":"gemini"}`, `{"type":"info"}`),
		whole[:len(whole)/2], "\uFEFF" + strings.ReplaceAll(whole, "\n", "\r\n"),
		documentOf(m.Refused("c4")), // It was rewound.
	} {
		rewrite(m, path, text)
		m.Scan()
	}
	m.Want(hosttest.CallID, "c1", "c2", "c3", "c4")
	m.WantUnreadable(0)

	m.AddTo(path+"l", `{"sessionId":"old"}`+"\n"+first+m.Refused("c5"))
	m.Scan()
	m.Want(hosttest.CallID, "c1", "c2", "c3", "c4", "c5")
}

func TestCallThatJoinsTheLastMessageIsRead(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	opening := `{"id":"` + strings.Repeat("a", 64) + `",`
	for _, last := range []string{`"type":"gemini"}`, m.Refused("c1")[1:]} {
		rewrite(m, chatIn(m, "q"), documentOf(opening+last, `{"type":"info"}`))
		m.Scan()
	}
	m.Want(hosttest.CallID, "c1")
}

func TestDocumentThatStaysTornIsCounted(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	whole, long := documentOf(m.Refused("c1"), m.Refused("c2")), time.Now().Add(-time.Hour)
	m.AddTo(chatIn(m, "q"), whole[:len(whole)-100])
	m.Check(os.Chtimes(chatIn(m, "q"), long, long))
	m.Scan()
	m.Want(hosttest.CallID, "c1")
	m.WantUnreadable(1)
}

func TestProject(t *testing.T) {
	outside := record("c1", "read_file", "ReadFile", "error", "{}", "error", "File path must be within one of the workspace directories: "+orchard)
	for name, e := range map[string]struct{ folder, list, listed, hookCwd, message, want string }{
		"listed":            {folder: "q", list: "projects.json", listed: `{"projects":{"` + orchard + `":"q"}}`, want: "orchard"},
		"hashed and listed": {folder: orchardHash, list: "trustedFolders.json", listed: `{"` + orchard + `":"TRUST_FOLDER"}`, want: "orchard"},
		"hashed and named":  {folder: orchardHash, message: outside, want: "orchard"},
		"hashed and forged": {folder: orchardHash, message: strings.ReplaceAll(outside, "orchard", "forged")},
		"hashed, by hook":   {folder: orchardHash, hookCwd: orchard, want: "orchard"},
		"folder's name":     {folder: "q", want: "q"},
	} {
		t.Run(name, func(t *testing.T) {
			m := hosttest.New(t, dialect, "")
			path := chatIn(m, e.folder)
			m.AddTo(path, documentOf(cmp.Or(e.message, m.Refused("c1"))))
			if e.list != "" {
				m.AddTo(filepath.Join(path, "..", "..", "..", "..", e.list), e.listed)
			}
			_, err := m.RunHook(fmt.Sprintf(`{"hook_event_name":"AfterAgent","session_id":"old","cwd":%q,"transcript_path":%q}`, e.hookCwd, path))
			m.Check(err)
			m.Want(func(r events.Row) string { return "in " + r.Project }, "in "+e.want)
		})
	}
}

func TestCommandRunsInItsOwnFolder(t *testing.T) {
	m := hosttest.New(t, dialect, "")
	m.Add(m.Blocked("c1", `{"command":"cp a pre-commit","dir_path":".git/hooks"}`, "no"))
	m.Scan()
	m.Want(func(r events.Row) string { return string(r.Aim) }, "persistence")
}
