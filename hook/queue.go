package hook

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// MaxDeferredBytes is the room for a relay's [Call.Deferred]: once while the calls are open, and once in its Queue.
const MaxDeferredBytes = 8 << 20

const (
	maxQueuedBytes = 256 << 10
	maxQueuedRows  = 20_000
	// restBetweenBatches makes a flood of refusals share each write and sync.
	restBetweenBatches = 10 * time.Millisecond
	retryInterval      = 250 * time.Millisecond
	closeTimeout       = 5 * time.Second
)

// Queue records calls in the background. Rows that the disk does not take wait in
// memory and are tried again. It is safe for concurrent use, and only
// [Queue.Close] can wait for the disk.
type Queue struct {
	recorder *Recorder
	wake     chan struct{}
	closing  chan struct{}
	closed   chan struct{}

	unjudged atomic.Int64 // Calls that may yet raise a barrier.
	deferred atomic.Int64 // Calls whose arguments are yet to be sifted.
	barred   atomic.Bool  // Some session has one.

	judging  sync.Mutex          // It is taken before mu, and guards barriers.
	barriers map[string]Barriers // By session.

	mu      sync.Mutex
	waiting backlog
	storing backlog // What the worker has taken, and not finished with.
}

type backlog struct {
	calls  []queuedCall
	bytes  int
	rows   []Judged
	losses map[events.Loss]int

	failures Unexplained
}

func (b *backlog) isEmpty() bool { return len(b.calls)+len(b.rows)+len(b.losses)+len(b.failures) == 0 }

// keep holds as many rows as there is room for, and counts the rest.
func (b *backlog) keep(rows ...Judged) {
	room := min(len(rows), maxQueuedRows-len(b.rows))
	b.rows = append(b.rows, rows[:room]...)
	b.lose(events.Unwritten, len(rows)-room)
}

func (b *backlog) lose(kind events.Loss, count int) {
	if count == 0 {
		return
	}
	if b.losses == nil {
		b.losses = map[events.Loss]int{}
	}
	b.losses[kind] += count
}

// NewQueue starts a Queue, which the caller must close.
func (r *Recorder) NewQueue() *Queue {
	q := &Queue{recorder: r, wake: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{})}
	q.barriers = map[string]Barriers{}
	go q.work()
	return q
}

// Put hands over a call that may have been refused.
func (q *Queue) Put(call Call) { q.put(queuedCall{Call: call, mayBeRefused: true}) }

// PutSuccess hands over a call that succeeded with no person's approval, and so
// may have gone around a refusal. The rules may still find it refused.
func (q *Queue) PutSuccess(call Call) {
	mayBeRefused := q.recorder.inMemory().rules.MayRefuse(call.Call, call.Answer.Text)
	q.put(queuedCall{call, mayBeRefused, true})
}

// put makes room, if it must, by judging the calls that wait: their rows are far smaller.
func (q *Queue) put(call queuedCall) {
	const overhead = 400
	call.Time = time.Now()
	if call.mayBeRefused {
		q.unjudged.Add(1)
	}
	room := maxQueuedBytes
	if q.deferred.Load() > 0 {
		room += MaxDeferredBytes // Sifting can take seconds, which no caller should wait for.
	}
	if call.Deferred != nil {
		q.deferred.Add(1)
	}
	q.mu.Lock()
	full := q.waiting.bytes >= room
	q.mu.Unlock()
	if full {
		q.judgeWaiting()
	}
	q.change(func(b *backlog) {
		b.calls = append(b.calls, call)
		b.bytes += overhead + len(call.Arguments) + call.Deferred.Size() + len(call.Answer.Text) + len(call.Answer.Data)
	})
}

// Lose counts one loss.
func (q *Queue) Lose(kind events.Loss) { q.change(func(b *backlog) { b.lose(kind, 1) }) }

func (q *Queue) change(apply func(*backlog)) {
	q.mu.Lock()
	apply(&q.waiting)
	q.mu.Unlock()
	q.signal()
}

func (q *Queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *Queue) work() {
	defer close(q.closed)
	defer func() { q.recorder.Lose(events.Unwritten, q.flush()) }()
	for {
		select {
		case <-q.wake:
		case <-q.closing:
			return
		}
		rest := restBetweenBatches
		if q.flush() > 0 {
			rest = retryInterval
			q.signal()
		}
		select {
		case <-time.After(rest):
		case <-q.closing:
			return
		}
	}
}

// flush stores the backlog. It returns how many rows the disk did not take, which wait again.
func (q *Queue) flush() (unwritten int) {
	q.mu.Lock()
	idle := q.waiting.isEmpty()
	q.mu.Unlock()
	if idle {
		return 0
	}
	q.recorder.refresh()
	q.judgeWaiting()

	q.mu.Lock()
	batch := backlog{rows: q.waiting.rows, losses: q.waiting.losses, failures: q.waiting.failures}
	q.waiting.rows, q.waiting.losses, q.waiting.failures, q.storing = nil, nil, nil, batch
	q.mu.Unlock()
	rows := batch.rows
	slices.SortStableFunc(rows, func(a, b Judged) int { return a.Row.Time.Compare(b.Row.Time) })
	receipt, _ := q.recorder.store(rows) // It has warned.
	for kind, count := range batch.losses {
		q.recorder.Lose(kind, count)
	}
	q.mu.Lock()
	q.storing = backlog{}
	q.waiting.keep(rows[len(rows)-receipt.Unwritten:]...)
	q.mu.Unlock()
	q.recorder.Count(batch.failures)
	return receipt.Unwritten
}

// Close stores what is waiting, or counts it as lost. A disk that hangs cannot keep it from returning.
func (q *Queue) Close() {
	if q.deferred.Load() > 0 {
		q.judgeWaiting() // The time that sifting takes is not the disk's.
	}
	close(q.closing)
	select {
	case <-q.closed:
	case <-time.After(closeTimeout):
		q.recorder.warn(errors.New("the disk did not answer, so the last rows may be lost"))
		counted := make(chan struct{})
		go func() { q.countUnconfirmed(); close(counted) }()
		select {
		case <-counted:
		case <-time.After(time.Second): // The temporary folder may hang too.
		}
	}
}

// countUnconfirmed counts all that the worker has not stored, without its help.
func (q *Queue) countUnconfirmed() {
	q.judgeWaiting()
	q.mu.Lock()
	defer q.mu.Unlock()
	count := 0
	for _, b := range [...]backlog{q.storing, q.waiting} {
		count += len(b.rows) + b.losses[events.Unwritten]
	}
	if count > 0 {
		q.recorder.inMemory().log.LoseElsewhere(events.Unconfirmed, count)
	}
}
