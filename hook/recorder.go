// Package hook is the recorder: a finished call goes in, at most one row comes
// out, and it never fails its caller.
//
// [Recorder.Judge] turns a call into a row that holds nothing of its arguments,
// and [Recorder.Store] returns once such rows are on disk. Relays use a [Queue],
// which never makes a call wait for the disk.
package hook

import (
	"cmp"
	"os"
	"sync"
	"sync/atomic"

	"github.com/agent-tripwire/tripwire/hook/aim"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/hook/runs"
	"github.com/agent-tripwire/tripwire/settings"
)

// DrillFinding is the finding of a call that the drill refused.
var DrillFinding = refusal.Finding{How: events.Drill, By: "tripwire"}

// Recorder turns calls into rows, under the settings of the moment. It is safe
// for concurrent use.
type Recorder struct {
	// Runs are told of every row, and Project, if it is set, stands in for that of
	// a call's folder. Set them before the first use.
	Runs    runs.Runs
	Project string

	live *settings.Live
	warn func(error)

	// unknown stands in until the settings have been read.
	unknown  func() *setup
	latest   atomic.Pointer[setup]
	projects projects
	warned   atomic.Bool
}

// setup is what follows from one version of the settings.
type setup struct {
	*settings.Settings
	rules   *refusal.Engine
	log     *events.Log
	machine func() string
	aims    func() *aim.Classifier
}

// NewRecorder returns a Recorder that calls warn once when the log starts to fail.
func NewRecorder(live *settings.Live, warn func(error)) *Recorder {
	return &Recorder{live: live, warn: warn, unknown: sync.OnceValue(func() *setup { return newSetup(live.Unknown()) })}
}

func newSetup(s *settings.Settings) *setup {
	aims := func() *aim.Classifier {
		user, _ := os.UserHomeDir() // Without it, "~" and the usual homes are still known.
		return aim.New(s, user)
	}
	return &setup{s, refusal.New(s.Recording), events.Open(s), sync.OnceValue(s.MachineName), sync.OnceValue(aims)}
}

// refresh looks at the config file, and so waits if the folder hangs.
func (r *Recorder) refresh() *setup {
	current, s := r.live.Current(), r.latest.Load()
	if s == nil || s.Settings != current {
		s = newSetup(current)
		r.latest.Store(s)
	}
	return s
}

// loaded returns what the last refresh found. Only its first use can touch the disk.
func (r *Recorder) loaded() *setup {
	if s := r.latest.Load(); s != nil {
		return s
	}
	return r.refresh()
}

// inMemory never touches the disk.
func (r *Recorder) inMemory() *setup {
	if s := r.latest.Load(); s != nil {
		return s
	}
	return r.unknown()
}

// InForce returns the settings of the moment, and their rules. It looks at the
// config file, and so waits if the folder hangs.
func (r *Recorder) InForce() (*settings.Settings, *refusal.Engine) {
	s := r.refresh()
	return s.Settings, s.rules
}

// Latest returns what [Recorder.InForce] last did, or before that the defaults
// with no reasons recorded. It never touches the disk.
func (r *Recorder) Latest() (*settings.Settings, *refusal.Engine) {
	s := r.inMemory()
	return s.Settings, s.rules
}

// Record judges calls under the settings of the moment, and stores the refused ones as [Recorder.Store] does.
func (r *Recorder) Record(calls ...Call) (stored int, ok bool) {
	r.refresh()
	rows, failures := r.judgeAll(calls)
	defer r.Count(failures)
	return r.Store(rows...)
}

// Store returns how many of the rows were new. It reports false if some were
// lost; it has then warned and counted them.
func (r *Recorder) Store(rows ...Judged) (stored int, ok bool) {
	receipt, err := r.store(rows)
	r.Lose(events.Unwritten, receipt.Unwritten)
	return receipt.Accepted, err == nil
}

// TryStore is [Recorder.Store] for rows that are safe elsewhere, as in a
// transcript. After an error it counts no loss: the caller must bring them again.
func (r *Recorder) TryStore(rows ...Judged) (stored int, err error) {
	receipt, err := r.store(rows)
	return receipt.Accepted, err
}

// Lose counts input that may have held a refusal, so that every reader hears of it.
func (r *Recorder) Lose(kind events.Loss, count int) {
	if count > 0 {
		r.refresh().log.Lose(kind, count)
	}
}

func (r *Recorder) store(rows []Judged) (events.Receipt, error) {
	if len(rows) == 0 {
		return events.Receipt{}, nil
	}
	s := r.refresh()
	entries := make([]events.Entry, len(rows))
	for i := range rows {
		entries[i] = events.Entry{Row: rows[i].Row, Alias: rows[i].alias}
		if entries[i].Row.Project = cmp.Or(rows[i].Row.Project, r.Project); entries[i].Row.Project == "" {
			entries[i].Row.Project = r.projects.nameOf(rows[i].folder)
		}
	}
	findDuplicates(s.log, rows, entries)
	receipt, err := s.log.Append(entries...)
	r.Runs.TellRows(s.LogPath(), entries, receipt.Unwritten)
	if trouble := cmp.Or(err, receipt.Trouble); trouble != nil {
		r.warnOnce(trouble)
	} else {
		r.warned.Store(false)
	}
	return receipt, err
}

func (r *Recorder) warnOnce(err error) {
	if !r.warned.Swap(true) {
		r.warn(err)
	}
}
