package host

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// Reading is one pass over one transcript: what a [Format] tells its calls to.
type Reading struct {
	// WantsFailures asks for the calls that failed on their own too, and WantsAll
	// for every call. Without them, only what may be a refusal need be decoded.
	WantsFailures, WantsAll bool
	// HookCwd is the [Event.Cwd] of the hook that asked for the pass, if one did.
	HookCwd string

	host  *Host
	visit func(*Call, Position) (more bool)
	// limit ends the pass after so many bytes, unless it is zero.
	limit int64

	ctx      context.Context
	bytes    int64
	progress *atomic.Int64
	stopped  bool
	sessions map[string]bool
	unread   int
}

// Report tells of one call. It fills in the source and the observer.
func (r *Reading) Report(call Call, at Position) {
	if r.stopped {
		return
	}
	call.Source, call.Observer = r.host.Name, events.ByTranscript
	if call.Time.IsZero() {
		call.Time = time.Now()
	}
	r.InSession(call.Session)
	r.stopped = !r.visit(&call, at)
}

// InSession notes that the pass has met records of a session, refused or not.
// A subagent's are its parent's.
func (r *Reading) InSession(id string) {
	if id != "" && !r.sessions[id] {
		r.sessions[strings.Clone(id)] = true
	}
}

// NotUnderstood counts one record that may hide a refusal. The owner is told of the file.
func (r *Reading) NotUnderstood() { r.unread++ }

// Advance notes that a record of so many bytes was read, and reports whether to read another.
func (r *Reading) Advance(bytes int64) bool {
	r.bytes += bytes
	r.progress.Add(1)
	return !r.stopped && r.ctx.Err() == nil && (r.limit == 0 || r.bytes < r.limit)
}

// outcome is what a pass came to, besides its calls.
type outcome struct {
	next     Checkpoint
	bytes    int64
	sessions map[string]bool
	unread   int
	err      error
}

var errDecoder = errors.New("its reader failed, which is a bug in tripwire")

// run makes the pass, and gives up on a file that hangs. The receiver is a copy,
// because a pass that was given up may still be using it.
func (r Reading) run(ctx context.Context, t transcript, from Checkpoint) outcome {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r.ctx, r.host, r.sessions = ctx, t.host, map[string]bool{}
	r.WantsFailures = r.WantsFailures || r.WantsAll
	result, err := unlessStalled(t.path, func(progress *atomic.Int64) (result outcome) {
		defer func() {
			// The panic's value could quote a call.
			if recover() != nil {
				result.err = errDecoder
			}
		}()
		r.progress = progress
		defer whileItAnswers(t.path, progress)()
		next, err := t.format.Read(t.path, from, &r)
		return outcome{next, r.bytes, r.sessions, r.unread, err}
	})
	if err != nil {
		result.err = err
	}
	return result
}
