package host

import (
	"context"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Hearing is what has been heard from one host.
type Hearing struct {
	// Last is when one of its hooks last ran. Zero means never. The check
	// before a call writes nothing, so it does not count.
	Last           time.Time
	Unreadable     uint64    // Payloads and transcript lines that were not understood.
	LastUnreadable time.Time // When the last of them was met.
}

func hearingPath(s *settings.Settings, name, kind string) string {
	return s.Home.Path("hosts", name+"."+kind)
}

// Heard returns what has been heard from the host of that name.
func Heard(s *settings.Settings, name string) Hearing {
	var hearing Hearing
	if info, err := os.Stat(hearingPath(s, name, "heard")); err == nil {
		hearing.Last = info.ModTime()
	}
	if info, err := os.Stat(hearingPath(s, name, "unreadable")); err == nil {
		count, _ := store.ReadText(hearingPath(s, name, "unreadable"))
		hearing.Unreadable, _ = strconv.ParseUint(string(count), 10, 64)
		hearing.LastUnreadable = info.ModTime()
	}
	return hearing
}

// atWorkFor is how long after its last hook a host is taken to be in mid-turn.
const atWorkFor = 5 * time.Minute

// AtWork returns the hosts that may be refusing calls now, with no hook to follow.
func AtWork(s *settings.Settings) []*Host {
	return slices.DeleteFunc(All(), func(h *Host) bool {
		return !h.refusesUnheard || time.Since(Heard(s, h.Name).Last).Abs() > atWorkFor
	})
}

// noteHeard may fail: status then says that the host has been silent.
func (h *Host) noteHeard(s *settings.Settings) {
	path, now := hearingPath(s, h.Name, "heard"), time.Now()
	if os.Chtimes(path, now, now) != nil {
		_ = store.ReplaceCache(path, nil)
	}
}

// notUnderstood counts input for status and for every reader. It calls count
// under a lock, so that two hooks that met the same input can count it once.
func (h *Host) notUnderstood(recorder *hook.Recorder, count func() int) {
	const patience = 100 * time.Millisecond
	s, _ := recorder.InForce()
	// Without the lock, counting twice is better than not at all.
	if unlock, err := store.Lock(context.Background(), hearingPath(s, h.Name, "lock"), patience); err == nil {
		defer unlock()
	}
	if n := count(); n > 0 {
		recorder.Lose(events.Unreadable, n)
		total := Heard(s, h.Name).Unreadable + uint64(n)
		_ = store.ReplaceCache(hearingPath(s, h.Name, "unreadable"), strconv.AppendUint(nil, total, 10))
	}
}
