// Package runs is how a `tripwire run` and the hooks, relays and `record` beneath
// it find each other. A run has a private temporary folder, and they append a
// [Message] there for each session and row that they see.
//
// [Run.Open] is the run's side, and [Above] theirs.
package runs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/proctree"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Variable has the names of the runs above a process, the outermost first.
const Variable = "TRIPWIRE_RUN"

// Run is one `tripwire run`.
type Run struct {
	// Name starts with its process id.
	Name string `json:"-"`
	// Home is its folder, for a process whose host has hidden TRIPWIRE_HOME.
	Home settings.Home `json:"home"`
	// Project, if it is set, is that of every row beneath it.
	Project string `json:"project,omitempty"`

	dir string
}

// NewName returns a name for this process's run.
func NewName() string { return strconv.Itoa(os.Getpid()) + "-" + rand.Text()[:8] }

// Export names the run to the processes that this one starts.
func Export(name string) {
	_ = os.Setenv(Variable, strings.TrimSpace(os.Getenv(Variable)+" "+name)) // Both are valid.
}

// TempDirs returns where a run may keep its files, the best first. A container
// whose root is read-only often has nothing but shared memory.
func TempDirs() []string {
	if runtime.GOOS == "windows" {
		return []string{os.TempDir()}
	}
	return slices.Compact([]string{os.TempDir(), "/tmp", "/dev/shm"})
}

func registryIn(temp string) string {
	return filepath.Join(temp, "tripwire-runs-"+strconv.Itoa(os.Getuid()))
}

func (r *Run) path(name string) string { return filepath.Join(r.dir, name) }

// Open makes the run's folder. Until end is called, or the process dies, the run can be found.
func (r *Run) Open() (end func(), err error) {
	for _, temp := range TempDirs() {
		if end, err = r.openIn(registryIn(temp)); err == nil {
			return end, nil
		}
	}
	return nil, err
}

func (r *Run) openIn(registry string) (end func(), err error) {
	if err := os.MkdirAll(registry, store.DirMode); err != nil {
		return nil, err
	}
	if !isPrivate(registry) {
		return nil, fmt.Errorf("%s is not this user's alone", registry)
	}
	r.dir = filepath.Join(registry, r.Name)
	unlock, err := store.Lock(context.Background(), r.path("lock"), 0)
	if err != nil {
		return nil, err
	}
	return func() { unlock(); tidy() }, store.SaveCache(r.path("run.json"), r)
}

// tidy removes the folders of the runs that have ended. While any run goes on
// they stay for a time, so that it can still learn which sessions were theirs.
func tidy() {
	const keptFor = 10 * time.Minute
	all := All()
	busy := slices.ContainsFunc(all, (*Run).IsLive)
	for _, run := range all {
		if !busy || !run.IsLive() && time.Since(run.LastHeard()) > keptFor {
			_ = os.RemoveAll(run.dir)
		}
	}
}

// All returns this user's runs, by name alone. Some may have ended.
func All() []*Run {
	var all []*Run
	for _, temp := range TempDirs() {
		registry := registryIn(temp)
		if !isPrivate(registry) {
			continue
		}
		entries, _ := os.ReadDir(registry)
		for _, entry := range entries {
			run := &Run{Name: entry.Name(), dir: filepath.Join(registry, entry.Name())}
			if _, err := os.Stat(run.path("run.json")); err == nil { // It is written once the lock is held.
				all = append(all, run)
			}
		}
	}
	return all
}

// IsLive reports whether the run is still going on.
func (r *Run) IsLive() bool {
	unlock, err := store.Lock(context.Background(), r.path("lock"), 0)
	if err == nil {
		unlock()
	}
	return errors.Is(err, store.ErrBusy)
}

// Above returns the runs that this process is beneath, the innermost first. Some
// hosts give a server only a few variables, so without [Variable] it goes by its
// ancestors. It never waits long, whatever the temporary folder does.
func Above() Runs {
	const timeout = 500 * time.Millisecond
	found := make(chan Runs, 1)
	go func() { found <- above() }()
	select {
	case runs := <-found:
		return runs
	case <-time.After(timeout):
		return nil
	}
}

func above() (runs Runs) {
	all := All()
	if len(all) == 0 {
		return nil
	}
	names := strings.Fields(os.Getenv(Variable))
	if slices.Reverse(names); len(names) == 0 {
		for _, pid := range proctree.Ancestors() {
			names = append(names, strconv.Itoa(pid)+"-")
		}
	}
	for _, name := range names {
		for _, run := range all {
			if !strings.HasPrefix(run.Name, name) || !run.IsLive() {
				continue
			}
			if about, err := store.Load[Run](run.path("run.json")); err == nil {
				run.Home, run.Project = about.Home, about.Project
				runs = append(runs, run)
			}
		}
	}
	return runs
}
