package events

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// The spool is in the home folder, which is known even when the config is
// broken, and may be writable when the log is not.
func (l *Log) spoolDir() string { return l.settings.Home.Path("spool") }

func (l *Log) spool(entries []Entry) error {
	data, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%020d-%s.json", time.Now().UnixNano(), rand.Text()[:8])
	return store.Replace(filepath.Join(l.spoolDir(), name), data)
}

// spooled returns the spool's files, oldest first.
func (l *Log) spooled() []string {
	var paths []string
	files, _ := os.ReadDir(l.spoolDir()) // Most logs never need the folder.
	for _, file := range files {
		if file.Type().IsRegular() && strings.HasSuffix(file.Name(), ".json") {
			paths = append(paths, filepath.Join(l.spoolDir(), file.Name()))
		}
	}
	return paths
}

var errBadSpoolFile = errors.New("not a spool file")

func readSpoolFile(path string) ([]Entry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	if json.Unmarshal(data, &entries) != nil {
		return nil, errBadSpoolFile
	}
	for i := range entries {
		entries[i].Row.clean()
	}
	return entries, nil
}

// drainSpool removes files only once their rows are synced. If it is killed in
// between, the index of calls keeps them from being stored twice.
func (w *writer) drainSpool() error {
	for paths := range slices.Chunk(w.log.spooled(), 256) {
		for _, path := range paths {
			entries, err := readSpoolFile(path)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				w.log.Lose(Unwritten, 1)
				_ = os.Rename(path, path+".unreadable")
			}
			if _, _, err := w.append(entries, true); err != nil {
				return err
			}
		}
		if err := w.sync(); err != nil {
			return err
		}
		for _, path := range paths {
			_ = os.Remove(path)
		}
	}
	return nil
}

// Backlog is rows that are safe in the spool but cannot get into the log.
type Backlog struct {
	Rows  int
	Cause error
}

func (b Backlog) String() string {
	return fmt.Sprintf("%s could not be written to the log, and must wait: %s", Plural(b.Rows, "row"), Line(fmt.Sprint(b.Cause)))
}

// settle lets a reader finish what writers could not: empty the spool, and
// adopt the rows of one that was killed.
func (l *Log) settle() Backlog {
	waiting := l.spooled()
	timeout := readerTimeout
	before, known := l.readTip()
	if len(waiting) == 0 {
		if before.Size == l.liveSize() && (known || !l.isRegistered()) {
			return Backlog{}
		}
		timeout = 0 // A live writer is most likely at work.
	}
	backlog := Backlog{Cause: l.write(timeout, func(*writer) error { return nil })}
	// A writer that is at work empties the spool when it next takes the lock, so it gets a second wait.
	if after, _ := l.readTip(); errors.Is(backlog.Cause, store.ErrBusy) && after.Seq > before.Seq {
		backlog.Cause = l.write(timeout, func(*writer) error { return nil })
	}
	for _, path := range waiting {
		entries, _ := readSpoolFile(path) // Normally it is gone by now.
		backlog.Rows += len(entries)
	}
	if backlog.Rows == 0 || backlog.Cause == nil {
		return Backlog{}
	}
	return backlog
}

func (l *Log) liveSize() int64 {
	if info, err := os.Lstat(l.path); err == nil {
		return info.Size()
	}
	return 0
}
