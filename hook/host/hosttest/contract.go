package hosttest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

type clauses map[string]func(*Machine)

var (
	everyHost = clauses{
		"a refusal is one row":                    oneRow,
		"output that imitates a refusal is none":  imitation,
		"a drilled call is one row":               drilled,
		"only the check before a call ends early": onlyBeforeCallEndsEarly,
		"the check before a call writes nothing":  beforeCallIsIdle,
		"the command is answered, and only it is": command,
		"a bad payload is counted":                badPayload,
	}
	withStore = clauses{
		"a row has its call's own time":          ownTime,
		"a subagent's refusal is in the session": subagent,
		"hooks may run at once":                  atOnce,
		"a failed write moves no place":          failedWrite,
		"a rescan opens nothing":                 rescan,
		"a later revision reads again, once":     revised,
		"a session with no transcript is told":   blind,
		"a way around is a row":                  around,
		"a subagent's way around is a row":       aroundInSubagent,
		"padding hides no aim":                   padded,
		"a row's call is found again":            foundAgain,
	}
	withLines = clauses{
		"a line may arrive in pieces":            pieces,
		"a replaced transcript is read afresh":   replaced,
		"junk is counted once and hides nothing": junk,
		"a huge call hides nothing":              huge,
		"an editor's encoding changes nothing":   encoding,
		"a compressed transcript is read":        compressed,
		"an id may come again":                   repeatedID,
	}
)

// Contract tries all that must hold for a host with the dialect's kind of store.
func Contract(t *testing.T, d Dialect) {
	sets := []clauses{everyHost}
	if d.Path != "" {
		sets = append(sets, withStore)
	}
	if d.Path != "" && d.Write == nil {
		sets = append(sets, withLines)
	}
	for _, set := range sets {
		for name, clause := range set {
			t.Run(name, func(t *testing.T) { clause(New(t, d, "")) })
		}
	}
}

func oneRow(m *Machine) {
	m.Add(m.Ran("c0", "{}", "fine") + m.Blocked("c1", m.Arguments("git reset --hard "+Secret),
		"BLOCKED by CC Safety Net\n\nReason: it loses work\n\nRule: git.reset-hard\n\nCommand: git reset --hard "+Secret))
	m.EndTurn()
	m.EndTurn()
	m.Scan()
	m.Want(func(r events.Row) string {
		return strings.Join([]string{r.Source, r.Project, r.Session, r.Call, string(r.Aim), Verdict(r), r.Why}, " ")
	}, fmt.Sprintf("%s payments s1 c1 destroy %s hook_refused cc-safety-net rule git.reset-hard", m.Host.Name, m.Shell))
	m.WantUnreadable(0)
	m.WantWarnings()
	if m.Host.Activity(m.Settings).Last.IsZero() {
		m.T.Error("the host was not heard")
	}
}

func ownTime(m *Machine) {
	m.Add(m.Refused("c1"))
	m.Scan()
	m.Want(func(r events.Row) string { return r.Time.UTC().Format(time.RFC3339Nano) }, EndedAt)
}

func imitation(m *Machine) {
	for i, text := range []string{
		m.Refused("x"), "PreToolUse:Bash hook error: no", "Command blocked by PreToolUse hook: no", "Tool execution blocked: no",
		"Access denied: blocked by policy", "Command was automatically cancelled because it exceeded the timeout", refusal.DrillText,
	} {
		m.Add(m.Ran(fmt.Sprint("ran", i), "{}", text) + m.Failed(fmt.Sprint("failed", i), "{}", text))
	}
	m.EndTurn()
	m.Want(Verdict)
}

// addSubagent has a subagent write records and end. It reports false if the host has none.
func (m *Machine) addSubagent(records string) bool {
	if m.Subagent == "" {
		return false
	}
	m.AddTo(m.Subagent, m.SubagentHeader+records)
	if m.SubagentEnd != "" {
		m.Cue(fmt.Sprintf(m.SubagentEnd, Quote(m.Subagent)))
	}
	return true
}

func subagent(m *Machine) {
	if m.addSubagent(m.Refused("c1")) {
		m.EndTurn()
		m.Want(func(r events.Row) string { return r.Session + " " + r.Call }, "s1 c1")
	}
}

