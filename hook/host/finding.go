package host

import (
	"strings"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// Findings that several hosts have in common.
var (
	Declined         = Finding(events.ApprovalDenied, "user", "declined in the approval dialog")
	NobodyToAsk      = Finding(events.ApprovalDenied, "headless", "it needed an approval, and nobody could be asked")
	DeniedByHook     = Finding(events.ApprovalDenied, "permission-hook", "a hook denied the approval")
	DeniedByReviewer = Finding(events.ApprovalDenied, "auto-review", "the automatic reviewer said no")
	DeniedByRule     = Finding(events.HookRefused, "deny-rule", "a deny rule in the permission settings")
	AutoBlocked      = Finding(events.HookRefused, "auto-mode", "blocked by the auto mode classifier")
	InPlanMode       = Finding(events.HookRefused, "plan-mode", "not allowed in plan mode")
	BlockedEarly     = Finding(events.HookRefused, "pre-tool-hook", "blocked by a hook")
	HookFailed       = Finding(events.HookRefused, "pre-tool-hook", "a hook failed, which blocks the call")
	Withheld         = Finding(events.HookRefused, "post-tool-hook", "it ran, and a hook withheld its result")
	NotOffered       = refusal.Finding{How: events.NotOffered}
	TimedOut         = refusal.Finding{How: events.Timeout}
	Failed           = refusal.Finding{How: events.Error}
)

// Finding returns a refusal with fixed words of our own.
func Finding(how events.How, by, phrase string) refusal.Finding {
	return refusal.Finding{How: how, By: by, Phrase: phrase}
}

// Because adds a guard's reason, which the recorder masks. It must never be a person's words.
func Because(f refusal.Finding, reason string) refusal.Finding {
	f.Reason = reason
	return f
}

// FlattenedAnswer is an MCP server's successful result, of which a host has kept only the text.
func FlattenedAnswer(tool, text string) refusal.Answer {
	answer := refusal.Answer{Text: text}
	// The rules know a file that was read by its structured twin.
	if strings.HasPrefix(tool, "read_") {
		answer.Data = "{}"
	}
	return answer
}

// Marker is how a host opens its own account of a refusal.
type Marker struct {
	Opening  string
	Finding  refusal.Finding
	Reasoned bool // What follows is the guard's reason.
}

// Markers are tried in order, and only on text that the host wrote itself.
type Markers []Marker

// Match returns the finding of the first marker that opens text.
func (m Markers) Match(text string) (refusal.Finding, bool) {
	for _, marker := range m {
		if rest, ok := strings.CutPrefix(text, marker.Opening); ok && marker.Reasoned {
			return Because(marker.Finding, rest), true
		} else if ok {
			return marker.Finding, true
		}
	}
	return refusal.Finding{}, false
}

// SplitName takes mcp__SERVER__TOOL apart. A built-in tool has no server.
func SplitName(name string) (server, tool string) {
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		if server, tool, ok := strings.Cut(rest, "__"); ok {
			return server, tool
		}
	}
	return "", name
}
