package events

import (
	"errors"
	"os"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// CallIndex is the set of calls that have a row. They are kept in two
// generations, and go some time after their rows.
//
// A transcript can be read again years after retention took its rows, so the calls
// that were found in one have generations of their own: see [Era].
type CallIndex struct{ lasting, retired, recent, older keyTable }

// The files of the four tables, and the one that says at which seq the recent table began.
const (
	lastingCalls     = "calls"
	retiredCalls     = "calls-retired"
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
		x.retired.open(l.settings.StatePath(retiredCalls), flag),
		x.recent.open(l.settings.StatePath(recentCalls), flag),
		x.older.open(l.settings.StatePath(olderCalls), flag))
}

// Close lets go of the index's files.
func (x *CallIndex) Close() {
	for _, table := range x.tables() {
		_ = table.file.Close()
	}
}

func (x *CallIndex) tables() [4]*keyTable {
	return [...]*keyTable{&x.recent, &x.lasting, &x.older, &x.retired}
}

// Has reports whether the log is known to have a row for a call.
func (x *CallIndex) Has(key CallKey) bool {
	found, _ := x.find(key)
	return found
}

func (x *CallIndex) find(key CallKey) (bool, error) {
	for _, table := range x.tables() {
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
	if w.tip.First <= max(start, 1) {
		return nil
	}
	if err := store.Save(path(recentCallsStart), w.tip.Seq+1); err != nil {
		return err
	}
	hasLasting := w.calls.lasting.file != nil || w.calls.retired.file != nil
	w.calls.Close()
	_ = os.Rename(path(recentCalls), path(olderCalls)) // If it fails, the generation only lasts longer.
	if hasLasting {
		w.log.beginEra()
	}
	return w.calls.open(w.log, os.O_RDWR)
}

// forgetCalls empties the index.
func (l *Log) forgetCalls() {
	for _, name := range [...]string{lastingCalls, retiredCalls, recentCalls, olderCalls, recentCallsStart} {
		_ = os.Remove(l.settings.StatePath(name))
	}
}
