package relay

import (
	"container/list"
	"time"

	"github.com/agent-tripwire/tripwire/hook/aim"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// Limits on what is held for requests that have no answer yet.
const (
	maxPending      = 20_000
	maxPendingBytes = 4 << 20
	// After this long a request was abandoned, so forgetting it loses nothing.
	abandonedAfter = time.Hour
)

// key tells requests apart. Each direction numbers its own, and so does each scope.
type key struct {
	kind  kind
	scope string
	id    string
}

type kind uint8

const (
	clientRequest kind = iota
	serverQuestion
	runningTask // Its id is the task's.
	askedAgain  // A call that the client was asked to repeat. Its id is the tool, and its scope the session.
)

// request is something that waits for an answer.
type request struct {
	key     key
	channel *Channel
	started time.Time
	element *list.Element

	// A tool call, or the task that it became.
	isCall   bool
	recorded bool // It is the retry of a call that has its row.
	refusal.Call
	aim      events.Aim    // Set if the arguments had to be forgotten.
	deferred *aim.Deferred // Set in place of arguments that are slow to sift.
	meta     string
	question *question // The last one that may have been about this call; or the one asked.
	// confirmations are the keys of the yes-or-no questions that the client was last asked to answer.
	confirmations []string
	failure       *refusal.Answer // All that is known of a failed task whose result was not fetched.

	polls  *request // The task that this request asks about.
	awaits bool     // Its reply is that task's own.
}

// pending holds the open requests, oldest first.
type pending struct {
	byKey map[key]*request
	order list.List
	// Deferred arguments have room of their own, which each is told of as it begins.
	bytes, deferredBytes int
}

// count adds what a request holds, or with a sign of -1 takes it away.
func (p *pending) count(r *request, sign int) {
	p.bytes += sign * (len(r.key.id) + len(r.Tool) + len(r.Arguments) + len(r.meta))
	p.deferredBytes += sign * r.deferred.Size()
}

// add makes room by forgetting arguments first, which keeps their aim and costs
// a row its wording. It returns the requests that it had to forget whole.
func (p *pending) add(r *request, forgetArguments func(*request)) (forgotten []*request) {
	if p.byKey == nil {
		p.byKey = map[key]*request{}
	}
	p.take(r.key)
	p.byKey[r.key], r.element = r, p.order.PushBack(r)
	p.count(r, 1)
	if p.bytes > maxPendingBytes {
		p.shed(forgetArguments)
	}
	for len(p.byKey) > maxPending || p.bytes > maxPendingBytes {
		forgotten = append(forgotten, p.take(p.order.Front().Value.(*request).key))
	}
	return forgotten
}

// shed frees half the room at once, so that it need not run for each new call.
// Large arguments go first, so that padding does not cost other calls theirs.
func (p *pending) shed(forgetArguments func(*request)) {
	for _, spared := range [...]int{maxDetailBytes, 0} {
		for r := range p.all {
			if p.bytes <= maxPendingBytes/2 {
				return
			}
			if len(r.Arguments) > spared {
				p.count(r, -1)
				forgetArguments(r)
				p.count(r, 1)
			}
		}
	}
}

func (p *pending) has(r *request) bool { return r != nil && p.byKey[r.key] == r }

// take returns nil if there is no such request.
func (p *pending) take(k key) *request {
	r := p.byKey[k]
	if r != nil {
		delete(p.byKey, k)
		p.order.Remove(r.element)
		p.count(r, -1)
	}
	return r
}

// all lets the loop take the request that it is at.
func (p *pending) all(yield func(*request) bool) {
	for e := p.order.Front(); e != nil; {
		r := e.Value.(*request)
		e = e.Next()
		if !yield(r) {
			return
		}
	}
}
