package events

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// Warning says that something keeps refusals from being seen or told. Any
// process can raise one, and each reader hears of it once. Its words are ours:
// they may name a host, a session or a file, and never quote a call.
type Warning struct {
	// Key names the condition, such as "unwired claude-code". While a warning
	// stands, raising its key again changes nothing.
	Key  string `json:"key"`
	What string `json:"what"`
	Fix  string `json:"fix"`
	// Lasting marks a condition that is a problem until [Log.Withdraw] ends it.
	// Any other warning is of something past, and is one only until it is heard.
	Lasting bool `json:"lasting,omitempty"`

	// [Log.Warn] sets these.
	ID     string    `json:"id"`
	Raised time.Time `json:"raised"`
}

func (w Warning) String() string { return w.What + "; " + w.Fix }

// Past warnings go once there are more than this, the oldest first.
const maxPastWarnings = 200

const maxWarningText = 600

func (l *Log) warningDir() string { return l.settings.Home.Path("warnings") }

func (l *Log) warningPath(key string) string {
	return filepath.Join(l.warningDir(), hashOf([]byte(key)).String()+".json")
}

// Warn raises a warning, unless its key stands already.
func (l *Log) Warn(w Warning) error {
	path := l.warningPath(w.Key)
	if _, err := store.Load[Warning](path); err == nil {
		return nil
	}
	past := slices.DeleteFunc(l.Warnings(), func(w Warning) bool { return w.Lasting })
	for _, old := range past[:max(len(past)-maxPastWarnings, 0)] {
		l.Withdraw(old.Key)
	}
	w.ID, w.Raised = rand.Text()[:8], time.Now()
	return store.Save(path, w)
}

// Restate is [Log.Warn] for words that change, as a count does. A warning that
// stands gets the new ones, and is still no news to those who have heard it.
func (l *Log) Restate(w Warning) error {
	standing, err := store.Load[Warning](l.warningPath(w.Key))
	if err != nil {
		return l.Warn(w)
	}
	standing.What = w.What
	return store.Save(l.warningPath(w.Key), standing)
}

// Withdraw ends a warning, if it stands. Should the condition come back, it is news again.
func (l *Log) Withdraw(key string) { _ = os.Remove(l.warningPath(key)) }

// Warnings returns those that stand, oldest first, as printable lines.
func (l *Log) Warnings() []Warning {
	var warnings []Warning
	files, _ := os.ReadDir(l.warningDir()) // Most logs never need the folder.
	for _, file := range files {
		if w, err := store.Load[Warning](filepath.Join(l.warningDir(), file.Name())); err == nil && strings.HasSuffix(file.Name(), ".json") {
			w.What, w.Fix = lineWithin(w.What, maxWarningText), lineWithin(w.Fix, maxWarningText)
			warnings = append(warnings, w)
		}
	}
	slices.SortFunc(warnings, func(a, b Warning) int { return cmp.Or(a.Raised.Compare(b.Raised), strings.Compare(a.Key, b.Key)) })
	return warnings
}

// warn passes on the standing warnings that this reader has not heard of.
func (r *Reading) warn(standing []Warning, heard []string) {
	r.Next.Warned = nil
	for _, w := range standing {
		if r.Next.Warned = append(r.Next.Warned, w.ID); !slices.Contains(heard, w.ID) {
			r.Warnings = append(r.Warnings, w)
		}
	}
}
