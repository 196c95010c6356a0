package events

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// How long each side waits for the lock.
const (
	writerTimeout = 50 * time.Millisecond
	readerTimeout = time.Second
)

// Log is a handle on the log. It keeps nothing open, and is safe for concurrent use.
type Log struct {
	settings *settings.Settings
	path     string
}

// Open returns the log that the settings name. It touches no file.
func Open(s *settings.Settings) *Log { return &Log{settings: s, path: s.LogPath()} }

// Entry is a row on its way to the log, which sets its Seq and Prev.
type Entry struct {
	Row Row `json:"row"`
	// Duplicates are the ids of stored rows that may be another observer's view
	// of this same call, the likeliest first. Each can stand for one entry only.
	Duplicates []string `json:"twins,omitempty"`
	// Alias is a second key under which [Log.Known] finds the call.
	Alias CallKey `json:"alias,omitempty"`
}

// Receipt says what became of the entries of one Append.
type Receipt struct {
	// Accepted counts the rows that are on disk, in the log or in the spool.
	// It leaves out calls that the log already had.
	Accepted int
	// Unwritten counts the entries, at the end, that could not be stored.
	Unwritten int
	// Trouble is a fault that cost no row, but is worth a warning.
	Trouble error
}

// Append stores the entries and syncs them to disk. What cannot go into the log
// now goes into the spool, which the next writer or reader empties. After an
// error the last [Receipt.Unwritten] entries are in neither: the caller must
// try them again, or count them with [Log.Lose].
func (l *Log) Append(entries ...Entry) (Receipt, error) {
	var receipt Receipt
	for i := range entries {
		entries[i].Row.clean()
	}
	left := entries
	if len(left) > 0 && !l.settings.Unknown {
		err := l.write(writerTimeout, func(w *writer) error {
			done, stored, err := w.append(entries, false)
			left, receipt = entries[done:], Receipt{Accepted: stored, Trouble: w.trouble}
			return err
		})
		if err != nil && !errors.Is(err, store.ErrBusy) {
			receipt.Trouble = fmt.Errorf("cannot write the log, so rows wait in %s: %w", l.spoolDir(), err)
		}
	}
	if len(left) == 0 {
		return receipt, nil
	}
	if err := l.spool(left); err != nil {
		return Receipt{Accepted: receipt.Accepted, Unwritten: len(left)}, fmt.Errorf("rows could not be written: %w", err)
	}
	receipt.Accepted += len(left)
	return receipt, nil
}

// write runs work under the lock, on a log that is whole and has the spool in it.
func (l *Log) write(timeout time.Duration, work func(*writer) error) error {
	if err := l.checkLiveFile(); err != nil {
		return err
	}
	unlock, err := store.Lock(context.Background(), l.settings.StatePath("lock"), timeout)
	if err != nil {
		return err
	}
	w := &writer{log: l}
	if err = w.open(); err == nil {
		err = w.drainSpool()
	}
	if err == nil {
		err = work(w)
	}
	unlock()
	return errors.Join(err, w.close())
}

// Check reports why a row could not be written now, without writing one.
func (l *Log) Check() error {
	return l.write(readerTimeout, func(*writer) error { return nil })
}

// checkLiveFile keeps a device, a pipe or a folder from being used as the log.
func (l *Log) checkLiveFile() error {
	info, err := os.Lstat(l.path)
	if err == nil && info.Mode().Type()&^os.ModeSymlink != 0 {
		return fmt.Errorf("%s is not a regular file", l.path)
	}
	return nil
}

// Stamp changes whenever a row is added, to the log or to the spool.
type Stamp struct{ live, spool store.Stamp }

// Stamp returns the log's current Stamp. It opens no file.
func (l *Log) Stamp() Stamp {
	return Stamp{store.StampOf(l.path), store.StampOf(l.spoolDir())}
}
