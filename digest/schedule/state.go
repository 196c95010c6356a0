package schedule

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// State is what one watcher leaves for the next, and for `status`.
type State struct {
	PID      int       `json:"pid"`
	Started  time.Time `json:"started"`
	Stopped  time.Time `json:"stopped,omitzero"` // Zero while it runs, and if it was killed.
	LastRun  time.Time `json:"last_run"`         // Or the very first start.
	Verified time.Time `json:"verified,omitzero"`

	// Due is the seq up to which every destination should have heard by now.
	Due uint64 `json:"due"`
	// Watched is the time up to which every burst has been seen.
	Watched time.Time `json:"watched"`
	// Alerted has the time of each session's last alert, during its cool-down.
	Alerted map[string]time.Time `json:"alerted,omitempty"`
}

func statePath(home settings.Home) string { return home.Path("watch.json") }
func lockPath(home settings.Home) string  { return home.Path("watch.lock") }

// StateOf returns the zero State if no watcher has run in the folder.
func StateOf(home settings.Home) State {
	var state State
	data, err := os.ReadFile(statePath(home))
	if err != nil || json.Unmarshal(data, &state) != nil {
		return State{}
	}
	return state
}

// Running reports whether a watcher holds the folder now.
func Running(home settings.Home) bool {
	if _, err := os.Stat(lockPath(home)); err != nil {
		return false
	}
	unlock, err := store.Lock(context.Background(), lockPath(home), 0)
	if err == nil {
		unlock()
	}
	return errors.Is(err, store.ErrBusy)
}

// claim makes this the folder's only watcher. It waits out a look by [Running].
func claim(ctx context.Context, home settings.Home) (release func(), err error) {
	release, err = store.Lock(ctx, lockPath(home), 500*time.Millisecond)
	if errors.Is(err, store.ErrBusy) {
		return nil, fmt.Errorf("a watcher is already running for %s (process %d)", home, StateOf(home).PID)
	}
	return release, err
}

// memory is the State of a running watcher. It is safe for concurrent use.
type memory struct {
	home settings.Home

	mu    sync.Mutex
	state State
}

func recall(home settings.Home) *memory {
	state, now := StateOf(home), wallClock()
	state.PID, state.Started, state.Stopped = os.Getpid(), now, time.Time{}
	if state.LastRun.IsZero() {
		state.LastRun, state.Watched = now, now
	}
	if state.Alerted == nil {
		state.Alerted = map[string]time.Time{}
	}
	return &memory{home: home, state: state}
}

// with runs use on the state, which it may change.
func (m *memory) with(use func(*State)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	use(&m.state)
}

// snapshot leaves out Alerted, which is for use inside [memory.with].
func (m *memory) snapshot() (state State) {
	m.with(func(s *State) { state = *s })
	state.Alerted = nil
	return state
}

func (m *memory) save() (err error) {
	m.with(func(s *State) {
		var data []byte
		if data, err = json.Marshal(s); err == nil {
			err = store.Replace(statePath(m.home), data)
		}
	})
	if err != nil {
		return fmt.Errorf("cannot keep the watcher's state: %w", err)
	}
	return nil
}
