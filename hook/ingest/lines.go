package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	maxLineBytes = 64 << 20
	// A batch is the lines of one read.
	batchBytes        = 16 << 10
	maxBatchesWaiting = 40
)

// ErrLost means that rows could not be stored. The recorder has said why.
var ErrLost = errors.New("some rows could not be stored")

// Lines stores one refusal per JSON line, as the lines come. What a line leaves
// out is taken from defaults. A bad line goes to bad, and the rest are kept.
func Lines(recorder *hook.Recorder, input io.Reader, defaults Refusal, bad func(error)) error {
	batches, lost := make(chan []hook.Judged, maxBatchesWaiting), make(chan error)
	go func() { lost <- storeAll(recorder, batches) }()
	r := reader{recorder: recorder, defaults: defaults, keys: map[string]Key{}}
	for _, key := range Keys() {
		r.keys[key.Name] = key
	}
	err := r.judgeAll(input, bad, batches)
	close(batches)
	return cmp.Or(err, <-lost)
}

// storeAll gives one write and one sync to all that was judged during the last.
func storeAll(recorder *hook.Recorder, batches <-chan []hook.Judged) (lost error) {
	var rows []hook.Judged
	for batch := range batches {
		rows = append(rows[:0], batch...)
		for range len(batches) {
			rows = append(rows, <-batches...)
		}
		if _, ok := recorder.Store(rows...); !ok {
			lost = ErrLost
		}
	}
	return lost
}

type reader struct {
	recorder *hook.Recorder
	keys     map[string]Key
	defaults Refusal

	refusal    Refusal // Of the line in hand.
	batch      []hook.Judged
	unreadable int
}

func (r *reader) judgeAll(input io.Reader, bad func(error), batches chan<- []hook.Judged) error {
	source := bufio.NewReaderSize(store.Text(input), batchBytes)
	lines := store.Lines{Source: source, Limit: maxLineBytes}
	for number, drained := 1, true; ; number++ {
		line, err := lines.Next()
		if drained {
			r.recorder.InForce() // The config may have changed while the input was idle.
		}
		if err := r.judge(line); err != nil {
			bad(fmt.Errorf("line %d: %w", number, err))
			r.unreadable++
		}
		// A guard that pipes its log in must not wait for a batch to fill.
		waiting, _ := source.Peek(source.Buffered())
		drained = bytes.IndexByte(waiting, '\n') < 0
		if drained {
			batches <- r.batch
			r.recorder.Lose(events.Unreadable, r.unreadable)
			r.batch, r.unreadable = make([]hook.Judged, 0, len(r.batch)), 0
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (r *reader) judge(line store.Line) error {
	if line.TooLong {
		return errors.New("is longer than the limit of 64 MiB")
	}
	if len(bytes.TrimSpace(line.Data)) == 0 {
		return nil
	}
	r.refusal = r.defaults
	if err := r.refusal.fill(line.Data, r.keys); err != nil {
		return err
	}
	call, err := r.refusal.Call()
	if err != nil {
		return err
	}
	if row, refused := r.recorder.Judge(&call); refused {
		r.batch = append(r.batch, row)
	}
	return nil
}
