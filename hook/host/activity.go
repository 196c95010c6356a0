package host

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Activity is what has been heard from one host.
type Activity struct {
	// Last is when one of its hooks last ran. Zero means never. The check
	// before a call writes nothing, so it does not count.
	Last           time.Time
	Unreadable     uint64    // Payloads and transcript lines that were not understood.
	LastUnreadable time.Time // When the last of them was met.
}

func (h *Host) activityPath(s *settings.Settings, kind string) string {
	return s.Home.Path("hosts", h.Name+"."+kind)
}

// Activity returns what has been heard from the host.
func (h *Host) Activity(s *settings.Settings) Activity {
	var activity Activity
	if info, err := os.Stat(h.activityPath(s, "heard")); err == nil {
		activity.Last = info.ModTime()
	}
	if info, err := os.Stat(h.activityPath(s, "unreadable")); err == nil {
		activity.Unreadable, _ = store.Load[uint64](h.activityPath(s, "unreadable"))
		activity.LastUnreadable = info.ModTime()
	}
	return activity
}

// noteHeard also leaves the watcher the paths at which the host is at work. It
// may fail: status then says that the host has been silent.
func (h *Host) noteHeard(s *settings.Settings, at Transcripts) {
	path, now := h.activityPath(s, "heard"), time.Now()
	text, _ := json.Marshal(at)
	if old, _ := store.ReadText(path); !bytes.Equal(old, text) || os.Chtimes(path, now, now) != nil {
		_ = store.ReplaceCache(path, text)
	}
}

// countNotUnderstood may fail: the readers are warned in any case.
func (h *Host) countNotUnderstood(s *settings.Settings, count int) {
	const lockTimeout = 100 * time.Millisecond
	if unlock, err := store.Lock(context.Background(), h.activityPath(s, "lock"), lockTimeout); err == nil {
		defer unlock()
	}
	_ = store.SaveCache(h.activityPath(s, "unreadable"), h.Activity(s).Unreadable+uint64(count))
}
