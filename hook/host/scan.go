package host

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/agent-tripwire/tripwire/hook"
)

// maxReaders bounds the memory that long lines can take.
const maxReaders = 2

// Progress is how far a scan has come.
type Progress struct {
	Transcripts int   // All that were found, changed or not.
	Bytes       int64 // Of those to be read, how much has been dealt with.
	TotalBytes  int64
	Rows        int // New rows.
}

// Scan is one reading of every transcript of some hosts.
type Scan struct {
	Recorder *hook.Recorder
	Hosts    []*Host
	// Again also reads what was read before, as after a new rule. No row repeats.
	Again bool
	// Progress, if it is set, is called after each transcript.
	Progress func(Progress)
}

// Run records the refusals in what is new. When nothing is, it costs one listing.
// An error does not stop it: it names the files that could not be read.
func (s Scan) Run(ctx context.Context) (Progress, error) {
	run := scanRun{batch: newBatch(s.Recorder), report: s.Progress}
	run.list(s.Hosts)
	err := run.readChanged(ctx)
	if err == nil {
		run.readEach(ctx, run.outdated(s.Again), run.readAgain)
		err = run.commit()
	}
	run.Rows = run.rows
	return run.Progress, errors.Join(err, run.finish(ctx), ctx.Err())
}

type scanRun struct {
	*batch
	Progress
	report func(Progress)

	tops     map[*Host][]folder
	listings map[*Host]listing
	all      []transcript // Oldest first.
	// unsettled are those in the shards that are not as the last scan left them.
	unsettled []transcript
	last, now settled
	fresh     map[string]bool
}

func (r *scanRun) list(hosts []*Host) {
	ReleaseHeld(r.recorder, r.settings)
	r.tops, r.listings = map[*Host][]folder{}, map[*Host]listing{}
	for _, h := range hosts {
		tops, err := h.archives()
		if err != nil {
			r.troubles = append(r.troubles, trouble{h, h.Folder.Name, err})
		}
		found := h.walk(tops, nil)
		r.tops[h], r.listings[h] = tops, found
		r.all, r.troubles = append(r.all, found.transcripts...), append(r.troubles, found.troubles...)
		r.all = append(r.all, r.strays(h, tops)...)
	}
	slices.SortFunc(r.all, func(a, b transcript) int { return a.modified.Compare(b.modified) })
	r.Transcripts, r.last, r.now = len(r.all), r.places.loadSettled(), r.places.settledAs(r.all)
	for _, t := range r.all {
		if !r.last.covers(shardOf(t.path), &r.now) {
			r.unsettled = append(r.unsettled, t)
		}
	}
}

func (r *scanRun) readChanged(ctx context.Context) error {
	r.readEach(ctx, slices.DeleteFunc(slices.Clone(r.unsettled), r.isRead), r.readNew)
	r.fresh = map[string]bool{}
	for _, s := range r.spans {
		r.fresh[s.path] = s.from.At == nil
	}
	return r.commit()
}

// outdated returns the transcripts that must be read again, or with all, every
// one that this run did not read from its start.
func (r *scanRun) outdated(all bool) []transcript {
	among := r.unsettled
	if all {
		among = r.all
	}
	return slices.DeleteFunc(slices.Clone(among), func(t transcript) bool {
		at, known := r.places.transcript(t.path)
		return !known || r.fresh[t.path] || !all && !r.places.isOutdated(t, at)
	})
}

func (r *scanRun) readEach(ctx context.Context, transcripts []transcript, read func(context.Context, transcript)) {
	for _, t := range transcripts {
		r.TotalBytes += t.size
	}
	queue := make(chan transcript)
	var readers sync.WaitGroup
	for range min(len(transcripts), runtime.GOMAXPROCS(0), maxReaders) {
		readers.Go(func() {
			for t := range queue {
				read(ctx, t)
				r.advance(t.size)
			}
		})
	}
	for _, t := range transcripts {
		if ctx.Err() == nil {
			queue <- t
		}
	}
	close(queue)
	readers.Wait()
}

func (r *scanRun) advance(bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Bytes, r.Rows = r.Bytes+bytes, r.rows
	if r.report != nil {
		r.report(r.Progress)
	}
}

// finish tells of the troubles and, after a whole run, tidies up.
func (r *scanRun) finish(ctx context.Context) error {
	troubles := r.warnUnreadable()
	if ctx.Err() != nil || r.failure != nil {
		return troubles
	}
	listed := make(map[string]bool, len(r.all))
	for _, t := range r.all {
		listed[t.path] = true
	}
	for h, tops := range r.tops {
		r.withdrawMended(h, tops, listed)
		r.places.removeFormer(h)
	}
	if r.shouldPrune(listed) {
		r.places.prune(listed)
	}
	return errors.Join(troubles, r.settle())
}

func (r *scanRun) shouldPrune(listed map[string]bool) bool {
	due := r.last.isStale(&r.now)
	for id := 0; id < shardCount && !due; id++ {
		due = !r.last.covers(shardID(id), &r.now) && r.places.holdsDeleted(shardID(id), listed)
	}
	return due
}

// settle saves the places, and notes the shards in which nothing is left to read.
func (r *scanRun) settle() error {
	if err := r.places.save(); err != nil {
		return err
	}
	left := r.now
	for _, t := range r.unsettled {
		if at, _ := r.places.transcript(t.path); at.Version != t.version || r.places.isOutdated(t, at) {
			left.Sums[shardOf(t.path)] = 0
		}
	}
	if left != r.last {
		r.places.saveSettled(left)
	}
	return nil
}
