package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/settings"
)

// maxHeldRows is how many rows share one write.
const maxHeldRows = 4096

var errUnrecorded = errors.New("rows could not be written; the next hook or scan will try again")

// batch is the work of one hook or one scan. It gathers what several transcripts
// held, so that their rows reach the log in order of time, and moves its places
// only when all of them are stored. Its reading methods are safe for concurrent use.
type batch struct {
	recorder *hook.Recorder
	settings *settings.Settings
	places   *places
	hookCwd  string

	mu       sync.Mutex
	held     []hook.Judged
	spans    []span
	rows     int   // New ones.
	failure  error // Once rows could not be stored, no place may move past them.
	troubles []trouble
}

// span is what was read of one transcript.
type span struct {
	transcript
	from, to place
	again    bool // It was read before, by an earlier revision or on request.
	sessions map[string]bool
	refused  map[string][]barrier // By session key, with the refusals that a later call could go around.
	failures hook.Unexplained
	unread   int
	bytes    int64
}

func newBatch(recorder *hook.Recorder) *batch {
	s, _ := recorder.InForce()
	return &batch{recorder: recorder, settings: s, places: newPlaces(s)}
}

// isRead reports whether this version of a transcript was read to its end.
func (b *batch) isRead(t transcript) bool {
	at, _ := b.places.transcript(t.path)
	return at.Version == t.version
}

// readNew reads a transcript on from its place, until ctx ends.
func (b *batch) readNew(ctx context.Context, t transcript) {
	from, known := b.places.transcript(t.path)
	if !known {
		from = b.places.former(t)
	}
	if from.Version != t.version {
		b.read(ctx, span{transcript: t, from: from})
	}
}

// readAgain reads a transcript from its start. Its place moves only if that gets to the end.
func (b *batch) readAgain(ctx context.Context, t transcript) {
	now, err := askUnlessStalled(t.path, t.host.stat)
	if err != nil {
		return // It is still outdated at the next listing, which names any fault.
	}
	b.readNew(ctx, now) // What is new in it must not pass for old, which pages nobody.
	b.read(ctx, span{transcript: now, again: true})
}

func (b *batch) read(ctx context.Context, s span) {
	if ctx.Err() != nil {
		return
	}
	s.to = s.from
	if s.from.At == nil {
		s.to.Revision, s.to.Era = s.host.Store.Revision, b.places.era()
	}
	refused, nameless := map[string][]barrier{}, 0
	var failures hook.Unexplained
	result := Reading{HookCwd: b.hookCwd, WantsFailures: b.settings.RecordErrors, visit: func(call *Call, at Position) bool {
		call.Reread = s.again
		judged, ok := b.recorder.Judge(&call.Call)
		failures.Add(&judged)
		switch key := s.host.sessionKey; {
		case !ok:
		case call.ID == "":
			nameless++ // It would get a row each time that it is read.
		default:
			refused[key(call.Session)] = addBarrier(refused[key(call.Session)], s.path, &judged.Row, at)
			b.hold(judged)
		}
		return true
	}}.run(ctx, s.transcript, s.from.At)

	b.mu.Lock()
	defer b.mu.Unlock()
	if result.err != nil {
		// Hosts name transcripts that they never write, and delete old ones.
		if !errors.Is(result.err, fs.ErrNotExist) {
			b.troubles = append(b.troubles, trouble{s.host, s.path, result.err})
		}
		return
	}
	s.to.At, s.to.Version = result.next, s.version
	if ctx.Err() != nil {
		s.to.Version = 0
	}
	s.sessions, s.refused, s.unread, s.bytes = result.sessions, refused, result.unread+nameless, result.bytes
	s.failures = failures
	b.spans = append(b.spans, s)
}

func (b *batch) hold(judged hook.Judged) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held = append(b.held, judged); len(b.held) >= maxHeldRows {
		b.store()
	}
}

// store writes the rows that are held. It needs mu.
func (b *batch) store() {
	held := b.held
	if b.held = nil; b.failure != nil || len(held) == 0 {
		return
	}
	slices.SortStableFunc(held, func(x, y hook.Judged) int { return x.Row.Time.Compare(y.Row.Time) })
	stored, err := b.recorder.TryStore(held...)
	if b.rows += stored; err != nil {
		b.failure = fmt.Errorf("%w: %w", errUnrecorded, err)
	}
}

// flush writes the rows that are held, and reports whether all so far are stored.
func (b *batch) flush() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.store()
	return b.failure == nil
}

// commit stores the rows, finds the calls that went around them, and only then
// moves the places. Call it when no reading is under way.
func (b *batch) commit() error {
	spans := b.spans
	b.spans = nil
	if b.flush() {
		b.findWaysAround(spans)
	}
	if !b.flush() {
		return b.failure
	}
	var odd []span
	var failures hook.Unexplained
	for _, s := range spans {
		failures = append(failures, s.failures...)
		b.keepSessions(s)
		b.places.change(s.path, func(stored *shard) {
			if s.move(stored) && s.unread > 0 && !s.again {
				odd = append(odd, s)
			}
		})
	}
	err := b.places.save()
	b.warnNotUnderstood(odd)
	b.recorder.Count(failures)
	return err
}

// move stores the span's end as the transcript's place, unless another process
// has come this way meanwhile. So two hooks that met one odd line count it once.
func (s span) move(in *shard) bool {
	stored, known := in.Transcripts[s.path]
	if s.again && s.to.Version == 0 || !s.again && known && !bytes.Equal(stored.At, s.from.At) {
		return false
	}
	in.Transcripts[s.path] = s.to
	return true
}

// keepSessions notes where each session's refusals lie, for [Find] and for the ways around them.
func (b *batch) keepSessions(s span) {
	for key, barriers := range s.refused {
		b.places.changeSession(key, func(kept *session) {
			if !slices.Contains(kept.Paths, s.path) {
				kept.Paths = append(kept.Paths, s.path)
			}
			kept.Barriers = mergeBarriers(kept.Barriers, barriers)
		})
	}
}
