package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ancestor is a thread whose lines a fork repeats.
type ancestor struct {
	thread
	// isGone reports whether it has no rollout of its own, so that only the fork can tell of its calls.
	isGone func() bool
}

func (d *decoder) addAncestor(t thread) {
	d.ancestors = append(d.ancestors, ancestor{t, sync.OnceValue(func() bool {
		_, found := rolloutOf(t.id, d.Path)
		return !found
	})})
}

// replayTime is how long a fork may take to copy its ancestors' lines, which it stamps anew.
const replayTime = time.Second

// replayedFrom returns the ancestor that made the call in hand, or false if this thread did.
// It returns the zero ancestor for one that cannot be told from the others.
func (d *decoder) replayedFrom() (ancestor, bool) {
	if len(d.ancestors) == 0 {
		return ancestor{}, false
	}
	turnBegan, forked := timeInID(d.currentTurn().id), timeInID(d.id)
	if turnBegan.IsZero() || forked.IsZero() {
		replayed := timeOf(d.Line.Text).Sub(d.opened) < replayTime
		if len(d.ancestors) > 1 {
			return ancestor{}, replayed
		}
		return d.ancestors[0], replayed
	}
	for _, earlier := range d.ancestors {
		if !turnBegan.Before(timeInID(earlier.id)) {
			return earlier, turnBegan.Before(forked)
		}
	}
	return ancestor{}, true
}

// timeInID returns when a version 7 UUID was made, and the zero time for any other id.
func timeInID(id string) time.Time {
	const uuidLength = 36
	if len(id) != uuidLength || id[14] != '7' {
		return time.Time{}
	}
	milliseconds, err := strconv.ParseInt(id[:8]+id[9:13], 16, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds)
}

// rolloutOf finds a thread's rollout from another's. Each lies in the folder of the day on which it began.
func rolloutOf(id, other string) (string, bool) {
	days := []string{filepath.Dir(other)}
	if began := timeInID(id); !began.IsZero() {
		days = slices.Compact(append(days, filepath.Join(days[0], "..", "..", "..", began.Format("2006/01/02"))))
	}
	for _, day := range days {
		entries, _ := os.ReadDir(day) // A scan names a folder that cannot be listed.
		for _, entry := range entries {
			if path := filepath.Join(day, entry.Name()); strings.Contains(entry.Name(), "-"+id+".jsonl") && path != other {
				return path, true
			}
		}
	}
	return "", false
}
