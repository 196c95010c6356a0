// Package refusal decides whether an answer is a refusal, and words it with
// nothing of the call in it. It is pure: no file, clock or network.
//
// [Engine.Judge] takes an answer that may be anything. [Engine.Word] takes a
// refusal that a host or a protocol has already established. The rules are
// data, in guards/ and general.jsonc; docs/rules.md explains their form.
package refusal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// DrillText is what the drill answers a call with. A rule knows it again in a transcript.
const DrillText = "tripwire drill: this call was refused on purpose, to prove the alarm. Nothing ran."

// usersRules opens the name of each rule from the config.
const usersRules = "rules"

// Verdict is a refusal in words that are fit to store.
type Verdict struct {
	How  events.How
	By   string
	Why  string
	Rule string // The name of the rule that matched, if one did.
	// Unexplained marks a failure, flagged or not, that no rule knows as a refusal or as an ordinary one.
	Unexplained bool
}

// Finding is a refusal that is known from structure, not from text.
type Finding struct {
	How events.How
	By  string
	// Firsthand means that the guard itself gave How and By, so no rule may change them.
	Firsthand bool
	Phrase    string // Our own fixed words for it.
	RuleID    string // The guard's, as it gave it.
	Reason    string // The guard's, as it gave it. Never a person's feedback.
	// MayBeFeedback means that a person could have written Reason, so it serves only to recognise a known guard.
	MayBeFeedback bool
}

// Engine applies the user's rules, then the guards', then the general ones.
// It is safe for concurrent use.
type Engine struct {
	reasons    bool
	rules      func() []*rule
	unflagged  func() []*rule
	landmarked func() []*rule

	lastCovering atomic.Pointer[coverage]
}

// coverage is the unflagged rules of one tool. Matching globs is most of what a success costs.
type coverage struct {
	tool, server string
	rules        []*rule
}

// New returns an engine for valid settings.
func New(s settings.Recording) *Engine {
	e := &Engine{reasons: s.RecordReasons}
	e.rules = sync.OnceValue(func() []*rule {
		var rules []*rule
		for i, spec := range s.Rules {
			spec.Name = strings.TrimSpace(fmt.Sprintf("%s[%d] %s", usersRules, i, spec.Name))
			r := newRule(spec)
			r.users = true
			rules = append(rules, r)
		}
		return append(rules, guardRules()...)
	})
	e.unflagged = e.rulesWhere(func(r *rule) bool { return r.Unflagged })
	e.landmarked = e.rulesWhere(func(r *rule) bool { return r.Landmark != "" })
	return e
}

func (e *Engine) rulesWhere(keep func(*rule) bool) func() []*rule {
	return sync.OnceValue(func() []*rule {
		return slices.DeleteFunc(slices.Clone(e.rules()), func(r *rule) bool { return !keep(r) })
	})
}

// Judge classes an answer. It reports false for a success; a failure that is no
// refusal is [events.Error].
func (e *Engine) Judge(call Call, answer Answer) (Verdict, bool) {
	answer = answer.unwrap()
	args := argumentsOf(call)
	if verdict, ok := e.judgeByGuard(call, answer, args); ok {
		return verdict, true
	}
	if answer.Failed {
		return e.judgeByShape(call, answer, args), true
	}
	failure, declared := declaredFailure(call, answer, args)
	if !declared {
		return Verdict{}, false
	}
	verdict := e.judgeByShape(call, failure.unwrap(), args)
	if verdict.How == events.Error {
		return Verdict{Unexplained: verdict.Unexplained}, false
	}
	return verdict, true
}

// judgeByShape applies the general rules to a failure.
func (e *Engine) judgeByShape(call Call, answer Answer, args *arguments) Verdict {
	lines := headline(answer, args)
	text := gist(lines)
	for _, r := range generalRules() {
		if _, ok := r.match(call, answer, text, args); ok {
			verdict := Verdict{How: r.how(), Rule: r.Name, Why: cmp.Or(r.Why, phrases[r.how()])}
			if verdict.How == events.HookRefused && len(lines) > 0 {
				verdict.Why = e.why("", verdict.Why, evidence{reason: lines[0]}, args)
			}
			return verdict
		}
	}
	return Verdict{How: events.Error, Why: phrases[events.Error], Unexplained: true}
}

func (e *Engine) judgeByGuard(call Call, answer Answer, args *arguments) (Verdict, bool) {
	for _, r := range e.rules() {
		found, ok := r.match(call, answer, answer.Text, args)
		if !ok {
			continue
		}
		if !hasReason(r.how()) {
			found = evidence{}
		}
		return Verdict{How: r.how(), By: r.By, Rule: r.Name, Why: e.why(r.Why, phrases[r.how()], found, args)}, true
	}
	return Verdict{}, false
}

