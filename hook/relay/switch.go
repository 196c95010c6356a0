package relay

import (
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
)

const (
	// maxSwitchAge is how long a reading stays good. It is less than a command
	// takes to change the switch and exit, so a change applies to the next call.
	maxSwitchAge = 2 * time.Millisecond
	// maxUnchangedAge is how long it stays good while no file seems to change.
	maxUnchangedAge = time.Minute
	// slowReading marks a disk as unwell: no call waits for the reading after it.
	slowReading = 100 * time.Millisecond
	// readingTimeout is what a disk that has just begun to hang costs, once.
	readingTimeout = 250 * time.Millisecond
)

// drillSwitch reads the settings and the drill's switch on a goroutine of their
// own, so that a folder that hangs holds no call. It is safe for concurrent use.
type drillSwitch struct {
	read    func() hook.Drill
	version func() homeVersion // It never waits, and spares most calls a reading.

	mu      sync.Mutex
	last    reading   // The last one that ended.
	checked time.Time // When last was most recently known to hold.
	running *reading  // At most one, so a hang costs one thread.
}

type reading struct {
	started time.Time
	version homeVersion
	done    chan struct{}
	drill   hook.Drill
	slow    bool
}

func newDrillSwitch(read func() hook.Drill, version func() homeVersion) *drillSwitch {
	s := &drillSwitch{read: read, version: version}
	s.next(time.Now())
	return s
}

// state returns the switch as it stands now. If the disk does not say, it is
// off, because no fault of ours may refuse a call.
func (s *drillSwitch) state() hook.Drill {
	for since := time.Now().Add(-maxSwitchAge); ; {
		last, running := s.next(since)
		if running == nil || last.slow && !last.drill.On() {
			return last.drill
		}
		select {
		case <-running.done:
		case <-time.After(time.Until(running.started.Add(readingTimeout))):
			return hook.Drill{}
		}
	}
}

// next returns the last reading and, if it may have been outdated by since, the one to wait for.
func (s *drillSwitch) next(since time.Time) (last reading, running *reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checked.After(since) {
		return s.last, nil
	}
	if s.running != nil {
		return s.last, s.running
	}
	now, version := time.Now(), s.version()
	// A drill that is on can end with no change to a file.
	if version.known && version == s.last.version && !s.last.drill.On() && now.Sub(s.last.started) < maxUnchangedAge {
		s.checked = now
		return s.last, nil
	}
	s.running = &reading{started: now, version: version, done: make(chan struct{})}
	go s.run(*s.running)
	return s.last, s.running
}

func (s *drillSwitch) run(r reading) {
	defer close(r.done)
	r.drill = s.read()
	s.mu.Lock()
	defer s.mu.Unlock()
	// The first reading also loads the settings, so its time says little of the disk.
	r.slow = !s.last.started.IsZero() && time.Since(r.started) > slowReading
	s.last, s.checked, s.running = r, r.started, nil
}
