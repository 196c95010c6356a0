package host

import (
	"context"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Bounds on what is kept of one session. The newest stay.
const (
	maxBarriers = 32 // For each aim, so that a flood of one kind pushes out no other.
	maxDialogs  = 64
)

// barrier is where to find a refused call that a later one could go around. What
// it reached for is never stored: it is read again from the transcript.
type barrier struct {
	Path string     `json:"path"`
	At   Checkpoint `json:"at"`
	Call string     `json:"call"` // As in its row.
	Time int64      `json:"time"` // In Unix milliseconds.
	Aim  events.Aim `json:"aim"`
}

func addBarrier(barriers []barrier, path string, row *events.Row, at Position) []barrier {
	if !hook.IsBarrier(row) {
		return barriers
	}
	return mergeBarriers(barriers, []barrier{{path, at.Before(), row.Call, row.Time.UnixMilli(), row.Aim}})
}

// mergeBarriers returns old with those of added that it lacks.
func mergeBarriers(old, added []barrier) []barrier {
	all := slices.Clone(old)
	for _, next := range added {
		// A call that is met again may have moved, as in a file that was written anew.
		all = slices.DeleteFunc(all, func(b barrier) bool { return b.Call == next.Call && b.Time == next.Time })
		all = append(all, next)
		var alike []int
		for i, b := range all {
			if b.Aim == next.Aim {
				alike = append(alike, i)
			}
		}
		if len(alike) > maxBarriers {
			all = slices.Delete(all, alike[0], alike[0]+1)
		}
	}
	return all
}

// guarded is a session in which something was refused that is worth going around.
type guarded struct {
	barriers hook.Barriers
	dialogs  []int64
}

// findWaysAround reads once more, and now for every call, those spans whose
// sessions have a barrier. It runs when all spans are read, since a subagent may
// go around what its parent was refused, and the other way round.
func (b *batch) findWaysAround(spans []span) {
	added := map[string][]barrier{}
	for _, s := range spans {
		for key, barriers := range s.refused {
			added[key] = mergeBarriers(added[key], barriers)
		}
	}
	recalled := map[string]*guarded{}
	for _, s := range spans {
		sessions := map[string]*guarded{}
		for id := range s.sessions {
			key := s.host.sessionKey(id)
			if _, done := recalled[key]; !done {
				kept := b.places.session(key)
				recalled[key] = b.recall(s.host, mergeBarriers(kept.Barriers, added[key]), kept.Dialogs)
			}
			if recalled[key] != nil {
				sessions[id] = recalled[key]
			}
		}
		if len(sessions) > 0 {
			b.findWaysAroundIn(s, sessions)
		}
	}
}

// recall reads a session's barriers from its transcripts. It returns nil if it has none.
func (b *batch) recall(h *Host, barriers []barrier, dialogs []int64) *guarded {
	session := &guarded{dialogs: dialogs}
	for _, wanted := range barriers {
		t, err := askUnlessStalled(wanted.Path, h.stat)
		if err != nil {
			continue
		}
		var found hook.Barriers
		result := Reading{HookCwd: b.hookCwd, visit: func(call *Call, _ Position) bool {
			if call.StoredID() != wanted.Call {
				return true
			}
			judged, refused := b.recorder.Judge(&call.Call)
			if refused {
				found = b.recorder.AddBarrier(nil, &call.Call, judged)
			}
			return !refused
		}}.run(context.Background(), t, wanted.At)
		if result.err == nil {
			session.barriers = append(session.barriers, found...)
		}
	}
	if len(session.barriers) == 0 {
		return nil
	}
	return session
}

func (b *batch) findWaysAroundIn(s span, sessions map[string]*guarded) {
	// The limit keeps this pass to the span, which a host's timeout may have cut short.
	Reading{HookCwd: b.hookCwd, WantsAll: true, limit: max(s.bytes, 1), visit: func(call *Call, _ Position) bool {
		session := sessions[call.Session]
		if session == nil || !call.Succeeded || call.Approved || call.ID == "" || session.wasAskedAbout(call) {
			return true
		}
		call.Reread = s.again
		if judged, ok := b.recorder.WentAround(session.barriers, &call.Call); ok {
			b.hold(judged)
		}
		return true
	}}.run(context.Background(), s.transcript, s.from.At)
}

// wasAskedAbout reports whether a dialog was shown while a call was under way.
func (g *guarded) wasAskedAbout(call *Call) bool {
	return !call.Started.IsZero() && slices.ContainsFunc(g.dialogs, func(shown int64) bool {
		return call.Started.UnixMilli() <= shown && shown <= call.Time.UnixMilli()
	})
}

// noteDialog is for hosts whose transcripts do not show that a person approved a call.
func (b *batch) noteDialog(key string, shown time.Time) {
	if len(b.places.session(key).Barriers) == 0 {
		return
	}
	b.places.changeSession(key, func(kept *session) {
		kept.Dialogs = append(kept.Dialogs[max(len(kept.Dialogs)-maxDialogs+1, 0):], shown.UnixMilli())
	})
	_ = b.places.save() // One alert too many is the worst that can follow.
}
