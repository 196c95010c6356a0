package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// place is how far one transcript has been read.
type place struct {
	At Checkpoint `json:"at,omitempty"`
	// Version is the one that was read to its end, if any was.
	Version version `json:"v,omitempty"`
	// Revision is the [Store.Revision] that read it from its start.
	Revision int `json:"r,omitempty"`
	// Era is that of the log's index when it was.
	Era events.Era `json:"e,omitempty"`
}

// session is what is kept of a session that had a refusal, or that an adapter made a note on.
type session struct {
	Paths    []string  `json:"paths,omitempty"` // The transcripts that hold its refusals.
	Barriers []barrier `json:"barriers,omitempty"`
	// Dialogs has the times, in Unix milliseconds, at which a person was asked since the first barrier.
	Dialogs []int64   `json:"dialogs,omitempty"`
	Note    string    `json:"note,omitempty"`
	Noted   time.Time `json:"noted,omitzero"`
}

// shard is one file of the places. A hook reads and writes only those of its
// own session, and a year of transcripts takes a few megabytes in all.
type shard struct {
	Transcripts map[string]place     `json:"transcripts,omitempty"` // By path.
	Subagents   map[string]subagents `json:"subagents,omitempty"`   // By folder.
	Sessions    map[string]session   `json:"sessions,omitempty"`    // By sessionKey.
}

type shardID uint8

const shardCount = 256

func shardOf(key string) shardID { return shardID(crc32.ChecksumIEEE([]byte(key))) }

func (h *Host) sessionKey(id string) string {
	sum := sha256.Sum256([]byte(h.Name + " " + id)) // An id may be a model's own words.
	return hex.EncodeToString(sum[:8])
}

// places is a view of what is kept about the transcripts: each shard as it was
// when first asked for. Changes wait for [places.save]. It is safe for concurrent use.
type places struct {
	settings  *settings.Settings
	hasFormer func() bool
	// era stays as it was when first asked for, which is before any reading that it stands for.
	era func() events.Era

	mu      sync.Mutex
	loaded  map[shardID]*shard
	changes map[shardID][]func(*shard)
}

func newPlaces(s *settings.Settings) *places {
	hasFormer := sync.OnceValue(func() bool { return store.StampOf(s.StatePath(formerPlaces)) != store.Stamp{} })
	return &places{
		settings: s, hasFormer: hasFormer, era: sync.OnceValue(events.Open(s).Era),
		loaded: map[shardID]*shard{}, changes: map[shardID][]func(*shard){},
	}
}

func (p *places) path(id shardID) string {
	return p.settings.StatePath("places", fmt.Sprintf("%02x.json", id))
}

func (p *places) load(id shardID) *shard {
	s, _ := store.Load[shard](p.path(id)) // Without it, its transcripts are read again.
	if s.Transcripts == nil {
		s.Transcripts = map[string]place{}
	}
	if s.Subagents == nil {
		s.Subagents = map[string]subagents{}
	}
	if s.Sessions == nil {
		s.Sessions = map[string]session{}
	}
	return &s
}

// shard returns one that must not be changed.
func (p *places) shard(id shardID) *shard {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.loaded[id] == nil {
		p.loaded[id] = p.load(id)
	}
	return p.loaded[id]
}

func (p *places) transcript(path string) (place, bool) {
	found, ok := p.shard(shardOf(path)).Transcripts[path]
	return found, ok
}

// isOutdated reports whether a transcript must be read again from its start.
func (p *places) isOutdated(t transcript, at place) bool {
	return at.Revision < t.host.Store.Revision || at.Era < p.era()
}

func (p *places) session(key string) session { return p.shard(shardOf(key)).Sessions[key] }

// change queues a change to the shard of a key. It is given that shard as it is by then.
func (p *places) change(key string, apply func(*shard)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changes[shardOf(key)] = append(p.changes[shardOf(key)], apply)
}

func (p *places) changeSession(key string, apply func(*session)) {
	p.change(key, func(s *shard) {
		changed := s.Sessions[key]
		apply(&changed)
		s.Sessions[key] = changed
	})
}

// save applies the queued changes. It holds the lock for a few shards at a time, so that no hook waits long.
func (p *places) save() (err error) {
	const shardsPerLock = 8
	p.mu.Lock()
	defer p.mu.Unlock()
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(p.changes)), shardsPerLock) {
		if failure := p.saveShards(ids); failure != nil {
			err = fmt.Errorf("cannot keep the place in a transcript, so it will be read again: %w", failure)
		}
	}
	clear(p.changes)
	return err
}

func (p *places) saveShards(ids []shardID) (err error) {
	const lockTimeout = 100 * time.Millisecond
	// Without the lock a change may be lost, and a few lines read twice.
	if unlock, err := store.Lock(context.Background(), p.settings.StatePath("places", "lock"), lockTimeout); err == nil {
		defer unlock()
	}
	for _, id := range ids {
		err = cmp.Or(p.saveShard(id), err)
	}
	return err
}

func (p *places) saveShard(id shardID) error {
	s := p.load(id)
	for _, apply := range p.changes[id] {
		apply(s)
	}
	if p.loaded[id] = s; len(s.Transcripts)+len(s.Subagents)+len(s.Sessions) > 0 {
		return store.SaveCache(p.path(id), s)
	}
	_ = os.Remove(p.path(id))
	return nil
}

// The first release kept a file for each transcript, whose JSON is a checkpoint
// of package jsonl. It serves until that transcript is next read.
const formerPlaces = "transcripts"

func (p *places) formerDir(h *Host) string { return p.settings.StatePath(formerPlaces, h.Name) }

func (p *places) former(t transcript) place {
	if !p.hasFormer() {
		return place{}
	}
	sum := sha256.Sum256([]byte(filepath.Clean(t.path)))
	at, _ := store.Load[Checkpoint](filepath.Join(p.formerDir(t.host), hex.EncodeToString(sum[:12])))
	return place{At: at}
}

func (p *places) removeFormer(h *Host) {
	_, _ = os.RemoveAll(p.formerDir(h)), os.Remove(p.formerDir(h)+".swept")
	_ = os.Remove(filepath.Dir(p.formerDir(h))) // It stays while another host's are in it.
}
