package triage

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"
)

// A snapshot keeps the hits of the latest few sessions, those of more if they
// are recent, and the cool-downs of still more.
const snapshotLatest, snapshotHits, snapshotCoolDowns = 16, 128, 512

// A snapshot is a run of numbers and of texts with their lengths. As JSON it took
// longer to load and save than all the rest of sending an alert.
const snapshotVersion = 1

// AppendSnapshot appends all that [Restore] needs to go on from here, at about
// the time now. Its size is bounded.
func (e *Engine) AppendSnapshot(data []byte, now time.Time) []byte {
	const dayCountBytes, sessionBytes = 16, 256 // As a rule.
	sessions := e.latestSessions(now)
	w := writer(slices.Grow(data, dayCountBytes*(len(e.baselines.older)+len(e.baselines.newer))+sessionBytes*len(sessions)))
	w.numbers(snapshotVersion, e.assessed, uint64(len(sessions)))
	for _, s := range sessions {
		w.session(s)
	}
	for _, generation := range [...]map[uint64]dayCount{e.baselines.older, e.baselines.newer} {
		w.numbers(uint64(len(generation)))
		for key, count := range generation {
			w.numbers(key, uint64(count.rows), uint64(count.lastSecond), uint64(count.risingAt))
		}
	}
	return w
}

func (e *Engine) latestSessions(now time.Time) []*session {
	recent := func(h hit) bool { return now.Sub(h.Time) < time.Hour+time.Duration(e.Rules.Burst.Within) }
	all := maps.Clone(e.sessions.older)
	maps.Copy(all, e.sessions.newer)
	var kept []*session
	for i, s := range slices.SortedFunc(maps.Values(all), func(a, b *session) int { return cmp.Compare(b.used, a.used) }) {
		switch {
		case i < snapshotLatest || i < snapshotHits && slices.ContainsFunc(s.hits, recent):
			kept = append(kept, s)
		case len(s.raised) > 0 && len(kept) < snapshotHits+snapshotCoolDowns:
			kept = append(kept, &session{id: s.id, raised: s.raised, used: s.used})
		}
	}
	return kept
}

// Restore returns the engine of which a snapshot was taken.
func Restore(snapshot []byte, rules Rules) (*Engine, error) {
	r, e := &reader{rest: snapshot}, New(rules)
	version := r.number()
	e.assessed = r.number()
	for range r.count() {
		s := r.session()
		e.sessions.put(s.id, s)
	}
	e.baselines.older = r.dayCounts()
	e.baselines.newer = r.dayCounts()
	if r.failed || version != snapshotVersion || len(r.rest) > 0 {
		return nil, errors.New("not a snapshot")
	}
	return e, nil
}

type writer []byte

func (w *writer) numbers(numbers ...uint64) {
	for _, number := range numbers {
		*w = binary.AppendUvarint(*w, number)
	}
}

func (w *writer) text(text string) {
	w.numbers(uint64(len(text)))
	*w = append(*w, text...)
}

func (w *writer) time(t time.Time) { w.numbers(uint64(t.UnixMilli())) }

func (w *writer) flag(set bool) {
	if set {
		w.numbers(1)
	} else {
		w.numbers(0)
	}
}

func (w *writer) session(s *session) {
	w.text(s.id)
	w.numbers(s.used, uint64(len(s.raised)))
	for _, a := range s.raised {
		w.text(string(a.what))
		w.time(a.at)
	}
	w.numbers(uint64(len(s.hits)))
	for i := range s.hits {
		h := &s.hits[i]
		w.numbers(h.Seq)
		w.time(h.Time)
		w.flag(h.New)
		w.flag(h.Alerted)
		for _, field := range h.Kind.fields() {
			w.text(*field)
		}
	}
}

// reader gives zeros once it has failed.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) number() uint64 {
	number, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.rest, r.failed = nil, true
		return 0
	}
	r.rest = r.rest[size:]
	return number
}

// count reads how many things follow, each of which takes at least a byte.
func (r *reader) count() int {
	count := r.number()
	if count > uint64(len(r.rest)) {
		r.rest, r.failed = nil, true
		return 0
	}
	return int(count)
}

func (r *reader) text() string {
	size := r.count()
	text := string(r.rest[:size])
	r.rest = r.rest[size:]
	return text
}

func (r *reader) time() time.Time { return time.UnixMilli(int64(r.number())).UTC() }

func (r *reader) session() *session {
	s := &session{id: r.text(), used: r.number()}
	for range r.count() {
		s.raised = append(s.raised, raisedAlert{alert(r.text()), r.time()})
	}
	s.hits = make([]hit, r.count())
	for i := range s.hits {
		h := &s.hits[i]
		h.Hit = Hit{Seq: r.number(), Time: r.time(), New: r.number() == 1, Alerted: r.number() == 1}
		for _, field := range h.Kind.fields() {
			*field = r.text()
		}
		h.key, h.at = h.Kind.hash(), h.Time.UnixMilli()
	}
	return s
}

func (r *reader) dayCounts() map[uint64]dayCount {
	size := r.count()
	counts := make(map[uint64]dayCount, size)
	for range size {
		key := r.number()
		counts[key] = dayCount{uint32(r.number()), uint32(r.number()), uint32(r.number())}
	}
	return counts
}
