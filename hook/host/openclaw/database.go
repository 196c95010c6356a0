package openclaw

import (
	"cmp"
	"iter"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host/picore"
	"github.com/agent-tripwire/tripwire/hook/host/sqlite"
)

const (
	// maxEventBytes is far above the 4 MiB up to which OpenClaw compresses an event.
	maxEventBytes = 64 << 20
	// maxEventsBack bounds the search for a call's request.
	maxEventsBack = 2048
	maxSpawnDepth = 8
)

// eventTable has the entries of all of an agent's sessions. The same file holds its credentials.
var eventTable = sqlite.Table{
	Files: databaseName, Name: "transcript_events", Key: []string{"session_id", "seq", "created_at"},
	Others:   []string{"session_windows"},
	Optional: true, // The file is older than the table.
	Decoder:  newTableDecoder,
}

// database is one pass over an agent's events.
type database struct {
	*sqlite.Database
	approvals *approvals
	sessions  map[string]picore.Session
}

func newTableDecoder(db *sqlite.Database) func(sqlite.Row) {
	d := database{db, newApprovals(db), map[string]picore.Session{}}
	return func(row sqlite.Row) {
		entry, ok := entryOf(row)
		if !ok {
			d.NotUnderstood()
			return
		}
		// A success matters too if its session has a refusal, so the session must be known.
		if !strings.Contains(entry, `"toolCallId"`) && !mayEndCall(entry, false) {
			return
		}
		s := session{d.session(row.Text("session_id")), d.approvals}
		s.Earlier = d.before(row)
		if mayEndCall(entry, d.WantsAll) && !s.readEntry(entry) {
			d.NotUnderstood()
		}
	}
}

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxEventBytes)) // Only a bad option fails.
	return decoder
})

// entryOf returns an event's JSON, which may be compressed.
func entryOf(row sqlite.Row) (entry string, ok bool) {
	entry = row.Text("event_json")
	if frame := row.Text("event_zstd"); frame != "" {
		text, err := zstdDecoder().DecodeAll([]byte(frame), nil)
		if err != nil {
			return "", false
		}
		entry = string(text)
	}
	return entry, strings.HasPrefix(entry, "{")
}

// before returns the search through the events of a row's session that precede it.
func (d database) before(row sqlite.Row) func(text string) iter.Seq[picore.Entry] {
	// What is sought is nearly always in the first few.
	const query = `SELECT * FROM transcript_events WHERE session_id = ? AND seq < ? ORDER BY seq DESC LIMIT ?`
	return func(text string) iter.Seq[picore.Entry] {
		return func(yield func(picore.Entry) bool) {
			for seq, read := row.Int("seq"), 0; read < maxEventsBack; {
				page := d.Query(query, row.Text("session_id"), seq, read+1)
				for _, earlier := range page {
					entry, _ := entryOf(earlier) // One that is damaged was counted in its turn.
					if strings.Contains(entry, text) && !yield(picore.ParseEntry(entry)) {
						return
					}
					seq, read = earlier.Int("seq"), read+1
				}
				if len(page) == 0 {
					return
				}
			}
		}
	}
}

// session returns what the rows of a session have in common. A subagent's are its parent's.
func (d database) session(id string) picore.Session {
	if known, ok := d.sessions[id]; ok {
		return known
	}
	header, _ := entryOf(d.First(`SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq LIMIT 1`, id))
	window := d.First(`SELECT * FROM session_windows WHERE session_id = ?`, id)
	s := picore.Session{ID: id, Folder: gjson.Get(header, "cwd").Str, Agent: agentOf(window.Text("session_key")), Report: d.Report}
	for range maxSpawnDepth {
		if window.Text("spawned_by") == "" {
			break
		}
		window = d.First(`SELECT * FROM session_windows WHERE session_key = ? AND created_at <= ? ORDER BY created_at DESC LIMIT 1`,
			window.Text("spawned_by"), window.Int("created_at"))
		s.ID = cmp.Or(window.Text("session_id"), s.ID)
	}
	d.sessions[id] = s
	d.InSession(s.ID)
	return s
}

// agentOf reads a session's key, agent:NAME:KIND:…, whose rest may name a person whom it talks to.
func agentOf(key string) string {
	parts := strings.Split(key, ":")
	switch {
	case len(parts) < 3:
		return ""
	case parts[2] == "subagent", parts[2] == "cron":
		return parts[2]
	case parts[1] == "main":
		return ""
	default:
		return parts[1]
	}
}