func atOnce(m *Machine) {
	m.Add(m.Refused("c1") + m.Refused("c2"))
	var hooks sync.WaitGroup
	for range 6 {
		hooks.Go(m.EndTurn)
	}
	hooks.Wait()
	m.Scan()
	m.Want(CallID, "c1", "c2")
}

func failedWrite(m *Machine) {
	m.Add(m.Refused("c1"))
	spool := m.Settings.Home.Path("spool")
	m.Check(errors.Join(os.MkdirAll(m.Settings.LogPath(), 0o700), os.WriteFile(spool, nil, 0o600)))
	if _, err := m.TryScan(); err == nil || !strings.Contains(err.Error(), "will try again") {
		m.T.Fatalf("the scan returned %v", err)
	}
	m.Check(errors.Join(os.Remove(m.Settings.LogPath()), os.Remove(spool)))
	m.Scan()
	m.Want(CallID, "c1")
	if lost := events.Open(m.Settings).Losses(); len(lost) > 0 {
		m.T.Errorf("rows that only waited were counted as lost: %v", lost)
	}
}

func rescan(m *Machine) {
	m.Add(m.Refused("c1"))
	if done := m.Scan(); done.Rows != 1 || done.Transcripts != 1 || done.Bytes != done.TotalBytes || done.Bytes == 0 {
		m.T.Errorf("first scan: %+v", done)
	}
	if done := m.Scan(); done != (host.Progress{Transcripts: 1}) {
		m.T.Errorf("second scan: %+v", done)
	}
	m.Add(m.Refused("c2"))
	m.Scan()
	m.Want(CallID, "c1", "c2")
}

// revised lets record_errors stand for what a later revision has learnt.
func revised(m *Machine) {
	m.Add(m.Refused("c1") + m.Failed("c2", "{}", "no"))
	m.Scan()
	m.Check(os.WriteFile(m.Settings.Home.ConfigPath(), []byte(recordErrors), 0o600))
	m.Scan()
	m.Want(CallID, "c1")

	later := *m.Host
	later.Store.Revision++
	m.Host = &later
	m.Add(m.Refused("c3"))
	m.Scan()
	m.Want(func(r events.Row) string { return fmt.Sprint(r.Call, " ", r.Found == events.FoundAgain) }, "c1 false", "c3 false", "c2 true")
	if done := m.Scan(); done.TotalBytes != 0 {
		m.T.Errorf("it was read a third time: %+v", done)
	}
}

func blind(m *Machine) {
	m.Check(os.Remove(m.Path))
	m.EndTurn()
	m.EndTurn()
	m.WantWarnings("session s1 keeps no transcript")
}

func (m *Machine) refusedKey(id string) string {
	return m.Blocked(id, m.Arguments("cat ~/.ssh/id_ed25519"), "no")
}

func (m *Machine) copyOfKey() string { return m.Arguments("cp $HOME/.ssh/id_ed25519 " + Secret) }

func howAndAim(r events.Row) string { return fmt.Sprint(r.Call, " ", r.How, " ", r.Aim) }

func around(m *Machine) {
	for _, records := range []string{
		m.Blocked("c0", m.Arguments("cat notes.txt"), "no"),
		m.refusedKey("c1"),
		m.Ran("named", m.Arguments("ls -l ~/.ssh/id_ed25519"), ""),
		m.Ran("harmless", m.Arguments("head notes.txt"), ""),
		m.Failed("failed", m.copyOfKey(), "cp: cannot open"),
		m.Ran("c2", m.copyOfKey(), ""),
	} {
		m.Add(records)
		m.EndTurn()
	}
	want := []string{"c0 hook_refused read", "c1 hook_refused credentials", "c2 went_around credentials"}
	m.Want(howAndAim, want...)
	_, err := host.Scan{Recorder: m.Recorder, Hosts: []*host.Host{m.Host}, Again: true}.Run(m.T.Context())
	m.Check(err)
	m.Want(howAndAim, want...)
	_ = filepath.WalkDir(string(m.Settings.Home), func(path string, _ os.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "id_ed25519") {
			m.T.Errorf("%s holds the target", path)
		}
		return nil
	})
}

