package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/stdhook"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

var (
	payload skim.Shape
	fields  = stdhook.Declare(&payload)
)

var moments = map[string]host.Moment{
	"PreToolUse": host.BeforeCall, "SessionStart": host.SessionStart, "Stop": host.TurnEnd, "SessionEnd": host.SessionEnd,
}

type hooks struct{ stdhook.Replies }

func (hooks) Shape() *skim.Shape { return &payload }

func (hooks) Decode(p host.Payload) (host.Event, bool) {
	event, understood := fields.Decode(p, moments)
	if event.Call.Name == shellName {
		event.Call.Tool = shellTool
	}
	// No hook follows a refusal, so the parent's last may be unread when its subagent goes around it.
	if p.Has(fields.AgentID) && event.Moment != host.BeforeCall && len(event.Paths) == 1 {
		event.Paths = append(event.Paths, rolloutsBeside(event.Paths[0], event.Session)...)
	}
	event.Command = fields.Command(p, "UserPromptSubmit")
	return event, understood
}

// rolloutsBeside finds a session's own rollout from a subagent's. Each lies in the folder of the day on which it began.
func rolloutsBeside(subagent, session string) (paths []string) {
	days := []string{filepath.Dir(subagent)}
	if began := timeInID(session); !began.IsZero() {
		days = slices.Compact(append(days, filepath.Join(days[0], "..", "..", "..", began.Format("2006/01/02"))))
	}
	for _, day := range days {
		entries, _ := os.ReadDir(day) // The parent's own hooks still read it.
		for _, entry := range entries {
			if path := filepath.Join(day, entry.Name()); strings.HasSuffix(path, "-"+session+".jsonl") && path != subagent {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
