package settings

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// Live follows the config file for a command that must go on whatever the file
// says. It is safe for concurrent use.
type Live struct {
	home Home
	path string
	warn func(error)

	mu      sync.Mutex
	stamp   store.Stamp
	current *Settings
}

// Live returns the folder's live settings. Each broken version of the file
// costs one call of warn.
func (h Home) Live(warn func(error)) *Live {
	return &Live{home: h, path: h.ConfigPath(), warn: warn}
}

// Current returns the settings in force: the same pointer until the file
// changes. It costs one stat.
func (l *Live) Current() *Settings {
	l.mu.Lock()
	defer l.mu.Unlock()
	stamp := store.StampOf(l.path)
	if l.current != nil && stamp == l.stamp {
		return l.current
	}
	l.stamp = stamp
	loaded, err := l.home.Load()
	if err == nil {
		l.current = loaded
		return loaded
	}
	if l.current == nil {
		l.current = l.home.lastGood()
	}
	if l.current.Unknown {
		l.warn(fmt.Errorf("%w (rows wait, with fixed phrases only, until it is mended)", err))
	} else {
		l.warn(fmt.Errorf("%w (keeping the last good settings)", err))
	}
	return l.current
}

func (h Home) lastGoodPath() string { return h.Path("last-good-settings.json") }

func (h Home) lastGood() *Settings {
	s, err := h.load(h.lastGoodPath())
	if err != nil {
		return h.unknown()
	}
	return s
}

// Unknown returns what to go by while the file cannot be read. It touches no disk.
func (l *Live) Unknown() *Settings { return l.home.unknown() }

func (h Home) unknown() *Settings {
	s := h.Defaults()
	s.RecordReasons, s.Unknown = false, true
	return s
}

// keepLastGood dates the copy like the file, so that most loads only compare
// the dates. It may fail: without the copy, a broken config means fixed phrases.
func (h Home) keepLastGood(recording Recording, version store.Stamp) {
	path := h.lastGoodPath()
	if store.StampOf(path).Modified().Equal(version.Modified()) {
		return
	}
	if data, _ := json.Marshal(recording); store.ReplaceCache(path, data) == nil {
		_ = os.Chtimes(path, time.Time{}, version.Modified())
	}
}

func (h Home) forgetLastGood() { _ = os.Remove(h.lastGoodPath()) }
