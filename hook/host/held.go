package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// held is a refused call, without its arguments, that waits for a later hook to say more of it.
type held struct {
	Call hook.Call `json:"call"`
	Due  time.Time `json:"due"`
}

func heldFolder(s *settings.Settings) string { return s.Home.Path("hosts", "held") }

func (p Payload) heldPath(session string) string {
	s, _ := p.recorder.InForce()
	return filepath.Join(heldFolder(s), p.host.sessionKey(session)+".json")
}

// Hold keeps one refused call of a session out of the log, for [Payload.Take].
// If no hook takes it in time, [ReleaseHeld] records it as it is.
func (p Payload) Hold(session string, call hook.Call, wait time.Duration) {
	kept := hook.Call{
		Name: events.Name(call.Name), ID: events.Name(call.ID), Session: events.Name(call.Session), Folder: call.Folder,
		Time: time.Now(), Aim: p.recorder.AimOf(&call).Aim, Finding: Because(call.Finding, ""),
	}
	kept.Call = refusal.Call{Tool: kept.Name, ArgumentsLost: true}
	p.host.own(&kept)
	if store.Save(p.heldPath(session), held{kept, kept.Time.Add(wait)}) != nil {
		p.recorder.Record(kept)
	}
}

// Take returns the call that is held for a session. It is then the caller's to record.
func (p Payload) Take(session string) (hook.Call, bool) {
	path := p.heldPath(session)
	kept, err := store.Load[held](path)
	return kept.Call, err == nil && os.Remove(path) == nil
}

// ReleaseHeld records the held calls whose later hook never came.
func ReleaseHeld(recorder *hook.Recorder, s *settings.Settings) {
	files, _ := os.ReadDir(heldFolder(s)) // Nearly always there is no such folder.
	for _, file := range files {
		path := filepath.Join(heldFolder(s), file.Name())
		kept, err := store.Load[held](path)
		if filepath.Ext(path) != ".json" || errors.Is(err, fs.ErrNotExist) || time.Now().Before(kept.Due) {
			continue
		}
		switch {
		case os.Remove(path) != nil: // Another process has it.
		case err != nil:
			recorder.Lose(events.Unreadable, 1)
		default:
			recorder.Record(kept.Call)
		}
	}
}
