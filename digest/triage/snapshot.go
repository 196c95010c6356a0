package triage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

// A snapshot keeps the hits of the latest sessions, and the cool-downs of some more.
const snapshotHits, snapshotCoolDowns = 128, 512

// snapshotHead is a snapshot's first line. The day counts follow it in binary,
// the older generation first: as JSON they would take longer to load than a digest takes.
type snapshotHead struct {
	Assessed uint64     `json:"assessed"`
	Sessions []*session `json:"sessions"`
	Older    int        `json:"older"`
	Newer    int        `json:"newer"`
}

const dayCountBytes = 20

// AppendSnapshot appends all that [Restore] needs to go on from here. Its size is bounded.
func (e *Engine) AppendSnapshot(data []byte) []byte {
	head, _ := json.Marshal(snapshotHead{e.assessed, e.latestSessions(), len(e.baselines.older), len(e.baselines.newer)}) // Rows have valid times.
	data = slices.Grow(data, len(head)+1+dayCountBytes*(len(e.baselines.older)+len(e.baselines.newer)))
	data = append(append(data, head...), '\n')
	for _, generation := range [...]map[uint64]dayCount{e.baselines.older, e.baselines.newer} {
		for key, count := range generation {
			data = binary.LittleEndian.AppendUint64(data, key)
			for _, number := range [...]uint32{count.rows, count.lastSecond, count.risingAt} {
				data = binary.LittleEndian.AppendUint32(data, number)
			}
		}
	}
	return data
}

func (e *Engine) latestSessions() []*session {
	all := maps.Clone(e.sessions.older)
	maps.Copy(all, e.sessions.newer)
	var kept []*session
	for i, s := range slices.SortedFunc(maps.Values(all), func(a, b *session) int { return cmp.Compare(b.Used, a.Used) }) {
		switch {
		case i < snapshotHits:
			kept = append(kept, s.nearLatest(e.Rules.Burst))
		case s.Raised != nil && len(kept) < snapshotHits+snapshotCoolDowns:
			kept = append(kept, &session{ID: s.ID, Raised: s.Raised, Used: s.Used})
		}
	}
	return kept
}

var errSnapshot = errors.New("not a snapshot")

// Restore returns the engine of which a snapshot was taken.
func Restore(snapshot []byte, rules Rules) (*Engine, error) {
	var head snapshotHead
	line, counts, _ := bytes.Cut(snapshot, []byte("\n"))
	if json.Unmarshal(line, &head) != nil || slices.Contains(head.Sessions, nil) ||
		min(head.Older, head.Newer) < 0 || max(head.Older, head.Newer) > maxKindDays || len(counts) != dayCountBytes*(head.Older+head.Newer) {
		return nil, errSnapshot
	}
	e := New(rules)
	e.assessed = head.Assessed
	for _, s := range head.Sessions {
		e.sessions.put(s.ID, s)
	}
	e.baselines.older, e.baselines.newer = dayCounts(counts[:dayCountBytes*head.Older]), dayCounts(counts[dayCountBytes*head.Older:])
	return e, nil
}

func dayCounts(data []byte) map[uint64]dayCount {
	counts, order := make(map[uint64]dayCount, len(data)/dayCountBytes), binary.LittleEndian
	for entry := range slices.Chunk(data, dayCountBytes) {
		counts[order.Uint64(entry)] = dayCount{order.Uint32(entry[8:]), order.Uint32(entry[12:]), order.Uint32(entry[16:])}
	}
	return counts
}
