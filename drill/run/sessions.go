package run

import (
	"maps"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/runs"
)

// guessDelay gives the processes and the other runs time to say whose a new session is.
const guessDelay = slowLook + tick

// sessions works out which sessions are the run's own.
type sessions struct {
	*running

	// named are those that the output, a hook or a relay beneath the run has named.
	named    map[string]bool
	streamed map[string]*host.Host
	unsaved  map[string]string // Those that a hook found with no transcript, with the name of the host.
	hooked   map[string]bool   // By the name of the host.

	claimed     map[string]bool // Those that other runs have been told are ours.
	elsewhere   map[string]bool // Those that they have claimed.
	offsets     map[string]int64
	firstSeen   map[string]time.Time
	transcribed map[string]*host.Host // The own ones that have a transcript.

	// own has, for each, the time before which a row is not of this run.
	own map[string]time.Time
}

func newSessions(u *running) *sessions {
	return &sessions{
		running: u, named: map[string]bool{}, streamed: map[string]*host.Host{}, unsaved: map[string]string{}, hooked: map[string]bool{},
		claimed: map[string]bool{}, elsewhere: map[string]bool{}, offsets: map[string]int64{}, firstSeen: map[string]time.Time{},
	}
}

// hear takes in what a hook, or a run beneath this one, says of a session.
func (s *sessions) hear(m runs.Message) {
	if m.Host != "" {
		s.hooked[m.Host] = true
	}
	if m.Session != "" {
		s.named[m.Session] = true
	}
	if m.Session != "" && m.Unsaved {
		s.unsaved[m.Session] = m.Host
	}
}

func (s *sessions) hearOtherRuns() {
	for _, other := range runs.All() {
		if other.Name == s.self.Name || slices.ContainsFunc(s.above, func(above *runs.Run) bool { return above.Name == other.Name }) {
			continue
		}
		// Of a run that has ended, a session may since have been resumed here.
		if other.LastHeard().After(s.began) || other.IsLive() {
			s.offsets[other.Name] = other.Read(s.offsets[other.Name], func(m runs.Message) { s.elsewhere[m.Session] = true })
		}
	}
}

// settle decides afresh which sessions are own, and reports whether that has changed anything.
func (s *sessions) settle(active []host.ActiveSession, last bool) bool {
	before := s.own
	s.own, s.transcribed = map[string]time.Time{}, map[string]*host.Host{}
	for session := range s.named {
		s.own[events.Name(session)] = s.began
	}
	for session := range s.streamed {
		s.own[events.Name(session)] = time.Time{}
		s.claim(session)
	}
	if len(active) > 0 {
		s.hearOtherRuns()
	}
	var doubtful []host.ActiveSession
	for _, a := range active {
		if s.firstSeen[a.Session].IsZero() {
			s.firstSeen[a.Session] = time.Now()
		}
		switch known := s.family.knows(a); {
		case s.named[a.Session] || s.streamed[a.Session] != nil || known == ours:
			s.adopt(a)
			s.claim(a.Session)
		case known != theirs && !s.elsewhere[a.Session] && (last || time.Since(s.firstSeen[a.Session]) > guessDelay):
			doubtful = append(doubtful, a)
		}
	}
	s.guess(doubtful)
	return !maps.Equal(before, s.own)
}

// guess errs towards the run's own, since a refusal too many is the lesser harm.
func (s *sessions) guess(doubtful []host.ActiveSession) {
	// A command that is itself a host has one session, and that may be known.
	if command := s.family.command; s.saw(command) {
		doubtful = slices.DeleteFunc(doubtful, func(a host.ActiveSession) bool { return a.Host == command })
	}
	for _, anywhere := range []bool{false, true} {
		for _, a := range doubtful {
			if (!anywhere || !s.saw(a.Host)) && s.family.suggests(a, anywhere) {
				s.adopt(a)
			}
		}
	}
}

func (s *sessions) adopt(a host.ActiveSession) {
	s.transcribed[a.Session] = a.Host
	// A new transcript with a call of this run's and older ones is a fork, which repeats its parent.
	if name := events.Name(a.Session); a.Resumed || a.LastCall.After(s.began) {
		s.own[name] = s.began
	} else if _, settled := s.own[name]; !settled || !a.LastCall.IsZero() {
		s.own[name] = time.Time{}
	}
}

// claim tells the runs beside and above this one that a session is surely its own.
func (s *sessions) claim(session string) {
	if !s.claimed[session] {
		s.claimed[session] = true
		append(s.ownFolder(), s.above...).Tell(runs.Message{Session: session})
	}
}

// saw reports whether an own session of a host was read, in the output or in a transcript.
func (s *sessions) saw(h *host.Host) bool { return hasHost(s.streamed, h) || hasHost(s.transcribed, h) }

func hasHost(sessions map[string]*host.Host, h *host.Host) bool {
	return slices.Contains(slices.Collect(maps.Values(sessions)), h)
}

// isBlindTo reports whether a host ran beneath the run in a session of which nothing was read.
func (s *sessions) isBlindTo(h *host.Host) bool {
	ran, inText := s.family.ran(h)
	if len(h.Store.Formats) == 0 {
		return ran && !s.hooked[h.Name]
	}
	for session, name := range s.unsaved {
		if name == h.Name && s.streamed[session] == nil && s.transcribed[session] == nil {
			return true
		}
	}
	return (ran && !s.saw(h) || inText && !hasHost(s.transcribed, h)) && !s.hooked[h.Name]
}
