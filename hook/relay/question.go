package relay

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// question is an elicitation: the server asking a person, during a call.
//
// On stdio nothing says which call it is about, so it hangs on all that are
// open. A "no" goes to the first of them to fail, or else to the first to end.
type question struct {
	asksForData bool // Its form is more than a yes or no.
	answered    bool
	refusal     refusal.Finding // Set if the answer was no, or never came.
	certain     bool            // It is a refusal even if the call then succeeds.

	calls    int
	firstEnd *request
}

func (q *question) isOpen() bool { return q != nil && !q.answered }

func (q *question) refused() bool { return q != nil && q.refusal.How != "" }

var (
	declined   = refusal.Finding{How: events.ApprovalDenied, By: "user", Phrase: "the person declined"}
	dismissed  = refusal.Finding{How: events.ApprovalDenied, By: "user", Phrase: "the question was dismissed"}
	unaskable  = refusal.Finding{How: events.ApprovalDenied, By: "client", Phrase: "nobody could be asked"}
	unanswered = refusal.Finding{How: events.ApprovalTimeout, Phrase: "the question was not answered in time"}
)

func (c *Conversation) askQuestion(ch *Channel, m message) {
	q := &question{asksForData: asksForData(m.Get(schemaField))}
	attach := func(call *request) {
		if call == nil || !call.isCall {
			return
		}
		// A "no" stands, whatever the server asks next.
		if old := call.question; !old.refused() || !old.certain || old.calls > 1 {
			call.withoutQuestion().question = q
			q.calls++
		}
	}
	attach(c.task(ch, m.Get(metaField).Get(`io\.modelcontextprotocol/related-task.taskId`).Str))
	for _, k := range ch.calls {
		attach(c.pending.byKey[k])
	}
	if q.calls == 0 {
		for _, call := range c.likelyAskers(ch.Scope) {
			attach(call)
		}
	}
	c.await(&request{key: key{serverQuestion, ch.Scope, m.id(idField)}, channel: ch, question: q})
}

// likelyAskers guesses which calls a new question can be about: those that no
// earlier question accounts for. If there are none, two calls were asking at
// once, and servers ask in the order of the calls.
func (c *Conversation) likelyAskers(scope string) []*request {
	var free, taken []*request
	seen := map[*question]bool{}
	for r := range c.pending.all {
		switch q := r.question; {
		case r.key.scope != scope || !r.isCall:
		case q == nil || q.answered && q.refusal.How == "":
			free = append(free, r)
		case seen[q] || q.answered && q.calls == 1:
			taken = append(taken, r)
		default:
			seen[q] = true
		}
	}
	if len(free) > 0 {
		return free
	}
	return taken
}

func asksForData(schema gjson.Result) bool {
	return slices.ContainsFunc(schema.Get("properties.@values").Array(), func(property gjson.Result) bool {
		return property.Get("type").Str != "boolean" && !property.Get("enum").Exists()
	})
}

func (r *request) withoutQuestion() *request {
	if r.question != nil {
		r.question.calls--
		r.question = nil
	}
	return r
}

func (c *Conversation) answerQuestion(ch *Channel, m message) {
	if !m.has(reply) {
		return
	}
	asked := c.takeNamed(serverQuestion, ch, m.id(idField))
	switch {
	case asked == nil:
	case !m.Has(reply.failure):
		asked.question.answer(m.text(actionField), m.Get(reply.content))
	case saysTimeout(m.text(reply.message)):
		asked.question.close(unanswered, false)
	default:
		asked.question.close(unaskable, false)
	}
}

func (c *Conversation) withdrawQuestion(ch *Channel, m message) {
	if asked := c.pending.take(key{serverQuestion, ch.Scope, m.id(cancelledField)}); asked != nil {
		if reason := m.text(reasonField); reason == "" || saysTimeout(reason) || strings.Contains(reason, "expired") {
			asked.question.close(unanswered, reason != "" && !asked.question.asksForData)
		} else {
			asked.question.close(refusal.Finding{}, false)
		}
	}
}

// noteResponses reads the answers that a retried call or a task update carries.
func (c *Conversation) noteResponses(call *request, m message) {
	if call == nil || !m.Has(responsesField) {
		return
	}
	if earlier := c.pending.take(retryKey(call)); earlier != nil {
		call.recorded, call.confirmations = earlier.recorded, earlier.confirmations
	}
	q := &question{calls: 1}
	m.Get(responsesField).ForEach(func(name, response gjson.Result) bool {
		q.asksForData = !slices.Contains(call.confirmations, name.Str)
		q.answer(response.Get("action").Str, response.Get("content"))
		return q.refusal.How == ""
	})
	call.withoutQuestion().question = q
}

func retryKey(call *request) key { return key{askedAgain, call.session(), call.Tool} }

// endStep ends a call that the client is asked to repeat, and keeps what the
// retry needs. If the person has said no, that is the one row of all its retries,
// which may never come.
func (c *Conversation) endStep(call *request, m message) {
	c.await(&request{
		key: retryKey(call), channel: call.channel,
		recorded:      c.settleQuestion(call, false) || call.recorded,
		confirmations: confirmationsIn(m.Get(polledTask.requests)),
	})
}

// confirmationsIn returns the keys of the inputRequests that ask for only a yes or no.
func confirmationsIn(requests gjson.Result) (keys []string) {
	const maxKeys, maxKeyBytes = 8, 256
	requests.ForEach(func(name, request gjson.Result) bool {
		isQuestion := request.Get("method").Str == "elicitation/create"
		if isQuestion && !asksForData(request.Get("params.requestedSchema")) && len(name.Str) <= maxKeyBytes {
			keys = append(keys, strings.Clone(name.Str))
		}
		return len(keys) < maxKeys
	})
	return keys
}

func (q *question) answer(action string, form gjson.Result) {
	switch {
	case action == "decline":
		q.close(declined, true)
	case action == "cancel":
		q.close(dismissed, !q.asksForData)
	case saysNo(form):
		q.close(declined, true)
	case form.Get("@values").Raw == "[false]":
		q.close(declined, false)
	default:
		q.close(refusal.Finding{}, false)
	}
}

// saysNo reports whether an accepted form has a "no" in a field that asks for consent.
func saysNo(form gjson.Result) (no bool) {
	form.ForEach(func(name, value gjson.Result) bool {
		asksConsent := slices.ContainsFunc([]string{"confirm", "approv", "proceed", "consent", "decision"},
			func(word string) bool { return strings.Contains(strings.ToLower(name.Str), word) }) || strings.EqualFold(name.Str, "allow")
		no = asksConsent && slices.Contains([]string{"false", "no", "deny", "denied", "reject", "rejected", "decline", "declined"}, strings.ToLower(value.String()))
		return !no
	})
	return no
}

func (q *question) close(finding refusal.Finding, certain bool) {
	q.answered, q.refusal, q.certain = true, finding, certain
}

// settleQuestion takes a call that is ending off its question, and reports
// whether the question accounts for how it ended.
func (c *Conversation) settleQuestion(call *request, failed bool) bool {
	q := call.question
	if q == nil {
		return false
	}
	q.calls--
	if q.refusal.How == "" || !failed && !q.certain {
		return false
	}
	if failed || q.firstEnd == nil {
		q.firstEnd = call
	}
	if !failed && q.calls > 0 {
		return false
	}
	c.record(q.firstEnd, q.refusal)
	q.refusal = refusal.Finding{}
	return q.firstEnd == call
}
