package relay

import (
	"container/list"
	"time"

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
	aim      events.Aim // Set if the arguments had to be forgotten.
	meta     string
	question *question // The last one that may have been about this call; or the one asked.
	// confirmations are the keys of the yes-or-no questions that the client was last asked to answer.
	confirmations []string
	failure       *refusal.Answer // All that is known of a failed task whose result was not fetched.

	polls  *request // The task that this request asks about.
	awaits bool     // Its reply is that task's own.
}

func (r *request) size() int { return len(r.key.id) + len(r.Tool) + len(r.Arguments) + len(r.meta) }

// pending holds the open requests, oldest first.
type pending struct {
	byKey map[key]*request
	order list.List
	bytes int
}

// add makes room by forgetting arguments first, which keeps their aim and costs
// a row its wording. It returns the requests that it had to forget whole.
func (p *pending) add(r *request, aimOf func(*request) events.Aim) (forgotten []*request) {
	if p.byKey == nil {
		p.byKey = map[key]*request{}
	}
	p.take(r.key)
	p.byKey[r.key], r.element = r, p.order.PushBack(r)
	p.bytes += r.size()
	if p.bytes > maxPendingBytes {
		p.shed(aimOf)
	}
	for len(p.byKey) > maxPending || p.bytes > maxPendingBytes {
		forgotten = append(forgotten, p.take(p.order.Front().Value.(*request).key))
	}
	return forgotten
}

// shed frees half the room at once, so that it need not run for each new call.
// Large arguments go first, so that padding does not cost other calls theirs.
func (p *pending) shed(aimOf func(*request) events.Aim) {
	for _, spared := range [...]int{maxDetailBytes, 0} {
		for r := range p.all {
			if p.bytes <= maxPendingBytes/2 {
				return
			}
			if len(r.Arguments) > spared {
				p.bytes -= len(r.Arguments)
				r.aim = aimOf(r)
				r.Arguments, r.ArgumentsLost = "", true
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
		p.bytes -= r.size()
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
