package hook

import (
	"errors"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
)

const (
	maxQueuedBytes = 256 << 10
	maxQueuedRows  = 20_000
	// restBetweenBatches makes a flood of refusals share each write and sync.
	restBetweenBatches = 10 * time.Millisecond
	closeTimeout       = 5 * time.Second
)

// Queue records calls in the background. It is safe for concurrent use.
type Queue struct {
	recorder *Recorder
	wake     chan struct{}
	closing  chan struct{}
	closed   chan struct{}

	mu      sync.Mutex
	waiting backlog
}

type backlog struct {
	calls  []Call
	bytes  int
	rows   []Judged // Of calls that there was no room to hold.
	losses map[events.Loss]int
}

// NewQueue starts a Queue, which the caller must close.
func (r *Recorder) NewQueue() *Queue {
	q := &Queue{recorder: r, wake: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{})}
	go q.work()
	return q
}

// Put hands over a call. It never waits for the disk: when the queue is full it
// judges the call at once, and holds only the row.
func (q *Queue) Put(call Call) {
	call.Time = time.Now()
	const overhead = 400
	size := overhead + len(call.Arguments) + len(call.Answer.Text) + len(call.Answer.Data)
	held := false
	q.change(func(b *backlog) {
		if held = b.bytes < maxQueuedBytes; held {
			b.calls, b.bytes = append(b.calls, call), b.bytes+size
		}
	})
	if held {
		return
	}
	row, refused, err := q.recorder.inMemory().judge(&call)
	if err != nil {
		q.Lose(events.Uninspected)
	}
	if refused {
		q.change(func(b *backlog) {
			if len(b.rows) < maxQueuedRows {
				b.rows = append(b.rows, row)
			} else {
				b.lose(events.Unwritten)
			}
		})
	}
}

// Lose counts one loss.
func (q *Queue) Lose(kind events.Loss) { q.change(func(b *backlog) { b.lose(kind) }) }

func (b *backlog) lose(kind events.Loss) {
	if b.losses == nil {
		b.losses = map[events.Loss]int{}
	}
	b.losses[kind]++
}

func (q *Queue) change(apply func(*backlog)) {
	q.mu.Lock()
	apply(&q.waiting)
	q.mu.Unlock()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *Queue) work() {
	defer close(q.closed)
	defer q.flush()
	for {
		select {
		case <-q.wake:
			q.flush()
		case <-q.closing:
			return
		}
		select {
		case <-time.After(restBetweenBatches):
		case <-q.closing:
			return
		}
	}
}

func (q *Queue) flush() {
	q.mu.Lock()
	batch := q.waiting
	q.waiting = backlog{}
	q.mu.Unlock()

	if len(batch.calls)+len(batch.rows) > 0 {
		q.recorder.refresh()
		q.recorder.Store(append(q.recorder.judgeAll(batch.calls), batch.rows...)...)
	}
	for kind, count := range batch.losses {
		q.recorder.Lose(kind, count)
	}
}

// Close stores what is waiting. A disk that hangs cannot keep it from returning.
func (q *Queue) Close() {
	close(q.closing)
	select {
	case <-q.closed:
	case <-time.After(closeTimeout):
		q.recorder.warn(errors.New("the disk did not answer, so the last rows may be lost"))
	}
}
