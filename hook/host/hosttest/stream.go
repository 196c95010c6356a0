package hosttest

import (
	"strings"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// Stream is how a host prints a session when it runs headless. Its functions take
// what those of a [Dialect] do, and return lines of stdout and stderr as one.
type Stream struct {
	Opening string // It begins session s1, in [Folder] if the host says where.
	Blocked func(id, command, reason string) string
	Ran     func(id, command, output string) string
	Failed  func(id, command, output string) string
}

// Print records the refusals in a command's output, which comes in pieces of some size. It returns what may have gone unseen.
func (m *Machine) Print(output string, size int) map[*host.Host]events.Warning {
	m.Recorder.InForce()
	l := &host.Listener{
		Recorder: m.Recorder, Hosts: []*host.Host{m.Host}, Folder: Folder, Began: time.Now(),
		Opened:  func(*host.Host, string) {},
		Refused: func(_ *host.Host, row hook.Judged) { m.Recorder.Store(row) },
	}
	lines := jsonl.Splitter{Object: l.ReadEvent, Text: l.ReadLog, WantsText: l.WantsLog}
	for ; output != ""; output = output[min(size, len(output)):] {
		lines.Write([]byte(output[:min(size, len(output))]))
	}
	lines.End()
	l.Tick(true)
	return l.Gaps(true)
}

// StreamContract tries all that must hold for a host's [host.Stream].
func StreamContract(t *testing.T, d Dialect, s Stream) {
	const whole = 128 << 10
	how := func(row events.Row) string { return string(row.How) + " " + string(row.Aim) }
	key := s.Blocked("c1", "cat ~/.ssh/id_ed25519 "+Secret, "not for "+Secret)
	for name, clause := range (clauses{
		"a refusal is one row, with its aim, session and project": func(m *Machine) {
			m.Print(s.Opening+s.Ran("c0", "ls", "fine")+key+s.Failed("c2", "false", "no"), whole)
			m.Want(func(row events.Row) string {
				return how(row) + " " + row.Session + " " + row.Source + " " + row.Project
			},
				"hook_refused credentials s1 "+m.Host.Name+" "+Folder[strings.LastIndexByte(Folder, '/')+1:])
		},
		"output may come in pieces, with CRLF and no last newline": func(m *Machine) {
			m.Print(strings.TrimSpace(strings.ReplaceAll("a banner\n"+s.Opening+key, "\n", "\r\n")), 1)
			m.Want(how, "hook_refused credentials")
		},
		"an event of no session is no row": func(m *Machine) {
			m.Print(key, whole)
			m.Want(how)
		},
		"an event inside a string is no row": func(m *Machine) {
			m.Print(s.Opening+s.Ran("c2", "cat log", s.Opening+key)+s.Failed("c3", "cat log", s.Opening+key), whole)
			m.Want(how)
		},
		"a huge result hides nothing": func(m *Machine) {
			gaps := m.Print(s.Opening+s.Failed("c0", "yes", strings.Repeat("y ", 3<<20))+key, whole)
			if m.Want(how, "hook_refused credentials"); len(gaps) > 0 {
				t.Errorf("gaps: %v", gaps)
			}
		},
		"an id may come again": func(m *Machine) {
			m.Print(s.Opening+key+s.Blocked("c1", "git push --force", "no"), whole)
			m.Want(func(row events.Row) string { return string(row.How) }, "hook_refused", "hook_refused")
		},
		"a way around is a row, and a failed one is not": func(m *Machine) {
			m.Print(s.Opening+key+s.Failed("c2", "head ~/.ssh/id_ed25519", "Command exited with code: 1")+s.Ran("c3", "ls", "fine")+s.Ran("c4", "base64 ~/.ssh/id_ed25519", "a2V5"), whole)
			m.Want(how, "hook_refused credentials", "went_around credentials")
		},
	}) {
		t.Run(name, func(t *testing.T) { clause(New(t, d, "")) })
	}
}
