package hermes

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// The answer to an approval names no tool, and the owner can override the
// reviewer's. So a denial is held until post_tool_call says what became of the call.
// A session asks one thing at a time.

const (
	resultTimeout   = 3 * time.Second
	overrideTimeout = 10 * time.Minute // Hermes waits up to five for the owner.
)

var denials = map[string]refusal.Finding{"deny": host.Declined, "smart_deny": host.DeniedByReviewer, "timeout": unanswered}

// noteAnswer holds a denial, in place of any earlier answer about the same call.
// It returns the denial of another call, if that one's result never came.
func noteAnswer(p host.Payload, call hook.Call) []hook.Call {
	_, stranded := takeDenial(p, call)
	call.Finding = denials[p.Text(choiceField)]
	if call.Finding.How == "" {
		return stranded
	}
	if call.Name == "" {
		call.Name, call.Arguments = likelyCall(p.Text(patternField), p.Text(commandField))
		call.Tool = call.Name
	}
	wait := resultTimeout
	if call.Finding == host.DeniedByReviewer {
		wait = overrideTimeout
	}
	p.Hold(p.Text(fields.Session), call, wait)
	return stranded
}

// likelyCall goes by what the dialog showed. It stands only if no result comes.
func likelyCall(pattern, command string) (tool, arguments string) {
	switch {
	case pattern == "execute_code":
		return pattern, ""
	case strings.HasPrefix(command, "<write to "):
		return "write_file", ""
	default:
		text, _ := json.Marshal(map[string]string{"command": command})
		return "terminal", string(text)
	}
}

// takeDenial returns the denial that is held for a call, or else the one that another call left.
func takeDenial(p host.Payload, call hook.Call) (denial refusal.Finding, stranded []hook.Call) {
	held, ok := p.Take(p.Text(fields.Session))
	if !ok {
		held, ok = p.Take("") // Older releases give an approval no session.
	}
	switch id := events.Name(call.ID); {
	case !ok:
		return denial, nil
	case cmp.Or(held.ID, id) == cmp.Or(id, held.ID):
		return held.Finding, nil
	default:
		return denial, []hook.Call{held}
	}
}

// settle gives an ended call the denial that was held for it.
func settle(p host.Payload, call *hook.Call) (stranded []hook.Call) {
	denial, stranded := takeDenial(p, *call)
	overridden := denial == host.DeniedByReviewer && (call.Finding.How == "" || call.Finding == host.Failed) && p.Text(statusField) != "cancelled"
	if denial.How != "" && !overridden {
		call.Finding = denial
	}
	return stranded
}