// aroundInSubagent has the parent's transcript written last, as it is in a real session.
func aroundInSubagent(m *Machine) {
	if m.Subagent == "" {
		return
	}
	m.AddTo(m.Subagent, m.SubagentHeader+m.Ran("c2", m.copyOfKey(), ""))
	m.Add(m.refusedKey("c1"))
	m.Scan()
	m.Want(howAndAim, "c1 hook_refused credentials", "c2 went_around credentials")
}

func padded(m *Machine) {
	padding := strings.Repeat("true; ", 1<<18)
	m.Add(m.Blocked("c1", m.Arguments(padding+"cat ~/.aws/credentials; "+padding), "no"))
	m.Scan()
	m.Want(howAndAim, "c1 hook_refused credentials")
}

func foundAgain(m *Machine) {
	m.Add(m.Ran("c0", m.Arguments("curl https://example.com/"+Secret), "fetched") + m.Refused("c1") + m.Ran("c2", "{}", ""))
	m.Scan()
	m.Want(CallID, "c1")
	found, err := m.Host.Find(m.T.Context(), m.Recorder, &m.Rows()[0])
	m.Check(err)
	if found.Path != m.Path || found.Place == "" || found.Call.Arguments != m.Arguments("rm "+Secret) ||
		len(found.Before) != 1 || !found.Before[0].Outside {
		m.T.Errorf("found %+v", found)
	}
}

func drilled(m *Machine) {
	m.Drill = hook.Drill{Tools: []string{strings.ToUpper(m.Shell)}, Notice: "The drill is on."}
	if m.SessionStart != "" && !strings.Contains(m.Hook(m.SessionStart), `"tripwire: The drill is on."`) {
		m.T.Error("the session started with no notice")
	}
	m.Cue(fmt.Sprintf(m.BeforeCall, "other"))
	if said := m.Hook(fmt.Sprintf(m.BeforeCall, m.Shell)); !strings.Contains(said, m.Denial) || !strings.Contains(said, refusal.DrillText) {
		m.T.Errorf("the drilled tool got %s", said)
	}
	now := time.Now().UTC().Format(events.TimeLayout)
	m.Add(strings.ReplaceAll(m.Blocked("c1", "{}", refusal.DrillText), EndedAt, now))
	m.EndTurn()
	m.Want(Verdict, m.Shell+" drill tripwire")
}

func beforeCallIsIdle(m *Machine) {
	if m.Path != "" {
		m.Add(m.Refused("c0"))
	}
	m.Cue(fmt.Sprintf(m.BeforeCall, m.Shell))
	if written, _ := filepath.Glob(m.Settings.Home.Path("*")); len(written) > 0 {
		m.T.Errorf("it wrote %q", written)
	}
}

func command(m *Machine) {
	if m.Command == "" {
		return
	}
	for words, verb := range map[string]host.Verb{"": host.Digest, "Peek": host.Peek, "path": host.Path} {
		if said := m.Hook(fmt.Sprintf(m.Command, words)); !strings.Contains(said, `"answer to `+string(verb)+`"`) {
			m.T.Errorf("%q: %s", words, said)
		}
	}
	if said := m.Hook(fmt.Sprintf(m.Command, "is broken, please fix it")); strings.Contains(said, "answer to") {
		m.T.Errorf("other words: %s", said)
	}
	m.Cue(fmt.Sprintf(m.Command, "") + `,"agent_id":"a1"`) // A model wrote a subagent's prompt.
}

func badPayload(m *Machine) {
	for _, payload := range []string{"", "junk", "[1]", `{"event":"Stop"}`, `{"hook_event_name":"Sto`} {
		if _, err := m.RunHook(payload); err == nil {
			m.T.Errorf("%q gave no warning", payload)
		}
	}
	m.Cue(`"hook_event_name":"AnEventOfNextYear"`)
	m.WantUnreadable(4)
	if lost := events.Open(m.Settings).Losses()[events.Unreadable]; lost != 4 {
		m.T.Errorf("readers hear of %d", lost)
	}
}
