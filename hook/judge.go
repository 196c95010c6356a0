package hook

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/aim"
	"github.com/agent-tripwire/tripwire/hook/blindspot"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// maxMaskedArguments bounds the cost of masking. With larger arguments a row has a fixed phrase.
const maxMaskedArguments = 256 << 10

// Judged is a refused call on its way to the log. It holds no argument, and
// shares no memory with the [Call].
type Judged struct {
	// Row lacks what storing adds: Seq, Prev, and a Project that comes from the folder.
	Row events.Row

	folder string
	identity
	failure blindspot.Failure // For [Unexplained].
}

// Explanation is what the rules and the settings make of a call.
type Explanation struct {
	refusal.Verdict
	// NoRow says why the call gets no row. It is empty if it gets one.
	NoRow string
}

// Explain decides whether a call gets a row, and in what words. It uses the
// settings that were last in force, and loads them if none were yet.
func (r *Recorder) Explain(call *Call) Explanation { return r.loaded().explain(call) }

// AimOf returns what a call reached for, under the same settings. The finding
// holds argument text.
func (r *Recorder) AimOf(call *Call) aim.Finding { return r.loaded().aimOf(call) }

// Aims returns the classifier behind [Recorder.AimOf]. Like [Recorder.Latest], it never touches the disk.
func (r *Recorder) Aims() *aim.Classifier { return r.inMemory().aims() }

// Judge returns the call's row, or false if [Recorder.Explain] gives it none.
// The call's strings may be parts of a buffer that is reused afterwards.
func (r *Recorder) Judge(call *Call) (Judged, bool) {
	judged, refused, err := r.loaded().judge(call)
	if err != nil {
		r.Lose(events.Uninspected, 1)
		r.warnOnce(err)
	}
	return judged, refused
}

func (r *Recorder) judgeAll(calls []Call) (rows []Judged, failures Unexplained) {
	for i := range calls {
		row, refused := r.Judge(&calls[i])
		failures.Add(&row)
		if refused {
			rows = append(rows, row)
		}
	}
	return rows, failures
}

// judge touches no disk. Its error is a bug of ours.
func (s *setup) judge(call *Call) (judged Judged, refused bool, err error) {
	defer func() {
		// The panic's value could quote the call.
		if recover() != nil {
			err = errors.New("a call could not be judged; this is a bug in tripwire")
		}
	}()
	verdict := s.explain(call)
	failure := s.failureOf(call, verdict)
	if verdict.NoRow != "" {
		return Judged{failure: failure}, false, nil
	}
	row := events.Row{
		Time: call.Time, Machine: s.machine(), Source: label(call.Source), Project: call.Project,
		Session: label(call.Session), Agent: AgentName(call.Agent), Tool: toolName(call.name(), isDoubtful(verdict.How)),
		Aim: call.Aim, How: verdict.How, By: verdict.By, Why: verdict.Why, Call: callID(call.ID),
	}
	if row.Aim == "" {
		row.Aim = s.aimOf(call).Aim
	}
	if call.Reread {
		row.Found = events.FoundAgain
	}
	if row.Time.IsZero() {
		row.Time = time.Now()
	}
	judged = Judged{folder: strings.Clone(call.Folder), identity: identify(call, &row), failure: failure}
	row.ID = call.Observer.ID(judged.key)
	judged.Row = row.Cleaned()
	return judged, true, nil
}

func (s *setup) explain(call *Call) Explanation {
	e := Explanation{Verdict: s.verdictOn(call)}
	e.By = label(e.By)
	switch {
	case e.How == "" && e.Unexplained:
		e.NoRow = "this is a success that tells of a failure, and no rule takes that for a refusal"
	case e.How == "":
		e.NoRow = "this is a success, and no rule for unflagged results matches it"
	case e.How != events.Drill && s.ignores(call):
		e.NoRow = "the tool is in the ignore setting"
	case e.How == events.Error && !s.RecordErrors:
		e.NoRow = "an ordinary failure is recorded only with record_errors"
	}
	return e
}

func (s *setup) ignores(call *Call) bool {
	return s.Ignore.Match(call.name()) || s.Ignore.Match(call.Tool)
}

func (s *setup) verdictOn(call *Call) refusal.Verdict {
	if call.Finding.How == "" && !call.Answer.Failed && !s.rules.MayRefuse(call.Call, call.Answer.Text) {
		return refusal.Verdict{}
	}
	asked := call.Call
	// Words that are cut from a garbled name must not come back in the reason.
	asked.ArgumentsLost = asked.ArgumentsLost || toolName(call.name(), false) != call.name()
	if len(asked.Arguments) > maxMaskedArguments {
		asked.Arguments, asked.ArgumentsLost = "", true
	}
	if call.Finding.How != "" {
		return s.rules.Word(asked, call.Finding)
	}
	verdict, _ := s.rules.Judge(asked, call.Answer)
	if verdict.How == events.Timeout && call.Asking {
		return s.rules.Word(asked, refusal.Finding{How: events.ApprovalTimeout})
	}
	return verdict
}

// aimOf costs the row only its aim if the classifier has a bug.
func (s *setup) aimOf(call *Call) (found aim.Finding) {
	if call.Arguments == "" {
		return found
	}
	defer func() { _ = recover() }()
	return s.aims().Of(call.ForAim())
}

// ForAim returns the call as a classifier takes it.
func (c *Call) ForAim() aim.Call {
	asked := aim.Call{Tool: cmp.Or(c.Tool, c.Name), Server: c.Server, Arguments: c.Arguments, Folder: c.Folder, Cwd: c.Cwd}
	if c.Observer == events.ByRecord {
		asked.Server = "" // Its source is as likely to be a host.
	}
	return asked
}

func (c *Call) name() string { return cmp.Or(c.Name, c.Tool) }
