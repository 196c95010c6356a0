package hook

import (
	"maps"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// maxBarredSessions bounds the sessions whose barriers a Queue keeps. The latest to be refused stay.
const maxBarredSessions = 256

// queuedCall is a call that waits to be judged.
type queuedCall struct {
	Call
	mayBeRefused, unapprovedSuccess bool
}

// WantsSuccesses reports whether a call that succeeded could have gone around a
// refusal. Until one may have been refused, successes need not be put at all.
func (q *Queue) WantsSuccesses() bool { return q.unjudged.Load() > 0 || q.barred.Load() }

// judgeWaiting turns the calls that wait into rows. It takes them in order, since
// a success is judged by the refusals before it, and never touches the disk.
func (q *Queue) judgeWaiting() {
	q.judging.Lock()
	defer q.judging.Unlock()
	q.mu.Lock()
	calls := q.waiting.calls
	q.waiting.calls, q.waiting.bytes = nil, 0
	q.mu.Unlock()

	var rows []Judged
	for i := range calls {
		if row, ok := q.judge(&calls[i]); ok {
			rows = append(rows, row)
		}
		if calls[i].mayBeRefused {
			q.unjudged.Add(-1)
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting.keep(rows...)
}

// judge needs q.judging held.
func (q *Queue) judge(call *queuedCall) (Judged, bool) {
	barriers := q.barriers[call.Session]
	if call.Deferred != nil {
		defer q.deferred.Add(-1)
		if call.mayBeRefused || len(barriers) > 0 {
			call.Arguments = call.Deferred.String()
		}
	}
	row, refused, err := q.recorder.inMemory().judge(&call.Call)
	q.mu.Lock()
	q.waiting.failures.Add(&row)
	q.mu.Unlock()
	switch {
	case err != nil:
		q.Lose(events.Uninspected)
	case refused:
		q.keepBarriers(call.Session, q.recorder.AddBarrier(barriers, &call.Call, row))
	case call.unapprovedSuccess && q.recorder.latest.Load() != nil: // Or WentAround would load the settings.
		return q.recorder.WentAround(barriers, &call.Call)
	}
	return row, refused
}

func (q *Queue) keepBarriers(session string, barriers Barriers) {
	if len(barriers) == 0 {
		return
	}
	q.barriers[session] = barriers
	q.barred.Store(true)
	if len(q.barriers) > maxBarredSessions {
		delete(q.barriers, slices.MinFunc(slices.Collect(maps.Keys(q.barriers)), func(a, b string) int {
			return q.barriers[a].latest().Compare(q.barriers[b].latest())
		}))
	}
}

func (b Barriers) latest() time.Time { return b[len(b)-1].time }
