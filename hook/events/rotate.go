package events

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// stampLayout is the time in the name that lumberjack gives a rotated file.
const stampLayout = "2006-01-02T15-04-05.000"

func (l *Log) rotatedPath(stamp time.Time) string {
	ext := filepath.Ext(l.path)
	return strings.TrimSuffix(l.path, ext) + "-" + stamp.UTC().Format(stampLayout) + ext
}

// stampOf reports whether name is one of this log's rotated files, and of when.
func (l *Log) stampOf(name string) (time.Time, bool) {
	ext := filepath.Ext(l.path)
	rest, hasPrefix := strings.CutPrefix(name, strings.TrimSuffix(filepath.Base(l.path), ext)+"-")
	rest, hasExt := strings.CutSuffix(rest, ext)
	if !hasPrefix || !hasExt {
		return time.Time{}, false
	}
	stamp, err := time.Parse(stampLayout, rest)
	return stamp, err == nil
}

// The keys of the warnings that the log is outgrowing its retention.
const (
	notRotated = "log not rotated"
	notRemoved = "old log not removed"
)

// tryRotation reports whether the live file is a new one. If not, it warns every reader.
func (w *writer) tryRotation(limit int64) bool {
	err := w.rotate()
	if err == nil {
		return true
	}
	// Windows cannot rename a file while another program, such as a virus scanner, has it open. A later writer will.
	if runtime.GOOS != "windows" || w.tip.Size > limit+limit/10 {
		w.warn(notRotated, "the log cannot be rotated, so it grows past its retention", err)
	}
	return false
}

func (w *writer) warn(key, what string, cause error) {
	w.trouble = fmt.Errorf("%s: %w", what, cause)
	fix := "let tripwire create, rename and remove files in " + filepath.Dir(w.log.path)
	_ = w.log.Warn(Warning{Key: key, What: w.trouble.Error(), Fix: fix}) // The writer's caller hears of it in any case.
}

// rotate has lumberjack retire the live file and remove the oldest. It never
// has lumberjack write, which loses rows when there are several processes.
func (w *writer) rotate() error {
	if err := errors.Join(w.sync(), w.restamp(), w.noteRetention()); err != nil {
		return err
	}
	_ = w.live.Close()
	rotator := rotatorFor(w.log.path, w.log.settings.Retention.MaxFiles-1)
	rotateErr := errors.Join(rotator.Rotate(), rotator.Close())
	var err error
	w.live, err = store.OpenToAppend(w.log.path)
	w.tip.Size = w.log.liveSize()
	if err := errors.Join(rotateErr, err); err != nil {
		w.expired = nil
		return err
	}
	return errors.Join(w.saveTip(), w.pruneCalls())
}

// restamp dates every rotated file before now. Their names are their order, for
// readers and for retention, and a clock that stepped back would upset it.
func (w *writer) restamp() error {
	rotated, err := w.log.rotatedFiles()
	if err != nil {
		return err
	}
	var renames [][2]string
	ceiling := time.Now().Truncate(time.Millisecond)
	for _, file := range slices.Backward(rotated) {
		ceiling = ceiling.Add(-time.Millisecond)
		if stamp, _ := w.log.stampOf(file.name()); !stamp.After(ceiling) {
			break
		}
		renames = append(renames, [2]string{file.path, w.log.rotatedPath(ceiling)})
	}
	// Oldest first, so that the order holds at every step and no name is taken.
	for _, rename := range slices.Backward(renames) {
		if err := os.Rename(rename[0], rename[1]); err != nil {
			return err
		}
	}
	return nil
}

// noteRetention records which rows this rotation will take, before they go, so
// that no reader mistakes them for rows that someone removed.
func (w *writer) noteRetention() error {
	view, err := w.log.look()
	if err != nil {
		return err
	}
	defer view.close()
	excess := len(view.files) - (w.log.settings.Retention.MaxFiles - 1)
	if excess <= 0 {
		return nil
	}
	for _, file := range view.files[:excess] {
		w.expired = append(w.expired, file.path)
	}
	if oldest, ok := view.rowFrom(place{file: excess}); ok {
		w.tip.First = max(w.tip.First, min(oldest.row.Seq, w.tip.Seq))
	}
	return w.saveTip()
}

// finishRetention removes what lumberjack has not yet. It works in the
// background, which a short process does not wait for, and reports no failure.
func (w *writer) finishRetention() {
	for _, path := range w.expired {
		if err := ignoreMissing(os.Remove(path)); err != nil && runtime.GOOS != "windows" {
			w.warn(notRemoved, "an old log file cannot be removed, so the log grows past its retention", err)
			return
		}
	}
	if len(w.expired) > 0 {
		w.log.Withdraw(notRemoved)
	}
}

// rotators are kept, because each lumberjack.Logger has a goroutine that never ends.
var rotators sync.Map

func rotatorFor(path string, keep int) *lumberjack.Logger {
	type key struct {
		path string
		keep int
	}
	rotator, _ := rotators.LoadOrStore(key{path, keep}, &lumberjack.Logger{Filename: path, MaxBackups: keep})
	return rotator.(*lumberjack.Logger)
}
