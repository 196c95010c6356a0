package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
)

const (
	// listingRest is how long a Scanner waits before it lists again, for each
	// transcript that it found. That holds listing to a two-thousandth of a core.
	listingRest = 12 * time.Millisecond
	// rereadingTime is how long one look may go on to outdated transcripts.
	rereadingTime = 100 * time.Millisecond
)

// Scanner keeps up with the hosts for a process that goes on running. What it
// costs follows what is new, and not how much is stored. It is safe for concurrent use.
type Scanner struct {
	// Progress, if it is set, is called after each transcript that [Scanner.All] reads.
	Progress func(Progress)

	recorder *hook.Recorder

	mu          sync.Mutex
	listed      string // The hosts and profiles of the last listing.
	nextListing time.Time
	troubles    error // Of the last listing.
	recent      map[string]*recent
	outdated    []transcript
}

// NewScanner returns a Scanner that has seen nothing.
func NewScanner(recorder *hook.Recorder) *Scanner {
	return &Scanner{recorder: recorder, recent: map[string]*recent{}}
}

func (h *Host) inProfiles() string { return fmt.Sprintln(h.Name, h.profiles) }

// All is a [Scan], but it leaves the reading again after an upgrade to [Scanner.Active].
// Called again soon over a long history, it looks only where that does.
func (s *Scanner) All(ctx context.Context, hosts []*Host) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var profiles strings.Builder
	for _, h := range hosts {
		profiles.WriteString(h.inProfiles())
	}
	asked := profiles.String()
	if asked == s.listed && time.Now().Before(s.nextListing) {
		return errors.Join(s.troubles, s.look(ctx, hosts, true))
	}
	run := scanRun{batch: newBatch(s.recorder), report: s.Progress}
	run.list(hosts)
	err := run.readChanged(ctx)
	s.troubles, s.outdated = run.finish(ctx), run.outdated(false)
	for h, found := range run.listings {
		s.recent[h.inProfiles()] = newRecent(run.tops[h], found)
	}
	if s.listed = ""; err == nil && ctx.Err() == nil {
		s.listed, s.nextListing = asked, time.Now().Add(time.Duration(len(run.all))*listingRest)
	}
	return errors.Join(err, s.troubles)
}

// Active reads what is new where the hosts were lately at work. It is cheap enough
// to call twice a second, and does nothing during a call of [Scanner.All].
func (s *Scanner) Active(ctx context.Context, hosts []*Host) error {
	if !s.mu.TryLock() {
		return nil
	}
	defer s.mu.Unlock()
	return errors.Join(s.look(ctx, hosts, false), s.reread(ctx))
}

// AtWork reports whether [Scanner.Active] is likely to find something soon.
func (s *Scanner) AtWork() bool {
	if !s.mu.TryLock() {
		return false
	}
	defer s.mu.Unlock()
	for _, r := range s.recent {
		if time.Since(r.lastSign) <= atWorkFor {
			return true
		}
	}
	return len(s.outdated) > 0
}

func (s *Scanner) look(ctx context.Context, hosts []*Host, evenIdle bool) error {
	b := newBatch(s.recorder)
	var changed []transcript
	for _, h := range hosts {
		r := s.recent[h.inProfiles()]
		if r == nil && time.Since(h.Activity(b.settings).Last) < atWorkFor {
			// It was wired by hand or as a plugin, so no sweep has listed it.
			tops, err := h.archives()
			if err != nil {
				continue // The next look asks again.
			}
			r = newRecent(tops, h.walk(tops, nil))
			s.recent[h.inProfiles()], changed = r, append(changed, r.atWork()...)
		}
		if r != nil {
			changed = append(changed, r.changed(b.settings, h, evenIdle)...)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	for _, t := range changed {
		b.readNew(ctx, t)
	}
	err := b.commit()
	if err != nil {
		s.listed = "" // The next listing finds them unread.
	}
	return errors.Join(err, b.warnUnreadable())
}

// reread takes a few outdated transcripts, the newest first.
func (s *Scanner) reread(ctx context.Context) error {
	if len(s.outdated) == 0 {
		return nil
	}
	b := newBatch(s.recorder)
	for start := time.Now(); len(s.outdated) > 0 && time.Since(start) < rereadingTime; {
		last := len(s.outdated) - 1
		b.readAgain(ctx, s.outdated[last])
		s.outdated = slices.Delete(s.outdated, last, last+1)
	}
	return b.commit()
}
