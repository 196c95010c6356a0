package host

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// A session that ends on an approval dialog writes no result for the call, and
// neither does one that ends while a call runs. Only a Notification tells the
// two apart, so it leaves a note of the call's id for SessionEnd to find.

var notificationField = payloadShape.Whole(maxNameBytes, "notification_type")

func dialogPath(s *settings.Settings, h *Host, p *payload) string {
	return h.cursorPath(s, p.text(transcriptField)) + ".dialog"
}

func noteDialog(s *settings.Settings, h *Host, p *payload) {
	if call, ok := waitingCall(p); ok && p.text(notificationField) == "permission_prompt" {
		_ = store.ReplaceCache(dialogPath(s, h, p), []byte(events.Name(call.ID)))
	}
}

func abandonedDialog(s *settings.Settings, h *Host, p *payload) []hook.Call {
	asked, err := store.ReadText(dialogPath(s, h, p))
	if err != nil {
		return nil
	}
	_ = os.Remove(dialogPath(s, h, p))
	call, ok := waitingCall(p)
	if !ok || events.Name(call.ID) != string(asked) {
		return nil
	}
	call.Source, call.Time = h.Name, time.Now()
	call.Finding = finding(events.ApprovalTimeout, "user", "the session ended with the approval dialog open")
	return []hook.Call{call}
}

// waitingCall returns the first call of the last message that has not started or ended.
// A subagent's dialog is notified to its parent, whose own call is then under way.
func waitingCall(p *payload) (hook.Call, bool) {
	var waiting []hook.Call
	var message string
	for line := range strings.Lines(tailOf(p.text(transcriptField), maxDetailBytes)) {
		if seen := claudeSigns(line); !seen.call && !seen.result && !strings.Contains(line, `"call-started"`) {
			continue
		}
		switch gjson.Get(line, "type").Str {
		case "assistant":
			if id := gjson.Get(line, "message.id").Str; id != message {
				message, waiting = id, nil
			}
			for _, block := range gjson.Get(line, `message.content.#(type=="tool_use")#`).Array() {
				call := hook.Call{Name: block.Get("name").Str, ID: block.Get("id").Str, GlobalID: true, Session: p.text(sessionField)}
				call.Server, call.Tool = splitName(call.Name)
				waiting = append(waiting, call)
			}
		case "user", "call-started":
			waiting = slices.DeleteFunc(waiting, func(call hook.Call) bool { return strings.Contains(line, `"`+call.ID+`"`) })
		}
	}
	if len(waiting) == 0 || waiting[0].Name == "Agent" || waiting[0].Name == "Task" || waiting[0].Name == "AskUserQuestion" {
		return hook.Call{}, false
	}
	return waiting[0], true
}
