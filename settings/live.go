package settings

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// Live follows the config file for a command that must go on whatever the file
// says. It is safe for concurrent use.
type Live struct {
	home Home
	warn func(error) // Nil if there is no file to follow.

	mu      sync.Mutex
	seen    version
	current *Settings
}

// version is the content of the file, or why it could not be read.
type version struct{ text, trouble string }

// Live returns the folder's live settings. Each broken version of the file
// costs one call of warn.
func (h Home) Live(warn func(error)) *Live {
	return &Live{home: h, warn: warn}
}

// Fixed returns live settings that stay as s is.
func (s *Settings) Fixed() *Live { return &Live{home: s.Home, current: s} }

// Current returns the settings in force: the same pointer until the file
// changes. It reads the file, since a date and a size can stay the same.
func (l *Live) Current() *Settings {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.warn == nil {
		return l.current
	}
	text, err := l.home.readConfig()
	seen := version{string(text), fmt.Sprint(err)}
	if l.current != nil && seen == l.seen {
		return l.current
	}
	l.seen = seen
	loaded, err := l.home.settingsFrom(text, err)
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
	s := h.Defaults()
	text, err := store.ReadText(h.lastGoodPath())
	if err != nil || len(text) == 0 || s.decode(text) != nil {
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

// keepLastGood leaves no copy rather than a stale one. Without one, a broken
// config means fixed phrases.
func (h Home) keepLastGood(recording Recording) {
	data, _ := json.Marshal(recording) // It was decoded from JSON.
	if kept, _ := store.ReadText(h.lastGoodPath()); !bytes.Equal(kept, data) && store.ReplaceCache(h.lastGoodPath(), data) != nil {
		h.forgetLastGood()
	}
}

func (h Home) forgetLastGood() { _ = os.Remove(h.lastGoodPath()) }
