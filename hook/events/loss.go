package events

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// Loss is a way in which a refusal can have gone unrecorded.
type Loss string

// The losses that are counted.
const (
	Unwritten   Loss = "unwritten"   // A row fitted in neither the log nor the spool.
	Unconfirmed Loss = "unconfirmed" // A relay ended while the disk had yet to answer.
	Uninspected Loss = "uninspected" // A relay passed on a message or a call that was past a limit.
	Unreadable  Loss = "unreadable"  // A host's payload or transcript line was not understood.
	TipLost     Loss = "head-lost"   // The record of where the log ends had to be rebuilt.
)

// Losses counts each kind of loss since the folder was made.
type Losses map[Loss]uint64

// A counter is an empty file named KIND.OWNER.COUNT, and counts by being
// renamed. That needs no lock and no free block, so it works when writing
// a row does not.
type counter struct {
	kind  Loss
	owner string
	count uint64
}

// counterDir is a folder of counters.
type counterDir string

func (l *Log) lossDir() counterDir { return counterDir(l.settings.Home.Path("losses")) }

// spareLossDir holds the counts that a read-only or hung disk would not take, until a
// reader can move them. It is not ok if another user could write there.
func (l *Log) spareLossDir() (dir counterDir, ok bool) {
	path := filepath.Join(os.TempDir(), "tripwire-losses-"+hashOf([]byte(l.settings.Home)).String())
	info, err := os.Lstat(path)
	return counterDir(path), err != nil || info.IsDir() && (info.Mode().Perm() == store.DirMode || runtime.GOOS == "windows")
}

func (d counterDir) path(c counter) string {
	return filepath.Join(string(d), fmt.Sprintf("%s.%s.%d", c.kind, c.owner, c.count))
}

func (d counterDir) counters() []counter {
	var counters []counter
	files, _ := os.ReadDir(string(d)) // No folder, no losses.
	for _, file := range files {
		parts := strings.Split(file.Name(), ".")
		if count, err := strconv.ParseUint(parts[len(parts)-1], 10, 64); err == nil && len(parts) == 3 {
			counters = append(counters, counter{Loss(parts[0]), parts[1], count})
		}
	}
	return counters
}

func (d counterDir) raise(kind Loss, count uint64) error {
	// A rename fails when another process was first. After a few, start a second counter.
	for range 10 {
		counters := d.counters()
		i := slices.IndexFunc(counters, func(c counter) bool { return c.kind == kind })
		if i < 0 {
			break
		}
		raised := counter{kind, counters[i].owner, counters[i].count + count}
		if os.Rename(d.path(counters[i]), d.path(raised)) == nil {
			return nil
		}
	}
	return d.create(counter{kind, rand.Text()[:8], count})
}

func (d counterDir) create(c counter) error {
	return errors.Join(os.MkdirAll(string(d), store.DirMode), os.WriteFile(d.path(c), nil, store.FileMode))
}

// Lose counts a loss, so that every reader hears of it. If that fails in the
// temporary folder too, the caller's warning is all that is left.
func (l *Log) Lose(kind Loss, count int) {
	if l.lossDir().raise(kind, uint64(count)) != nil {
		l.LoseElsewhere(kind, count)
	}
}

// LoseElsewhere is [Log.Lose] that touches only the temporary folder.
func (l *Log) LoseElsewhere(kind Loss, count int) {
	// A spare counter is never renamed, so that it can be moved by its name.
	if spare, ok := l.spareLossDir(); ok {
		_ = spare.create(counter{kind, rand.Text()[:8], uint64(count)})
	}
}

// Losses returns the counts so far.
func (l *Log) Losses() Losses {
	var waiting []counter
	spare, ok := l.spareLossDir()
	if ok {
		waiting = spare.counters()
	}
	for _, c := range waiting {
		if l.lossDir().create(c) == nil {
			_ = os.Remove(spare.path(c))
		}
	}
	losses := Losses{}
	kept := l.lossDir().counters()
	for _, c := range kept {
		losses[c.kind] += c.count
	}
	for _, c := range waiting {
		if !slices.ContainsFunc(kept, func(moved counter) bool { return moved.owner == c.owner }) {
			losses[c.kind] += c.count
		}
	}
	return losses
}
