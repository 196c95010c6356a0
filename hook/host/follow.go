package host

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
)

// ActiveSession is a session whose transcript has changed since a [Follower] began.
type ActiveSession struct {
	Host    *Host
	Session string
	Path    string
	// Resumed means that the transcript was there before.
	Resumed bool
	// Folder and LastCall are known once it has made a call.
	Folder   string
	LastCall time.Time
}

// Baseline is the transcripts that there were at one moment.
type Baseline struct {
	taken    time.Time
	tops     map[*Host][]folder
	listings map[*Host]listing
}

// TakeBaseline lists the transcripts of some hosts. What changes from the time given on is not part of it.
func TakeBaseline(hosts []*Host, at time.Time) *Baseline {
	b := &Baseline{at, map[*Host][]folder{}, map[*Host]listing{}}
	for _, h := range hosts {
		b.tops[h], _ = h.archives() // With no home there are none.
		b.listings[h] = h.walk(b.tops[h], nil)
	}
	return b
}

// Follower reads the transcripts that change after a baseline, if their sessions
// are wanted. It is not safe for concurrent use.
type Follower struct {
	recorder *hook.Recorder
	baseline *Baseline
	before   map[string]version // By path.

	recent      map[*Host]*recent
	nextListing time.Time
	changed     map[string]*followed // By path.
}

// followed is a transcript that has changed.
type followed struct {
	transcript
	searched place // How far it has been searched for sessions.
	sessions map[string]*ActiveSession
	unread   int
	trouble  error
	wanted   bool
	recorded version
}

// NewFollower returns a Follower that has read nothing.
func NewFollower(recorder *hook.Recorder, baseline *Baseline) *Follower {
	f := &Follower{recorder: recorder, baseline: baseline, before: map[string]version{}, recent: map[*Host]*recent{}, changed: map[string]*followed{}}
	for h, found := range baseline.listings {
		f.recent[h] = newRecent(baseline.tops[h], found)
		for _, t := range found.transcripts {
			if f.before[t.path] = t.version; t.modified.After(baseline.taken) {
				f.note(t)
			}
		}
	}
	return f
}

// note passes over a file that was put there with an old date, as from a cache.
func (f *Follower) note(t transcript) {
	const coarsestClock = 2 * time.Second
	unchanged := f.before[t.path] == t.version && !t.modified.After(f.baseline.taken)
	if unchanged || t.modified.Before(f.baseline.taken.Add(-coarsestClock)) {
		return
	}
	if f.changed[t.path] == nil {
		f.changed[t.path] = &followed{sessions: map[string]*ActiveSession{}}
	}
	f.changed[t.path].transcript = t
}

// Sessions returns every session so far. It lists all transcripts only now and then, or if whole is set.
func (f *Follower) Sessions(ctx context.Context, whole bool) []ActiveSession {
	s, _ := f.recorder.Latest()
	whole = whole || time.Now().After(f.nextListing)
	listed := 0
	for h, recent := range f.recent {
		found := recent.changed(s, h, true)
		if whole {
			found = h.walk(f.baseline.tops[h], nil).transcripts
			recent.add(listing{transcripts: found})
		}
		for _, t := range found {
			f.note(t)
		}
		listed += len(found)
	}
	if whole {
		f.nextListing = time.Now().Add(time.Duration(listed) * listingRest)
	}
	var all []ActiveSession
	for _, t := range f.changed {
		if t.searched.Version != t.version && ctx.Err() == nil {
			f.search(ctx, t)
		}
		for _, session := range t.sessions {
			all = append(all, *session)
		}
	}
	return all
}

func (f *Follower) search(ctx context.Context, t *followed) {
	sessionOf := func(session string) *ActiveSession {
		if t.sessions[session] == nil {
			session = strings.Clone(session)
			t.sessions[session] = &ActiveSession{Host: t.host, Session: session, Path: t.path, Resumed: f.before[t.path] != 0}
		}
		return t.sessions[session]
	}
	result := Reading{WantsAll: true, visit: func(call *Call, _ Position) bool {
		s := sessionOf(call.Session)
		if s.LastCall = call.Time; s.Folder != call.Folder {
			s.Folder = strings.Clone(call.Folder)
		}
		return true
	}}.run(ctx, t.transcript, t.searched.At)
	if t.trouble = result.err; result.err != nil {
		return
	}
	for session := range result.sessions {
		sessionOf(session)
	}
	if t.searched.At, t.unread = result.next, t.unread+result.unread; ctx.Err() == nil {
		t.searched.Version = t.version
	}
}

// Record stores the refusals in the transcripts that hold a wanted session. It
// shares its place in each with the hooks and the watcher. The error is the log's.
func (f *Follower) Record(ctx context.Context, wanted func(ActiveSession) bool) error {
	b := newBatch(f.recorder)
	var read []*followed
	for _, t := range f.changed {
		for _, session := range t.sessions {
			t.wanted = t.wanted || wanted(*session)
		}
		if t.wanted && t.recorded != t.version {
			b.readNew(ctx, t.transcript)
			read = append(read, t)
		}
	}
	if len(read) == 0 {
		return nil
	}
	err := b.commit()
	for _, t := range read {
		if err == nil && ctx.Err() == nil {
			t.recorded = t.version
		}
	}
	return err
}

var errNotUnderstood = errors.New("some of its lines were not understood")

// Troubles names the transcripts that may be wanted, and have not been read whole.
func (f *Follower) Troubles() []error {
	var troubles []error
	for path, t := range f.changed {
		switch {
		case t.trouble != nil && (t.wanted || len(t.sessions) == 0) && !isGone(path):
			troubles = append(troubles, trouble{t.host, path, t.trouble})
		case t.wanted && t.unread > 0:
			troubles = append(troubles, trouble{t.host, path, errNotUnderstood})
		}
	}
	slices.SortFunc(troubles, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return troubles
}
