package host

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	// maxRecent is how many transcripts, and how many folders, of one host are watched.
	maxRecent = 24
	// atWorkFor is how long after its last sign of life a host may be in mid-turn.
	atWorkFor = 30 * time.Minute
)

// recent is the few files and folders in which a host is likely to write next.
// Polling them works on every file system, and takes no handle for each folder.
type recent struct {
	tops        []folder
	folders     []folder
	transcripts []transcript
	// named has when a hook last named each of them, which counts like a change.
	named    map[string]time.Time
	heard    store.Stamp
	lastSign time.Time

	// listed has a hash of each path that is not new. A listing that hung may still ask it.
	mu     sync.Mutex
	listed map[uint64]struct{}
	seed   maphash.Seed
}

func newRecent(tops []folder, found listing) *recent {
	r := &recent{named: map[string]time.Time{}, listed: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
	r.tops = slices.Clone(tops)
	r.add(found)
	return r
}

func (r *recent) isListed(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, listed := r.listed[maphash.String(r.seed, path)]
	return listed
}

// add takes in a listing, and keeps the newest of all.
func (r *recent) add(found listing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range found.transcripts {
		r.listed[maphash.String(r.seed, t.path)] = struct{}{}
		if t.modified.After(r.lastSign) {
			r.lastSign = t.modified
		}
	}
	var below []folder
	for _, f := range found.folders {
		r.listed[maphash.String(r.seed, f.path)] = struct{}{}
		if i := slices.IndexFunc(r.tops, func(top folder) bool { return top.path == f.path && slices.Equal(top.pattern, f.pattern) }); i >= 0 {
			r.tops[i] = f
		} else {
			below = append(below, f)
		}
	}
	r.transcripts = newest(slices.Concat(found.transcripts, r.transcripts), func(t transcript) (string, time.Time) { return r.dated(t.path, t.modified) })
	r.folders = newest(slices.Concat(below, r.folders), func(f folder) (string, time.Time) { return r.dated(f.path, f.modified) })
	maps.DeleteFunc(r.named, func(_ string, at time.Time) bool { return time.Since(at) > atWorkFor })
}

func (r *recent) dated(path string, modified time.Time) (string, time.Time) {
	if r.named[path].After(modified) {
		return path, r.named[path]
	}
	return path, modified
}

// atWork returns the transcripts that may be in mid-turn.
func (r *recent) atWork() []transcript {
	return slices.DeleteFunc(slices.Clone(r.transcripts), func(t transcript) bool { return time.Since(t.modified) > atWorkFor })
}

// newest returns the latest few. Of two with one path, the first counts.
func newest[T any](all []T, describe func(T) (path string, modified time.Time)) []T {
	seen := make(map[string]bool, len(all))
	all = slices.DeleteFunc(all, func(each T) bool {
		path, _ := describe(each)
		again := seen[path]
		seen[path] = true
		return again
	})
	slices.SortFunc(all, func(a, b T) int {
		_, first := describe(a)
		_, second := describe(b)
		return second.Compare(first)
	})
	return slices.Clone(all[:min(len(all), maxRecent)])
}

// changed returns the transcripts that are new, or have changed since it was last called.
// For a host that shows no sign of life it costs one stat, unless evenIdle is set.
func (r *recent) changed(s *settings.Settings, h *Host, evenIdle bool) []transcript {
	folders, transcripts := slices.Concat(r.tops, r.folders), slices.Clone(r.transcripts)
	var named Transcripts
	if stamp := store.StampOf(h.activityPath(s, "heard")); stamp != r.heard {
		r.heard = stamp
		if stamp.Modified().After(r.lastSign) {
			r.lastSign = stamp.Modified()
		}
		named, _ = store.Load[Transcripts](h.activityPath(s, "heard"))
		for _, path := range append(slices.Clip(named.Paths), named.Subagents) {
			r.named[path] = stamp.Modified()
		}
	}
	if !evenIdle && time.Since(r.lastSign) > atWorkFor {
		return nil
	}
	// A session that was resumed, or that lies in an old folder, is known only from its hook.
	var awaited listing
	for _, path := range named.Paths {
		if !slices.ContainsFunc(transcripts, func(t transcript) bool { return t.path == path }) {
			awaited.transcripts = append(awaited.transcripts, transcript{path: path})
		}
	}
	if named.Subagents != "" && !slices.ContainsFunc(folders, func(f folder) bool { return f.path == named.Subagents }) {
		awaited.folders = []folder{{path: named.Subagents, pattern: []string{anyDepth}}}
	}
	found, _ := unlessStalled("recent "+h.Name, func(*atomic.Int64) listing { // The next listing names what hangs.
		return h.changedOf(slices.Concat(transcripts, awaited.transcripts), slices.Concat(folders, awaited.folders))
	})
	if len(awaited.transcripts)+len(awaited.folders)+len(found.transcripts)+len(found.folders) == 0 {
		return nil
	}
	below := h.walk(found.folders, r.isListed)
	changed := slices.Concat(found.transcripts, below.transcripts)
	r.add(listing{transcripts: slices.Concat(changed, awaited.transcripts), folders: slices.Concat(below.folders, awaited.folders)})
	return changed
}
