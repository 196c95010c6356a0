package events

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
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
	calls   callIndex

	unsynced bool
	doomed   []string // Files that retention is removing.
	trouble  error
}

func (w *writer) open() error {
	if err := w.displaceSymlink(); err != nil {
		return err
	}
	var tipKnown bool
	w.tip, tipKnown = w.log.readTip()
	callsPath := w.log.callsPath()
	if !tipKnown {
		_, _ = os.Remove(callsPath), os.Remove(w.log.timesPath())
		// Made now, because a full disk has no room for a folder.
		_ = os.MkdirAll(w.log.lossDir(), store.DirMode)
	}
	_, err := os.Stat(callsPath)
	reindex := errors.Is(err, fs.ErrNotExist)

	if w.calls.file, err = openPrivate(callsPath, 0); err != nil {
		return err
	}
	if w.tipFile, err = openPrivate(w.log.tipPath(), 0); err != nil {
		return err
	}
	if w.live, err = openPrivate(w.log.path, os.O_APPEND); err != nil {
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
	_, _, _ = w.live.Close(), w.tipFile.Close(), w.calls.file.Close()
	awaitRemoval(w.doomed)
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
	seq     uint64
	hash    Hash
	time    time.Time
	key     CallKey
	alias   CallKey
	indexed bool
	entry   int // Its place among the entries.
}

// append returns how many entries it dealt with, and how many of those were new.
// Rows with no call id cannot repeat, unless they are replayed from the spool.
func (w *writer) append(entries []Entry, replay bool) (done, stored int, err error) {
	limit := int64(w.log.settings.Retention.MaxFileMB) << 20
	for done < len(entries) {
		lines, rows, next, err := w.seal(entries, done, replay, limit)
		if err != nil {
			return done, stored, err
		}
		written, err := w.commit(lines, rows)
		if stored += written; written < len(rows) {
			next = rows[written].entry
		}
		if done = next; err != nil {
			return done, stored, err
		}
		if done < len(entries) && w.rotate() != nil {
			// Windows cannot rename a file that a reader has open. A later writer will.
			limit += w.tip.Size
		}
	}
	return done, stored, nil
}

// seal chains the new entries from start on, for as many as fit in the live file.
func (w *writer) seal(entries []Entry, start int, replay bool, limit int64) (lines []byte, rows []sealedRow, next int, err error) {
	seq, prev := w.tip.Seq, w.tip.Hash
	batch := map[CallKey]bool{}
	for next = start; next < len(entries); next++ {
		row := entries[next].Row
		key, indexed := row.key(), replay || row.Call != ""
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
		row.Seq, row.Prev = seq+1, prev.String()
		begin := len(lines)
		if lines = row.AppendJSON(lines); w.tip.Size+int64(len(lines)) >= limit {
			return lines[:begin], rows, next, nil
		}
		seq, prev = row.Seq, hashOf(lines[begin:])
		lines = append(lines, '\n')
		rows = append(rows, sealedRow{seq, prev, row.Time, key, entries[next].Alias, indexed, next})
	}
	return lines, rows, next, nil
}

// knows reports whether the call has a row: its own, or a duplicate that stands
// for no other call of this observer's.
func (w *writer) knows(entry *Entry) (bool, error) {
	key := entry.Row.key()
	if found, _, err := w.calls.find(key); found || err != nil {
		return found, err
	}
	for _, id := range entry.Duplicates {
		if unclaimed, err := w.calls.add(KeyOf("twin"+string(entry.Row.Observer()), id)); unclaimed || err != nil {
			_, indexErr := w.calls.add(key)
			return true, errors.Join(err, indexErr)
		}
	}
	return false, nil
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
		if _, err := w.calls.add(row.key); err != nil {
			return err
		}
	}
	if row.alias != 0 {
		if _, err := w.calls.add(row.alias); err != nil {
			return err
		}
	}
	w.tip.Seq, w.tip.Hash = row.seq, row.hash
	w.tip.Newest = max(w.tip.Newest, row.time.UnixMilli())
	w.log.noteTime(w.tip)
	return nil
}

func (w *writer) saveTip() error {
	_, err := w.tipFile.WriteAt(w.tip.encode(), 0)
	return err
}
