package events

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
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

func (l *Log) lossDir() string { return l.settings.Home.Path("losses") }

func (c counter) path(dir string) string {
	return filepath.Join(dir, fmt.Sprintf("%s.%s.%d", c.kind, c.owner, c.count))
}

func (l *Log) counters() []counter {
	var counters []counter
	files, _ := os.ReadDir(l.lossDir()) // No folder, no losses.
	for _, file := range files {
		parts := strings.Split(file.Name(), ".")
		if count, err := strconv.ParseUint(parts[len(parts)-1], 10, 64); err == nil && len(parts) == 3 {
			counters = append(counters, counter{Loss(parts[0]), parts[1], count})
		}
	}
	return counters
}

// Lose counts a loss, so that every reader hears of it. If even that fails,
// the caller's warning is all that is left.
func (l *Log) Lose(kind Loss, count int) {
	dir := l.lossDir()
	// A rename fails when another process was first. After a few, start a second counter.
	for range 10 {
		counters := l.counters()
		i := slices.IndexFunc(counters, func(c counter) bool { return c.kind == kind })
		if i < 0 {
			break
		}
		raised := counter{kind, counters[i].owner, counters[i].count + uint64(count)}
		if os.Rename(counters[i].path(dir), raised.path(dir)) == nil {
			return
		}
	}
	_ = os.MkdirAll(dir, store.DirMode)
	_ = os.WriteFile(counter{kind, rand.Text()[:8], uint64(count)}.path(dir), nil, store.FileMode)
}

// Losses returns the counts so far.
func (l *Log) Losses() Losses {
	losses := Losses{}
	for _, c := range l.counters() {
		losses[c.kind] += c.count
	}
	return losses
}
