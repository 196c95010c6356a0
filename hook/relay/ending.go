package relay

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// The ways in which a call ends, and what the recorder is told of each.

func (c *Conversation) readReply(ch *Channel, m message) {
	if c.server == "" {
		c.server = cmp.Or(m.text(serverField), m.text(metaServerField))
	}
	// The body of an HTTP error may be anyone's JSON, and is then judged whole.
	if !m.has(reply) || ch.status() == http.StatusUnauthorized || ch.status() >= http.StatusBadRequest && !m.Has(idField) && !m.Has(reply.code) {
		return
	}
	keys := []key{{clientRequest, ch.Scope, m.id(idField)}}
	if m.Has(reply.failure) && !m.InBatch() && !slices.Contains(ch.calls, keys[0]) && c.pending.byKey[keys[0]] == nil {
		keys = c.ownersOfStrayError(ch, m)
	}
	for _, k := range keys {
		switch r := c.pending.take(k); {
		case r == nil:
		case !r.isCall:
			c.readPoll(r, m)
		case c.becameTask(r, m):
		case isStep(m):
			c.endStep(r, m)
		default:
			c.finish(r, m, reply)
		}
	}
}

// ownersOfStrayError places an error whose id names no request. Over HTTP it
// belongs to its POST. On stdio a refusal with no id belongs to the one open call.
func (c *Conversation) ownersOfStrayError(ch *Channel, m message) []key {
	if ch.Exchange || m.Has(idField) || len(c.pending.byKey) != 1 {
		return ch.calls
	}
	only := c.pending.order.Front().Value.(*request)
	if !only.isCall || !c.howOf(only, m.answer(reply)).IsVerdict() {
		return nil
	}
	return []key{only.key}
}

// howOf looks ahead at what the rules make of an answer, where that decides
// which call it ends, or when. The row's verdict is the recorder's.
func (c *Conversation) howOf(call *request, answer refusal.Answer) events.How {
	verdict, _ := c.rules().Judge(c.asked(call), answer)
	return verdict.How
}

// isStep reports whether a reply only asks the client to call again with more.
func isStep(m message) bool {
	const urlElicitationRequired = "-32042"
	return m.text(resultTypeField) == "input_required" || string(m.Raw(reply.code)) == urlElicitationRequired
}

// finish ends a call with the outcome in a message.
func (c *Conversation) finish(call *request, m message, o outcome) {
	failed := m.failed(o) || call.channel.status() >= http.StatusBadRequest
	if failed || c.queue.WantsSuccesses() || c.rules().MayRefuse(c.asked(call), m.opening(o)) {
		c.end(call, m.answer(o))
	} else {
		c.drop(call)
	}
}

// end records a call, unless a question about it settles the matter.
func (c *Conversation) end(call *request, answer refusal.Answer) {
	if call.channel.response != nil {
		answer = answer.Over(call.channel.response)
	}
	if c.settleQuestion(call, answer.Failed) {
		return
	}
	row := c.describe(call)
	row.Answer, row.Asking = answer, call.question.isOpen()
	switch {
	case call.recorded:
	case answer.Failed || call.question != nil || showsExitFailure(answer): // With a question, a person had their say.
		c.queue.Put(row)
	default:
		c.queue.PutSuccess(row)
	}
}

var exitFailure = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:exit(?:ed)?(?: with)?|return)[ _]?(?:code|status)\W{0,4}[1-9]`)
})

// showsExitFailure reports whether a result that is not flagged still tells of a
// command that failed, as those of shell servers do at their start or end.
func showsExitFailure(answer refusal.Answer) bool {
	const edgeBytes = 200
	return slices.ContainsFunc([]string{answer.Text, answer.Data}, func(text string) bool {
		edges := strings.ToLower(text[:min(len(text), edgeBytes)] + "\n" + text[max(len(text)-edgeBytes, 0):])
		return (strings.Contains(edges, "exit") || strings.Contains(edges, "return")) && exitFailure().MatchString(edges)
	})
}

// drop ends a call that has shown no refusal.
func (c *Conversation) drop(r *request) {
	if r.isCall {
		c.settleQuestion(r, false)
	}
}

func (c *Conversation) record(call *request, finding refusal.Finding) {
	if !call.recorded {
		row := c.describe(call)
		row.Finding = finding
		c.queue.Put(row)
	}
}

// cancelCall tells a client's timeout, which never arrives as a reply, from a
// user's own abort. Either way a late reply finds nothing pending.
func (c *Conversation) cancelCall(ch *Channel, m message) {
	call := c.takeNamed(clientRequest, ch, m.id(cancelledField))
	timedOut := saysTimeout(m.text(reasonField))
	if call != nil && call.awaits && timedOut && c.pending.has(call.polls) {
		call = c.pending.take(call.polls.key) // To wait for a task's result is to wait for its call.
	}
	if call == nil || !call.isCall {
		return
	}
	switch {
	case c.settleQuestion(call, timedOut) || !timedOut:
	case call.question.isOpen():
		c.record(call, refusal.Finding{How: events.ApprovalTimeout, By: "client"})
	default:
		c.record(call, refusal.Finding{How: events.Timeout, By: "client", Phrase: "the client stopped waiting"})
	}
}

func saysTimeout(reason string) bool {
	reason = strings.ToLower(reason)
	return slices.ContainsFunc([]string{"timed out", "timeout", "deadline"}, func(word string) bool {
		return strings.Contains(reason, word)
	})
}
