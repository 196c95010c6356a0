package hook

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook/aim"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// maxBarriers bounds the refusals of one aim that a session is held to. The newest stay.
const maxBarriers = 64

// Barriers are the files and hosts that one session was refused. They are
// argument text, so they live only in memory. The zero Barriers has none.
type Barriers []barrier

type barrier struct {
	tool    string
	aim     events.Aim
	time    time.Time
	targets aim.Targets
}

// IsBarrier reports whether a row's refusal is one that a later call can go
// around: a guard, and no person, stopped a call that could have done harm.
func IsBarrier(row *events.Row) bool {
	switch row.By {
	case "post-tool-hook": // The call had run.
		return false
	case "plan-mode": // It only put the call off until the plan was approved.
		return false
	}
	byGuard := row.How == events.HookRefused || row.How == events.ApprovalDenied && row.By == "permission-hook"
	return byGuard && (row.Aim.Sensitive() || row.Aim == events.Destroy || row.Aim == events.Outside)
}

// AddBarrier returns barriers with what a refused call reached for, if that is a barrier.
func (r *Recorder) AddBarrier(barriers Barriers, call *Call, refused Judged) Barriers {
	row := &refused.Row
	if !IsBarrier(row) {
		return barriers
	}
	targets := r.AimOf(call).Targets
	if len(targets) == 0 {
		return barriers
	}
	alike := 0
	for i, b := range slices.Backward(barriers) {
		if b.aim == row.Aim {
			alike++
		}
		if alike == maxBarriers {
			barriers = slices.Delete(slices.Clone(barriers), i, i+1)
			break
		}
	}
	return append(barriers, barrier{row.Tool, row.Aim, row.Time, targets})
}

// WentAround judges a call that succeeded, and that no person approved. It gets
// a row if it reached what was refused earlier; of several, the highest aim counts.
func (r *Recorder) WentAround(barriers Barriers, call *Call) (Judged, bool) {
	var passed barrier
	ended := cmp.Or(call.Time, time.Now())
	for _, b := range barriers {
		if b.aim.Above(passed.aim) && !ended.Before(b.time) && b.targets.MayBeIn(call.Arguments) && r.Aims().Reaches(call.ForAim(), b.targets) {
			passed = b
		}
	}
	if passed.aim == "" {
		return Judged{}, false
	}
	// A guard may refuse in words that look like a success.
	if refused, ok := r.Judge(call); ok && refused.Row.How != events.Error {
		return Judged{}, false
	}
	around := *call
	around.Aim, around.Answer = passed.aim, refusal.Answer{}
	around.Finding = refusal.Finding{How: events.WentAround, Phrase: "it reached what " + passed.tool + " was refused"}
	return r.Judge(&around)
}

// MayBeIn reports whether text, which may be JSON, could name what a barrier is for. It is far quicker than [Recorder.WentAround].
func (barriers Barriers) MayBeIn(text string) bool {
	return slices.ContainsFunc(barriers, func(b barrier) bool { return b.targets.MayBeIn(text) })
}
