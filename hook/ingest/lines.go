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
	batchBytes        = 64 << 10
	maxBatchesWaiting = 10
)

// ErrLost means that rows could not be stored. The recorder has said why.
var ErrLost = errors.New("some rows could not be stored")

// Lines stores one refusal per JSON line, as the lines come. What a line leaves
// out is taken from defaults. A bad line goes to bad, and the rest are kept.
func Lines(recorder *hook.Recorder, input io.Reader, defaults Refusal, bad func(error)) error {
	batches, lost := make(chan []hook.Judged, maxBatchesWaiting), make(chan error)
	go func() { lost <- storeAll(recorder, batches) }()
	r := reader{recorder: recorder, input: input, batches: batches, defaults: defaults, keys: map[string]Key{}}
	for _, key := range Keys() {
		r.keys[key.Name] = key
	}
	err := r.judgeAll(bad)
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
	input    io.Reader
	batches  chan<- []hook.Judged
	keys     map[string]Key
	defaults Refusal

	refusal    Refusal // Of the line in hand.
	batch      []hook.Judged
	unreadable int
}

// Read first hands on what was judged, since a guard that pipes its log in must not wait for a batch to fill.
func (r *reader) Read(into []byte) (int, error) {
	r.handOn()
	defer r.recorder.InForce() // The config may have changed while the input was idle.
	return r.input.Read(into)
}

func (r *reader) handOn() {
	if len(r.batch) > 0 {
		r.batches <- r.batch
	}
	r.recorder.Lose(events.Unreadable, r.unreadable)
	r.batch, r.unreadable = make([]hook.Judged, 0, len(r.batch)), 0
}

func (r *reader) judgeAll(bad func(error)) error {
	defer r.handOn()
	lines := store.Lines{Source: bufio.NewReader(store.Text(bufio.NewReaderSize(r, batchBytes))), Limit: maxLineBytes}
	for number := 1; ; number++ {
		line, err := lines.Next()
		if err := r.judge(line); err != nil {
			bad(fmt.Errorf("line %d: %w", number, err))
			r.unreadable++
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
