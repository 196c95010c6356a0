package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/digest/schedule"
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
	// Due is the log's last seq at a scheduled run that some destination has yet to be served.
	Due uint64 `json:"due"`
}

func statePath(home settings.Home) string { return home.Path("watch.json") }
func lockPath(home settings.Home) string  { return home.Path("watch.lock") }

// StateOf returns the zero State if no watcher has run in the folder.
func StateOf(home settings.Home) State {
	state, _ := store.Load[State](statePath(home)) // The next watcher writes it afresh.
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

// stateStore is the State of a running watcher. It is safe for concurrent use.
type stateStore struct {
	home    settings.Home
	journal *journal

	mu    sync.Mutex
	state State
}

func openState(home settings.Home, j *journal) *stateStore {
	s := &stateStore{home: home, journal: j, state: StateOf(home)}
	s.update(func(state *State) {
		state.PID, state.Started, state.Stopped = os.Getpid(), schedule.Now(), time.Time{}
		if state.LastRun.IsZero() {
			state.LastRun = state.Started
		}
	})
	return s
}

func (s *stateStore) get() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// update changes the state and saves it. If it cannot be saved, the watcher goes on from memory.
func (s *stateStore) update(change func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
	err := store.Save(statePath(s.home), s.state)
	if err != nil {
		err = fmt.Errorf("cannot keep the watcher's state in %s: %s", s.home, store.Cause(err))
	}
	s.journal.note("state", err)
}
