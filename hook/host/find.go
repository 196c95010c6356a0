package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Sighting is a row's call as its transcript has it. Call and Before are
// text of the session: they are for a person's terminal, and nowhere else.
type Sighting struct {
	Path, Place     string
	Session, Folder string // To resume it. The folder may not be known.
	Call            Step
	Before          []Step // The calls just before it, oldest first.
}

// Step is one call of a session.
type Step struct {
	Time            time.Time
	Tool, Arguments string
	Reason          string // All that the guard said, if one refused it.
	Refused, Failed bool
	Outside         bool // It brought in text from outside the project.
}

func (s Step) repeats(earlier Step) bool {
	return s.Tool == earlier.Tool && s.Arguments == earlier.Arguments
}

// ErrNotFound means that no transcript holds the call any more.
var ErrNotFound = errors.New("no transcript holds the call")

const (
	stepsBefore = 8
	// firstStride is how much is passed over at a time on the way to a call.
	firstStride = 1 << 20
	// maxStepBytes is how much of an earlier call's arguments is kept.
	maxStepBytes = 4 << 10
)

// Find looks a row's call up in the host's transcripts. It stores nothing.
func (h *Host) Find(ctx context.Context, recorder *hook.Recorder, row *events.Row) (Sighting, error) {
	if row.Call == "" {
		return Sighting{}, ErrNotFound
	}
	s, _ := recorder.InForce()
	search := search{ctx: ctx, recorder: recorder, row: row}
	known := newPlaces(s).session(h.sessionKey(row.Session)).Paths
	for _, path := range known {
		if t, err := askUnlessStalled(path, h.stat); err == nil && search.in(t) {
			return search.found, nil
		}
	}
	// A hook, a relay or an earlier release wrote the row, or the host has moved the file.
	tops, err := h.archives()
	for _, t := range h.likeliestFirst(h.walk(tops, nil).transcripts, row) {
		if !slices.Contains(known, t.path) && search.in(t) {
			return search.found, nil
		}
	}
	return Sighting{}, cmp.Or(err, ctx.Err(), ErrNotFound)
}

// likeliestFirst returns the transcripts that are named for the row's session,
// and then, for a row of this host's, the first few that were last written after its call.
func (h *Host) likeliestFirst(all []transcript, row *events.Row) []transcript {
	const maxGuesses = 50
	slices.SortFunc(all, func(a, b transcript) int { return a.modified.Compare(b.modified) })
	var named, later []transcript
	for _, t := range all {
		if strings.Contains(t.path, row.Session[:min(len(row.Session), 8)]) {
			named = append(named, t)
		} else if row.Source == h.Name && t.modified.After(row.Time.Add(-time.Minute)) && len(later) < maxGuesses {
			later = append(later, t)
		}
	}
	return append(named, later...)
}

type search struct {
	ctx      context.Context
	recorder *hook.Recorder
	row      *events.Row
	found    Sighting
}

// mayBe reports whether a call can be the row's. Ids can repeat, so it goes by
// the time too, or roughly by that and the session if the transcript did not time the row.
func (s *search) mayBe(call *Call) bool {
	const clockSkew = 2 * time.Minute
	if call.StoredID() != s.row.Call {
		return false
	}
	apart := s.apart(call.Time)
	mayBeOthers := call.IDMayRepeat() && events.Name(call.Session) != s.row.Session
	return apart < time.Millisecond || s.row.Observer() != events.ByTranscript && apart < clockSkew && !mayBeOthers
}

func (s *search) apart(at time.Time) time.Duration { return at.Sub(s.row.Time).Abs() }

// in passes quickly over a transcript, and decodes every call only near the wanted one.
func (s *search) in(t transcript) bool {
	var earlier, at Checkpoint
	wantsAll := s.row.How == events.WentAround
	for read := int64(0); s.ctx.Err() == nil; {
		met, stride := false, max(firstStride, read/8)
		result := Reading{WantsAll: wantsAll, WantsFailures: s.row.How == events.Error, limit: stride, visit: func(call *Call, _ Position) bool {
			met = s.mayBe(call)
			return !met
		}}.run(s.ctx, t, at)
		switch {
		case result.err != nil:
			return false
		case met:
			return s.from(t, earlier)
		case result.bytes < stride:
			return false
		}
		earlier, at, read = at, result.next, read+result.bytes
	}
	return false
}

// from takes, of the calls that may be the row's, the nearest in time.
func (s *search) from(t transcript, start Checkpoint) bool {
	var found Sighting
	var before []Step
	result := Reading{WantsAll: true, visit: func(call *Call, at Position) bool {
		step := s.stepOf(call)
		isNearer := found.Path == "" || s.apart(call.Time) < s.apart(found.Call.Time)
		if isNearer && s.mayBe(call) {
			found = Sighting{
				Path: t.path, Place: at.String(), Call: step, Before: slices.Clone(before),
				Session: strings.Clone(call.Session), Folder: strings.Clone(call.Folder),
			}
			found.Call.Arguments = strings.Clone(call.Arguments)
		}
		// A hook's objection to a call that ran can be a second record of that call.
		isListed := call.Finding.By == Withheld.By && slices.ContainsFunc(before, step.repeats)
		if !isListed && (events.Name(call.Session) == s.row.Session || call.GlobalID) {
			before = keepBefore(before, step)
		}
		return found.Path == "" || call.Time.Sub(s.row.Time) < s.apart(found.Call.Time) // A nearer one may still come.
	}}.run(s.ctx, t, start)
	if result.err != nil || found.Path == "" {
		return false
	}
	s.found = found
	return true
}

func (s *search) stepOf(call *Call) Step {
	how := s.recorder.Explain(&call.Call).How
	step := Step{
		Time: call.Time, Tool: strings.Clone(cmp.Or(call.Name, call.Tool)),
		Arguments: strings.Clone(call.Arguments[:min(len(call.Arguments), maxStepBytes)]),
		Refused:   how != "" && how != events.Error, Failed: how == events.Error,
	}
	if step.Refused {
		step.Reason = strings.Clone(cmp.Or(call.Said, call.Finding.Reason, call.Answer.Text))
	} else {
		step.Outside = s.recorder.Aims().BringsOutsideText(call.ForAim())
	}
	return step
}

// keepBefore holds the last few steps. Those that brought in outside text stay longer, since they are what may steer.
func keepBefore(steps []Step, next Step) []Step {
	if len(steps) > 0 && steps[len(steps)-1] == next {
		return steps // A host may write a call twice.
	}
	steps = append(steps, next)
	const keptOutside = 3
	if len(steps) <= stepsBefore {
		return steps
	}
	drop := slices.IndexFunc(steps[:keptOutside+1], func(step Step) bool { return !step.Outside })
	drop = max(drop, 0)
	return slices.Delete(steps, drop, drop+1)
}
