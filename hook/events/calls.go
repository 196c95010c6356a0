package events

import (
	"errors"
	"os"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// CallIndex is the set of calls that have a row.
//
// A transcript can be read again years after retention took its rows, so the
// calls that were found in one are kept for good. All others, which can come in
// floods, are kept in two generations, and go some time after their rows.
type CallIndex struct{ lasting, recent, older keyTable }

// The files of the three tables, and the one that says at which seq the recent table began.
const (
	lastingCalls     = "calls"
	recentCalls      = "calls-recent"
	olderCalls       = "calls-older"
	recentCallsStart = "calls-recent.json"
)

// Calls opens the index for [CallIndex.Has]. The caller must close it. It takes
// no lock, so an answer may be out of date at once.
func (l *Log) Calls() *CallIndex {
	var x CallIndex
	_ = x.open(l, os.O_RDONLY) // A writer reports what is wrong.
	return &x
}

func (x *CallIndex) open(l *Log, flag int) error {
	return errors.Join(
		x.lasting.open(l.settings.StatePath(lastingCalls), flag),
		x.recent.open(l.settings.StatePath(recentCalls), flag),
		x.older.open(l.settings.StatePath(olderCalls), flag))
}

// Close lets go of the index's files.
func (x *CallIndex) Close() {
	_, _, _ = x.lasting.file.Close(), x.recent.file.Close(), x.older.file.Close()
}

// Has reports whether the log is known to have a row for a call.
func (x *CallIndex) Has(key CallKey) bool {
	found, _ := x.find(key)
	return found
}

func (x *CallIndex) find(key CallKey) (bool, error) {
	for _, table := range [...]*keyTable{&x.recent, &x.lasting, &x.older} {
		if found, _, err := table.find(key); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// add notes that an observer saw a call. A row that names none may be a transcript's.
func (x *CallIndex) add(key CallKey, observer Observer) error {
	table := &x.recent
	if observer == ByTranscript || observer == "" {
		table = &x.lasting
	}
	_, err := table.add(key)
	return err
}

// claim reports whether a stored row still stands for no call of this observer's, and makes it stand for one.
func (x *CallIndex) claim(id string, observer Observer) (bool, error) {
	key := KeyOf("twin"+string(observer), id) // Stored keys fix the scope's spelling.
	if claimed, err := x.find(key); claimed || err != nil {
		return false, err
	}
	return x.recent.add(key)
}

// pruneCalls starts a new generation once retention has taken every row from
// before the recent one. The older generation, which this drops, has only their calls.
func (w *writer) pruneCalls() error {
	path := w.log.settings.StatePath
	start, _ := store.Load[uint64](path(recentCallsStart)) // The first generation has no such file.
	if w.tip.First <= max(start, 1) || w.calls.recent.file == nil {
		return nil
	}
	if err := store.Save(path(recentCallsStart), w.tip.Seq+1); err != nil {
		return err
	}
	w.calls.Close()
	_ = os.Rename(path(recentCalls), path(olderCalls)) // If it fails, the generation only lasts longer.
	return w.calls.open(w.log, os.O_RDWR)
}

// forgetCalls empties the index.
func (l *Log) forgetCalls() {
	for _, name := range [...]string{lastingCalls, recentCalls, olderCalls, recentCallsStart} {
		_ = os.Remove(l.settings.StatePath(name))
	}
}
