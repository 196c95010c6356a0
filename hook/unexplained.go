package hook

import (
	"cmp"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/blindspot"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// maxUnexplained bounds the failures that wait to be counted. Far fewer make a jump.
const maxUnexplained = 20_000

// Unexplained gathers servers' failures that no rule explained, for [Recorder.Count].
type Unexplained []blindspot.Failure

// Add takes what [Recorder.Judge] returned, with or without a row, and keeps it if it is such a failure.
func (u *Unexplained) Add(judged *Judged) {
	if judged.failure.Server != "" && len(*u) < maxUnexplained {
		*u = append(*u, judged.failure)
	}
}

// Count stores how many there were, so that the digest tells of a jump. They are no rows, so
// to lose some is no fault: a disk that takes no writes is reported when a row needs it.
func (r *Recorder) Count(failures Unexplained) {
	if len(failures) > 0 {
		s := r.loaded()
		_ = blindspot.Count(s.Home, s.log, failures)
	}
}

// failureOf returns the zero Failure for a call that is not to be counted.
func (s *setup) failureOf(call *Call, verdict Explanation) blindspot.Failure {
	if !verdict.Unexplained || call.Server == "" || call.Reread || s.ignores(call) {
		return blindspot.Failure{}
	}
	ended := cmp.Or(call.Time, time.Now())
	key := identify(call, &events.Row{Time: ended, Session: label(call.Session), Call: callID(call.ID)}).key
	return blindspot.Failure{Server: strings.Clone(events.Name(label(call.Server))), Time: ended, Observer: call.Observer, Key: key}
}
