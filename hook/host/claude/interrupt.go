package claude

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// answersNoDialog reports whether a call that is written as declined was not.
// Older releases use the same words for each call that one key press ends.
func (d *decoder) answersNoDialog(r *result) bool {
	switch {
	case r.byPerson, r.decision.Exists(), !strings.HasPrefix(r.text, declinedOpening), strings.Contains(r.text, "the user said:"):
		return false
	case r.outcome.Str == "User rejected tool use" && asksNoApproval(r.call.Name):
		return true
	default:
		return d.hadStarted(r.call.ID) || d.followsADecline(r.call.Time)
	}
}

func asksNoApproval(tool string) bool {
	return tool == "Agent" || tool == "Task" || tool == "TaskOutput" || tool == "AskUserQuestion"
}

// hadStarted reports whether a call gave a sign of progress, other than of the hooks before it.
func (d *decoder) hadStarted(id string) bool {
	for line := range d.Back(`"` + id + `"`) {
		switch gjson.Get(line.Text, "type").Str {
		case "assistant":
			return false
		case "progress":
			if data := gjson.Get(line.Text, "data"); data.Get("type").Str != "hook_progress" || data.Get("hookEvent").Str == "PostToolUse" {
				return true
			}
		}
	}
	return false
}

// followsADecline reports whether the same key press had just ended another call.
func (d *decoder) followsADecline(ended time.Time) bool {
	const oneKeyPress = 100 * time.Millisecond
	for line := range d.Back(`"tool_use_id"`) {
		if earlier := rowOf(line.Text); earlier.kind == "user" {
			declined := strings.HasPrefix(earlier.content.Get("0.content").Str, declinedOpening)
			return declined && !ended.IsZero() && ended.Sub(host.Time(earlier.timestamp)).Abs() < oneKeyPress
		}
	}
	return false
}
