package openclaw

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/host/picore"
	"github.com/agent-tripwire/tripwire/hook/host/sqlite"
)

const (
	// maxEventBytes is far above the 4 MiB up to which OpenClaw compresses an event.
	maxEventBytes = 64 << 20
	// maxEventsBack bounds the search for a call's request.
	maxEventsBack = 2048
	maxRecent     = 16
	maxSpawnDepth = 8
)

// eventTable has the entries of all of an agent's sessions. The same file holds its credentials.
var eventTable = sqlite.Table{
	Files: "*.sqlite", Name: "transcript_events", Key: []string{"session_id", "seq", "created_at"},
	Others:   []string{"session_windows"},
	Optional: true, // The file is older than the table.
	Decoder:  newTableDecoder,
}

// database is one pass over an agent's events.
type database struct {
	*sqlite.Database
	approvals *approvals
	sessions  map[string]picore.Session

	// recent ends with the entry in hand, which is at lastSeq of lastSession. It saves most queries.
	recent      []string
	lastSession string
	lastSeq     int64
}

func newTableDecoder(db *sqlite.Database) func(sqlite.Row) {
	d := &database{Database: db, approvals: newApprovals(db), sessions: map[string]picore.Session{}}
	return func(row sqlite.Row) {
		entry, ok := entryOf(row)
		if !ok {
			d.NotUnderstood()
			return
		}
		d.remember(row.Text("session_id"), row.Int("seq"), entry)
		// A success matters too if its session has a refusal, so the session must be known.
		if !jsonl.Mentions(entry, `"toolCallId"`) && !mayEndCall(entry, false) {
			return
		}
		s := session{d.session(row.Text("session_id")), d.approvals}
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

// remember keeps the last few entries, as long as they follow each other in one session.
func (d *database) remember(session string, seq int64, entry string) {
	if session != d.lastSession || seq != d.lastSeq+1 {
		d.recent = nil
	}
	d.recent = append(d.recent[max(len(d.recent)-maxRecent+1, 0):], entry)
	d.lastSession, d.lastSeq = session, seq
}

// earlier yields the entries before the one in hand, in its session, newest first.
func (d *database) earlier(yield func(entry string) bool) {
	for _, entry := range slices.Backward(d.recent[:len(d.recent)-1]) {
		if !yield(entry) {
			return
		}
	}
	// What is sought is nearly always near, so the pages start small.
	const query = `SELECT * FROM transcript_events WHERE session_id = ? AND seq < ? ORDER BY seq DESC LIMIT ?`
	for seq, read := d.lastSeq-int64(len(d.recent)-1), 0; read < maxEventsBack; {
		page := d.Query(query, d.lastSession, seq, read+1)
		if len(page) == 0 {
			return
		}
		for _, row := range page {
			entry, _ := entryOf(row) // One that is damaged was counted in its turn.
			if !yield(entry) {
				return
			}
			seq, read = row.Int("seq"), read+1
		}
	}
}

// search implements [picore.Session.Earlier].
func (d *database) search(text string) iter.Seq[picore.Entry] {
	return func(yield func(picore.Entry) bool) {
		for entry := range d.earlier {
			if strings.Contains(entry, text) && !yield(picore.ParseEntry(entry)) {
				return
			}
		}
	}
}

// session returns what the rows of a session have in common. A subagent's are its parent's.
func (d *database) session(id string) picore.Session {
	if known, ok := d.sessions[id]; ok {
		return known
	}
	header, _ := entryOf(d.First(`SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq LIMIT 1`, id))
	window := d.First(`SELECT * FROM session_windows WHERE session_id = ?`, id)
	s := picore.Session{ID: id, Folder: gjson.Get(header, "cwd").Str, Agent: agentOf(window.Text("session_key")), Earlier: d.search, Report: d.Report}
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
