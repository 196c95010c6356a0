package openclaw

import (
	"context"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsplugin"
	"github.com/agent-tripwire/tripwire/hook/host/picore"
	"github.com/agent-tripwire/tripwire/hook/host/sqlite"
)

// storingTime allows for OpenClaw to store a result, which it does after it has told its plugins.
// If that takes longer, the cue at the end of the next model call finds the result.
const storingTime = time.Second

type hooks struct{ jsplugin.Hooks }

// Decode is given the usual place of the agent's database as the transcript.
func (h hooks) Decode(p host.Payload) (host.Event, bool) {
	event, understood := h.Hooks.Decode(p)
	event.Call.GlobalID = true
	event.Call.Server, event.Call.Tool = splitName(event.Call.Name)
	if event.Moment == host.BeforeCall {
		return event, understood
	}
	if len(event.Paths) > 0 {
		event.Paths = storesOf(event.Paths[0], p.Text(jsplugin.SessionStore), event.Session)
	}
	if event.Moment == host.MidTurn && event.Command == nil {
		event.Unhurried = true
		if !event.Time.IsZero() { // Only the cue after a call has a time.
			event.Await = func(ctx context.Context) { host.Poll(ctx, storingTime, func() bool { return false }) }
		}
	}
	if p.Has(jsplugin.Records) && !isStored(event.Session, event.Paths) {
		event.Ended, understood = unstoredCall(p, event)
	}
	return event, understood
}

// storesOf returns each file in which some release may keep a session. The index is what session.store names.
func storesOf(database, index, session string) []string {
	agent := filepath.Dir(filepath.Dir(database))
	paths := append([]string{database}, movedDatabases(filepath.Dir(filepath.Dir(agent)))...)
	if session == "" {
		return paths
	}
	name := events.Name(filepath.Base(session)) + ".jsonl"
	paths = append(paths, filepath.Join(agent, "sessions", name))
	if index != "" {
		paths = append(paths, filepath.Join(filepath.Dir(index), name))
	}
	return slices.Compact(paths)
}

// isStored reports whether a session is in one of those files, as an incognito one never is.
// To say no in error costs little, since two views of a call are one row.
func isStored(session string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		if !eventTable.Holds(path) {
			_, err := os.Stat(path)
			return err == nil
		}
		rows, _ := sqlite.Select(path, eventTable.Name, `SELECT 1 FROM transcript_events WHERE session_id = ? LIMIT 1`, session)
		return len(rows) > 0
	})
}

// unstoredCall reads the request and the result that come with a cue.
func unstoredCall(p host.Payload, event host.Event) (ended []hook.Call, understood bool) {
	records := p.Get(jsplugin.Records)
	request := picore.Entry{Message: records.Get("0.message")}
	unstored := session{Session: picore.Session{
		ID: event.Session, Folder: event.Cwd, Agent: agentOf(p.Text(jsplugin.SessionKey)),
		Earlier: func(string) iter.Seq[picore.Entry] { return slices.Values([]picore.Entry{request}) },
		Report:  func(call host.Call) { ended = append(ended, call.Call) },
	}}
	understood = unstored.readEntry(records.Get("1").Raw)
	return ended, understood
}
