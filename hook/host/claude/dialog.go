package claude

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// A session that ends on an approval dialog writes no result for the call, and
// neither does one that ends while a call runs. Only a Notification tells the
// two apart, so it leaves a note of the call's id for SessionEnd to find.

func noteDialog(p host.Payload, transcript string) {
	if call, ok := waitingCall(p, transcript); ok {
		p.SetNote(call.Session, events.Name(call.ID))
	}
}

func abandonedDialog(p host.Payload, transcript string) []hook.Call {
	session := p.Text(fields.Session)
	asked := p.Note(session)
	if asked == "" {
		return nil
	}
	p.SetNote(session, "")
	call, ok := waitingCall(p, transcript)
	if !ok || events.Name(call.ID) != asked {
		return nil
	}
	call.Finding = host.Finding(events.ApprovalTimeout, "user", "the session ended with the approval dialog open")
	return []hook.Call{call}
}

// waitingCall returns the first call of the last message that has not started or ended.
// A subagent's dialog is notified to its parent, whose own call is then under way.
func waitingCall(p host.Payload, transcript string) (hook.Call, bool) {
	var waiting []hook.Call
	var message string
	for line := range strings.Lines(jsonl.Tail(transcript, host.MaxDetailBytes)) {
		if seen := signsOf(line); !seen.call && !seen.result && !strings.Contains(line, `"call-started"`) {
			continue
		}
		switch gjson.Get(line, "type").Str {
		case "assistant":
			if id := gjson.Get(line, "message.id").Str; id != message {
				message, waiting = id, nil
			}
			for _, block := range gjson.Get(line, `message.content.#(type=="tool_use")#`).Array() {
				call := own(fields.Call(p))
				call.Name, call.ID, call.Arguments = block.Get("name").Str, block.Get("id").Str, block.Get("input").Raw
				call.Server, call.Tool = hook.SplitName(call.Name)
				waiting = append(waiting, call)
			}
		case "user", "call-started":
			waiting = slices.DeleteFunc(waiting, func(call hook.Call) bool { return strings.Contains(line, `"`+call.ID+`"`) })
		}
	}
	if len(waiting) == 0 || asksNoApproval(waiting[0].Name) {
		return hook.Call{}, false
	}
	return waiting[0], true
}

// dialogTimeout is how long a hook waits for an approval dialog to be answered.
const dialogTimeout = 10 * time.Minute

// awaitAnswer returns once the call in an approval dialog has started or ended. No event
// that older releases accept follows a "No", so the async hook of its opening waits for it.
func awaitAnswer(ctx context.Context, p host.Payload, transcript string) {
	// The call, like a result, is written a moment after the hook has started.
	host.Poll(ctx, resultTimeout, func() bool { return false })
	var seen store.Stamp
	asked, open := waitingCall(p, transcript)
	host.Poll(ctx, dialogTimeout, func() bool {
		if stamp := store.StampOf(transcript); open && stamp != seen {
			seen = stamp
			call, waiting := waitingCall(p, transcript)
			open = waiting && call.ID == asked.ID
		}
		return !open
	})
}
