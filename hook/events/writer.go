package events

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// writer is the log while the lock is held.
//
// It writes the rows, then the indexes, then the tip. After a kill at any point
// the next writer finds rows past the tip, and finishes the job.
type writer struct {
	log     *Log
	tip     tip
	live    *os.File
	tipFile *os.File
	calls   CallIndex

	unsynced bool
	expired  []string // Files that retention is removing.
	trouble  error
}

func (w *writer) open() error {
	if err := w.displaceSymlink(); err != nil {
		return err
	}
	var tipKnown bool
	w.tip, tipKnown = w.log.readTip()
	if !tipKnown {
		w.log.forgetCalls()
		_ = os.Remove(w.log.timesPath())
	}
	// Made ahead of need, because a disk that is in trouble takes no new folder.
	_, _ = os.MkdirAll(string(w.log.lossDir()), store.DirMode), os.MkdirAll(w.log.warningDir(), store.DirMode)
	// The index is built again from the log if its first file is gone.
	marker, err := openPrivate(w.log.settings.StatePath(lastingCalls), os.O_EXCL)
	reindex := err == nil
	_ = marker.Close()

	if err = w.calls.open(w.log, os.O_RDWR); err != nil {
		return err
	}
	if w.tipFile, err = openPrivate(w.log.tipPath(), 0); err != nil {
		return err
	}
	if w.live, err = store.OpenToAppend(w.log.path); err != nil {
		return err
	}
	info, err := w.live.Stat()
	if err != nil || info.Size() == w.tip.Size && !reindex {
		return err
	}
	if err := w.recover(info.Size(), tipKnown, reindex); err != nil || tipKnown {
		return err
	}
	registered := w.log.isRegistered()
	if registered || w.tip.Seq > 0 {
		w.log.Lose(TipLost, 1)
	}
	if !registered {
		w.log.register()
	}
	return nil
}

func openPrivate(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|flag, store.FileMode)
}

// displaceSymlink never writes through a link: it could lead to /dev/null, or
// to someone's file. The rows that the link replaced show as missing.
func (w *writer) displaceSymlink() error {
	if _, err := os.Readlink(w.log.path); err != nil {
		return nil //nolint:nilerr // It is not a link.
	}
	aside := w.log.path + ".symlink"
	w.trouble = fmt.Errorf("the log was a symlink, now moved to %s; to keep the log elsewhere, set events_file", aside)
	return os.Rename(w.log.path, aside)
}

// close runs after the unlock, so that no other writer waits for the disk.
func (w *writer) close() error {
	err := w.sync()
	_, _ = w.live.Close(), w.tipFile.Close()
	w.calls.Close()
	w.finishRetention()
	return err
}

func (w *writer) sync() error {
	if !w.unsynced {
		return nil
	}
	w.unsynced = false
	return w.live.Sync()
}

// sealedRow is a row whose line is ready to be written.
type sealedRow struct {
	seq        uint64
	hash       Hash
	time       time.Time
	key, alias CallKey
	observer   Observer
	indexed    bool
	entry      int // Its place among the entries.
}

// append returns how many entries it dealt with, and how many of those were new.
// Rows with no call id cannot repeat, unless they are replayed from the spool.
func (w *writer) append(entries []Entry, replay bool) (done, stored int, err error) {
	maxSize := int64(w.log.settings.Retention.MaxFileMB) << 20
	limit := maxSize
	for done < len(entries) {
		lines, rows, next, err := w.seal(entries, done, replay, limit)
		if err != nil {
			return done, stored, err
		}
		written, err := w.commit(lines, rows)
		if written < len(rows) {
			next = rows[written].entry
		}
		done, stored = next, stored+written
		if err != nil {
			return done, stored, err
		}
		if done < len(entries) && !w.tryRotation(maxSize) {
			limit += w.tip.Size // The live file grows, rather than lose a row.
		}
	}
	if stored > 0 && w.tip.Size < maxSize {
		w.log.Withdraw(notRotated)
	}
	return done, stored, nil
}

// seal chains the new entries from start on, for as many as fit in the live file.
func (w *writer) seal(entries []Entry, start int, replay bool, limit int64) (lines []byte, rows []sealedRow, next int, err error) {
	seq, prev := w.tip.Seq, w.tip.Hash
	batch := map[CallKey]bool{}
	var chained Row
	for next = start; next < len(entries); next++ {
		row := &entries[next].Row
		key, indexed := row.Key(), replay || row.Call != ""
		if indexed {
			known, err := w.knows(&entries[next])
			if err != nil {
				return nil, nil, start, err
			}
			if known || batch[key] {
				continue
			}
			batch[key] = true
		}
		chained = *row
		chained.Seq, chained.Prev = seq+1, prev.String()
		begin := len(lines)
		lines = chained.AppendJSON(lines)
		if w.tip.Size+int64(len(lines)) >= limit {
			return lines[:begin], rows, next, nil
		}
		seq, prev = seq+1, hashOf(lines[begin:])
		lines = append(lines, '\n')
		rows = append(rows, sealedRow{seq, prev, row.Time, key, entries[next].Alias, row.Observer(), indexed, next})
	}
	return lines, rows, next, nil
}

// knows reports whether the call has a row: its own, or a duplicate that stands
// for no other call of this observer's.
func (w *writer) knows(entry *Entry) (bool, error) {
	key, observer := entry.Row.Key(), entry.Row.Observer()
	known, err := w.calls.find(key)
	for i := 0; !known && err == nil && i < len(entry.Duplicates); i++ {
		known, err = w.calls.claim(entry.Duplicates[i], observer)
	}
	if known && err == nil {
		err = w.calls.add(key, observer) // This observer may see it again after the other's row has gone.
	}
	return known, err
}

// commit returns how many rows are in the file. On a full disk it keeps those
// that were written whole, since a reader may have seen them.
func (w *writer) commit(lines []byte, rows []sealedRow) (int, error) {
	if len(rows) == 0 {
		return 0, nil
	}
	n, writeErr := w.live.Write(lines)
	w.unsynced = true
	if writeErr != nil {
		n = bytes.LastIndexByte(lines[:n], '\n') + 1
		rows = rows[:bytes.Count(lines[:n], []byte("\n"))]
		_ = os.Truncate(w.log.path, w.tip.Size+int64(n)) // If it fails, the next writer ends the torn line.
	}
	for _, row := range rows {
		if err := w.adopt(row); err != nil {
			return len(rows), err
		}
	}
	w.tip.Size += int64(n)
	return len(rows), errors.Join(writeErr, w.saveTip())
}

// adopt makes a row that is in the file the newest.
func (w *writer) adopt(row sealedRow) error {
	if row.indexed {
		if err := w.calls.add(row.key, row.observer); err != nil {
			return err
		}
	}
	if row.alias != 0 {
		if _, err := w.calls.recent.add(row.alias); err != nil {
			return err
		}
	}
	w.tip.Seq, w.tip.Hash = row.seq, row.hash
	w.tip.Newest = max(w.tip.Newest, row.time.UnixMilli())
	if row.seq%rowsPerGroup == 0 {
		w.log.noteLatest(row.seq, w.tip.Newest)
		w.tip.Newest = 0
	}
	return nil
}

func (w *writer) saveTip() error {
	_, err := w.tipFile.WriteAt(w.tip.encode(), 0)
	return err
}
