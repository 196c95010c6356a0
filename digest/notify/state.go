package notify

import (
	"errors"
	"os"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// State is how a destination has fared.
type State struct {
	LastSuccess time.Time `json:"last_success,omitzero"`
	LastFailure time.Time `json:"last_failure,omitzero"`
	LastError   string    `json:"last_error,omitempty"`
	// Failing is set from a failure until the next success.
	Failing bool `json:"failing"`
	// Rejected counts the records that a collector has thrown away since it last took them all.
	Rejected int `json:"rejected,omitempty"`
	// RetryAt is the end of the pause that it asked for, in an answer with the status RetryCode.
	RetryAt   time.Time `json:"retry_at,omitzero"`
	RetryCode int       `json:"retry_code,omitempty"`
	// Missed names each recipient that lacks messages which the others took.
	Missed []string `json:"missed,omitempty"`
}

func statePath(s *settings.Settings, to settings.Destination) string {
	return s.StatePath("sends", string(digest.Destination(to.Name))+".json")
}

func outboxPath(s *settings.Settings, to settings.Destination) string {
	return s.StatePath("sends", "outbox", string(digest.Destination(to.Name))+".json")
}

// StateOf returns the zero State for a destination that was never tried.
func StateOf(s *settings.Settings, to settings.Destination) State {
	state := loadState(s, to)
	state.Missed = missedBy(s, to)
	return state
}

func loadState(s *settings.Settings, to settings.Destination) State {
	state, _ := store.Load[State](statePath(s, to)) // The next send writes it afresh.
	state.LastError = events.Line(state.LastError)
	return state
}

func missedBy(s *settings.Settings, to settings.Destination) (lines []string) {
	if to.URL == "" {
		return nil
	}
	entries, _ := store.Load[outbox](outboxPath(s, to))
	for _, entry := range entries {
		lines = append(lines, entry.String())
	}
	return lines
}

// noteOutcome may fail: the caller has the error, and only `status` and the pause are lost.
func noteOutcome(s *settings.Settings, to settings.Destination, sent bool, err error) {
	state := loadState(s, to)
	state.RetryAt, state.RetryCode = time.Time{}, 0
	switch {
	case err != nil:
		state.LastFailure, state.LastError, state.Failing = time.Now(), events.Line(err.Error()), true
		if status, ok := errors.AsType[*StatusError](err); ok && status.RetryAfter > 0 {
			state.RetryAt, state.RetryCode = state.LastFailure.Add(status.RetryAfter), status.Code
		}
		if rejected, ok := errors.AsType[rejection](err); ok {
			state.Rejected += int(rejected)
		}
	case sent:
		state.LastSuccess, state.Failing, state.Rejected = time.Now(), false, 0
	case state.Failing && state.Rejected == 0:
		state.Failing = false // Nothing is waiting, so it was a setting, and that has been mended.
	default:
		return
	}
	_ = store.Save(statePath(s, to), state)
}

func passPath(s *settings.Settings) string { return s.StatePath("sends", "last-pass") }

func notePass(s *settings.Settings) {
	_ = store.Replace(passPath(s), []byte(time.Now().Format(time.RFC3339Nano)))
}

// LastPass returns when [Pass] last ran, or the zero time.
func LastPass(s *settings.Settings) time.Time {
	data, _ := os.ReadFile(passPath(s))
	last, _ := time.Parse(time.RFC3339Nano, string(data))
	return last
}
