// Package drill proves the alarm. Its switch makes the relays and hosts refuse
// one tool, and its rehearsal follows one refusal from the wire to each destination.
package drill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/early"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// timer is a drill that ends by itself.
type timer struct {
	Tool  string    `json:"tool"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

func timerPath(home settings.Home) string { return home.Path(early.TimerFile) }

// On refuses a tool for a while, in place of any earlier timed drill.
func On(home settings.Home, tool string, length time.Duration) error {
	now := time.Now()
	return store.Save(timerPath(home), timer{Tool: strings.TrimSpace(tool), From: now, Until: now.Add(length)})
}

// Off ends the timed drill. It cannot end one that the config sets.
func Off(home settings.Home) error {
	if err := os.Remove(timerPath(home)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// State returns the switch as it stands now. In any doubt it is off, because no
// fault of ours may refuse a call.
func State(s *settings.Settings) hook.Drill {
	var state hook.Drill
	var notices []string
	if tool := strings.TrimSpace(s.DrillTool); tool != "" {
		state.Tools = append(state.Tools, tool)
		notices = append(notices, fmt.Sprintf("%s is refused until drill_tool is cleared", events.Name(tool)))
	}
	if t, ok := runningTimer(s.Home); ok {
		state.Tools = append(state.Tools, t.Tool)
		notices = append(notices, fmt.Sprintf("%s is refused until %s, or `tripwire drill off`",
			events.Name(t.Tool), t.Until.Local().Format("Jan 2 15:04 MST")))
	}
	if state.On() {
		state.Notice = "The drill is on: " + strings.Join(notices, "; ") + "."
	}
	return state
}

func runningTimer(home settings.Home) (timer, bool) {
	t, err := store.Load[timer](timerPath(home))
	if err != nil {
		return t, false
	}
	// A clock that steps far back must not stretch the drill.
	now := time.Now()
	return t, t.Tool != "" && now.Before(t.Until) && now.After(t.From.Add(-time.Minute))
}

// NoteConfig lets later hooks end early, if the config is sound and sets no drill.
// It may fail: they then load the config themselves.
func NoteConfig(home settings.Home) {
	before, _ := early.Fingerprint(string(home))
	s, err := home.Load()
	if err != nil || strings.TrimSpace(s.DrillTool) != "" {
		return
	}
	// The note must be of the very files that were loaded.
	after, _ := early.Fingerprint(string(home))
	if before != "" && before == after {
		_ = store.ReplaceCache(home.Path(early.NoDrillFile), []byte(before))
	}
}