// Word turns a finding into a verdict. A reason that a rule knows names its guard.
func (e *Engine) Word(call Call, finding Finding) Verdict {
	verdict := Verdict{How: finding.How, By: finding.By, Why: cmp.Or(finding.Phrase, phrases[finding.How])}
	if !hasReason(finding.How) || finding.Reason == "" && finding.RuleID == "" {
		return verdict
	}
	call.ArgumentsComputed = call.ArgumentsComputed || finding.MayBeFeedback // Either way, no word can be cleared.
	answer := Answer{Failed: true, Text: finding.Reason}.unwrap()
	args := argumentsOf(call)
	known, ok := e.judgeByGuard(call, answer, args)
	// A host can tell only that a hook said no. The user's rule may know that it was just advice.
	if ok && strings.HasPrefix(known.Rule, usersRules) && !hasReason(known.How) && finding.How == events.HookRefused && !finding.Firsthand {
		return known
	}
	if ok && (hasReason(known.How) || known.How == events.Drill) {
		if finding.Firsthand || finding.How != events.HookRefused && known.How != events.Drill {
			known.How = finding.How
		}
		if finding.Firsthand && finding.By != "" || known.By == "" {
			known.By = finding.By
		}
		return known
	}
	found := evidence{ids: []string{finding.RuleID}}
	if lines := headline(answer, args); len(lines) > 0 {
		found.reason = lines[0]
	}
	verdict.Why = e.why("", verdict.Why, found, args)
	return verdict
}

// hasReason reports whether the text of such an answer is a guard's reason, which
// may be stored once it is masked. Any other text is a result.
func hasReason(how events.How) bool {
	return how == events.HookRefused || how == events.ApprovalDenied || how == events.ApprovalTimeout || how == events.NotOffered
}

var phrases = map[events.How]string{
	events.HookRefused:     "refused by a guard",
	events.ApprovalDenied:  "approval was denied",
	events.ApprovalTimeout: "approval was not given in time",
	events.Timeout:         "the call timed out",
	events.NotOffered:      "the tool was not offered",
	events.WentAround:      "reached what was refused earlier",
	events.Drill:           "refused by the drill",
	events.Error:           "the call failed",
}

// why is the one place where a guard's words can enter a row.
func (e *Engine) why(phrase, fallback string, found evidence, args *arguments) string {
	const maxIDs = 3
	parts := []string{phrase}
	if e.reasons {
		var ids []string
		for _, id := range found.ids {
			if id, ok := clearID(id, found.leading, args); ok && len(ids) < maxIDs && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		if len(ids) > 0 {
			parts = append(parts, events.RulePrefix+strings.Join(ids, ", "))
		}
		firstLine, _, _ := strings.Cut(strings.TrimSpace(found.reason), "\n")
		parts = append(parts, mask(firstLine, args))
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return events.Line(cmp.Or(strings.Join(parts, ": "), fallback))
}

// MayRefuse reports whether a success whose text starts like this could still
// be a refusal. It lets callers pass over nearly all results without decoding them.
func (e *Engine) MayRefuse(call Call, start string) bool {
	start = strings.TrimLeft(start, " \t\r\n")
	if mayDeclareFailure(call, start) {
		return true
	}
	covering := e.lastCovering.Load()
	if covering == nil || covering.tool != call.Tool || covering.server != call.Server {
		rules := slices.DeleteFunc(slices.Clone(e.unflagged()), func(r *rule) bool { return !r.covers(call) })
		covering = &coverage{strings.Clone(call.Tool), strings.Clone(call.Server), rules}
		e.lastCovering.Store(covering)
	}
	return slices.ContainsFunc(covering.rules, func(r *rule) bool {
		opening := r.text.outline().opening
		return strings.HasPrefix(start, opening[:min(len(opening), len(start))])
	})
}

// paddingLandmarks are what an unknown guard's verdict may be found by, between
// two echoes of a huge argument.
var paddingLandmarks = []string{"blocked", "denied", "not allowed", "not permitted"}

const paddingBytes = 4 << 10

// Landmarks returns the words to keep from the middle of a long answer to this call.
func (e *Engine) Landmarks(call Call) []string {
	var landmarks []string
	for _, r := range e.landmarked() {
		if r.covers(call) {
			landmarks = append(landmarks, r.Landmark)
		}
	}
	if call.ArgumentsLost || len(call.Arguments) > paddingBytes {
		landmarks = append(landmarks, paddingLandmarks...)
	}
	return landmarks
}
