package host

import (
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// prune queues the removal of all that is kept about deleted transcripts. Those in listed exist.
// It loads every shard, and so is also the one to know when the log's index can drop their calls.
func (p *places) prune(listed map[string]bool) {
	const keepNotes = 7 * 24 * time.Hour
	exists := func(path string) bool { return listed[path] || !isGone(path) }
	carried := !p.hasFormer()
	for id := range shardCount {
		s := p.shard(shardID(id))
		for path, at := range s.Transcripts {
			if !exists(path) {
				p.change(path, func(s *shard) { delete(s.Transcripts, path) })
			} else if at.Era < p.era() {
				carried = false
			}
		}
		for dir := range s.Subagents {
			if !exists(dir) {
				p.change(dir, func(s *shard) { delete(s.Subagents, dir) })
			}
		}
		for key, kept := range s.Sessions {
			if time.Since(kept.Noted) > keepNotes && !slices.ContainsFunc(kept.Paths, exists) {
				p.change(key, func(s *shard) { delete(s.Sessions, key) })
			}
		}
	}
	if carried {
		events.Open(p.settings).NoteCarried(p.era())
	}
}

// holdsDeleted reports whether a shard has the place of a transcript that is gone.
func (p *places) holdsDeleted(id shardID, listed map[string]bool) bool {
	for path := range p.shard(id).Transcripts {
		if !listed[path] && isGone(path) {
			return true
		}
	}
	return false
}
