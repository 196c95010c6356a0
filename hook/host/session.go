package host

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	// readingTimeout bounds the reading that a host waits for; Codex gives some
	// hooks one second. What is left over falls to the next hook or scan.
	readingTimeout = 750 * time.Millisecond
	// firstWriteTimeout allows for a host whose first write lags behind a quick turn.
	firstWriteTimeout = 300 * time.Millisecond
)

// CatchUp reads the session that each host last ran a hook for, if that was lately. Many
// hosts run no hook after a refusal, and a digest must not say meanwhile that there was none.
func CatchUp(ctx context.Context, recorder *hook.Recorder, hosts []*Host) (err error) {
	s, _ := recorder.InForce()
	for _, h := range hosts {
		heard := h.activityPath(s, "heard")
		if time.Since(store.StampOf(heard).Modified()) > atWorkFor {
			continue
		}
		named, _ := store.Load[Transcripts](heard) // Without it, there is nothing to read.
		err = errors.Join(err, newBatch(recorder).catchUp(ctx, h, Event{Transcripts: named}))
	}
	return err
}

// catchUp records what is new in the transcripts of an event's session.
func (b *batch) catchUp(ctx context.Context, h *Host, event Event) error {
	if len(h.Store.Formats) == 0 {
		return nil
	}
	if event.Await != nil {
		event.Await(ctx)
	}
	if !event.Unhurried {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readingTimeout)
		defer cancel()
	}
	b.hookCwd = event.Cwd
	b.checkForBlindness(ctx, h, event)
	for _, path := range event.Paths {
		t, err := askUnlessStalled(path, h.stat)
		if err == nil {
			b.readNew(ctx, t)
		} else if !errors.Is(err, fs.ErrNotExist) {
			b.troubles = append(b.troubles, trouble{h, path, err})
		}
	}
	if event.Subagents != "" {
		b.readSubagents(ctx, h, event)
	}
	for _, s := range b.spans {
		events.Open(b.settings).Withdraw(unreadableKey(h, s.path))
	}
	err := b.commit()
	if event.Moment == Dialog && err == nil {
		b.noteDialog(h.sessionKey(event.Session), event.Time)
	}
	return errors.Join(err, b.warnUnreadable())
}

func (b *batch) checkForBlindness(ctx context.Context, h *Host, event Event) {
	written := func() bool { return len(event.Paths) > 0 && !isGone(event.Paths[0]) }
	switch {
	case event.Session == "", event.Moment != TurnEnd && event.Moment != SessionEnd:
	case written(): // Its first write may only have been slow.
		events.Open(b.settings).Withdraw(blindKey(h, event.Session))
	case event.Moment == TurnEnd && (len(event.Paths) == 0 || !Poll(ctx, firstWriteTimeout, written)):
		b.warnBlind(h, event.Session)
	}
}

// Poll reports whether done came true before a timeout.
func Poll(ctx context.Context, timeout time.Duration, done func() bool) bool {
	const interval = 50 * time.Millisecond
	for deadline := time.Now().Add(timeout); !done(); {
		if time.Now().After(deadline) {
			return false
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// subagents is what a hook needs to pass over a session's finished subagents.
type subagents struct {
	// Folder is the version of their folder when it was last listed.
	Folder version `json:"folder"`
	// Latest has the versions that were read of the newest few, by path in that folder.
	Latest map[string]version `json:"latest"`
}

// readSubagents lists the folder only if it has changed, or the session ends.
// An old subagent that is resumed is named by its own hooks.
func (b *batch) readSubagents(ctx context.Context, h *Host, event Event) {
	dir := event.Subagents
	info, err := askUnlessStalled(dir, os.Stat)
	if err != nil {
		return // A scan names a folder that cannot be listed.
	}
	known := b.places.shard(shardOf(dir)).Subagents[dir]
	now := subagents{Folder: folderVersion(info), Latest: map[string]version{}}
	var found []transcript
	if now.Folder == 0 || now.Folder != known.Folder || event.Moment == SessionEnd {
		listed := h.walk([]folder{{path: dir, pattern: []string{anyDepth}}}, nil)
		if found = listed.transcripts; len(listed.folders) > 1 {
			now.Folder = 0 // Its time does not show a new file further down.
		}
	} else {
		for name := range known.Latest {
			if t, err := h.stat(filepath.Join(dir, name)); err == nil {
				found = append(found, t)
			}
		}
	}
	nameOf := func(t transcript) string { return t.path[len(filepath.Clean(dir))+1:] }
	for _, t := range found {
		if known.Latest[nameOf(t)] != t.version && !slices.Contains(event.Paths, t.path) {
			b.readNew(ctx, t)
		}
	}
	for _, t := range newest(found, func(t transcript) (string, time.Time) { return t.path, t.modified }) {
		now.Latest[nameOf(t)] = t.version
	}
	switch {
	case event.Moment == SessionEnd:
		b.places.change(dir, func(s *shard) { delete(s.Subagents, dir) })
	case ctx.Err() == nil && len(b.troubles) == 0 && (now.Folder != known.Folder || !maps.Equal(now.Latest, known.Latest)):
		b.places.change(dir, func(s *shard) { s.Subagents[dir] = now })
	}
}
