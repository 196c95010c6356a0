package claude

import (
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

var (
	deniedByRule = host.Finding(events.HookRefused, "deny-rule", "a deny rule in the permission settings")
	notPermitted = host.Finding(events.HookRefused, "permissions", "refused by the permission system")
)

// findingOf classes a failed result by the fields of its row, and by its
// text only where they say nothing.
func findingOf(row *row, call hook.Call, text string) (refusal.Finding, bool) {
	switch {
	case row.decision.Get("decision").Str == "reject":
		return rejection(row, call.Name, text), true
	case row.ended == "target_unavailable":
		return host.NotOffered, true
	case row.ended != "", row.denialKind == "cancelled", row.denialKind == "interrupted":
		return refusal.Finding{}, false
	case row.byPerson:
		return host.Declined, true
	case row.denialKind == "user-rejected":
		return refusal.Finding{How: events.ApprovalDenied}, true
	case timedOut(call, text, host.Time(row.timestamp)):
		return host.TimedOut, true
	case call.Server == "" && strings.HasPrefix(text, "Agent type '") && strings.Contains(text, "' has been denied by permission rule "):
		return deniedByRule, true // The tool applies this rule itself, after the call was accepted.
	case row.decision.Exists() && row.denialKind == "":
		return refusal.Finding{}, false
	}
	found, ok := textFinding(call.Name, text)
	if !ok && row.denialKind != "" {
		return notPermitted, true
	}
	return found, ok
}

// rejection goes by the reason code first: the kind and the source both mislead.
func rejection(row *row, tool, text string) refusal.Finding {
	code, source := row.decision.Get("reasonCode").Str, row.decision.Get("source").Str
	asked := row.denialKind == "user-rejected" || row.decision.Get("reasonType").Str == "asyncAgent"
	switch {
	case source == "hook" && code == "hook:PermissionRequest":
		return host.Because(host.DeniedByHook, text)
	case source == "hook":
		return host.Because(host.BlockedEarly, hookReason(tool, text))
	case code == "classifier:auto-mode":
		found := host.Finding(events.HookRefused, "auto-mode", "blocked by the auto mode classifier")
		found.RuleID = row.decision.Get("classifierCategory").Str
		return found
	case strings.HasPrefix(code, "classifier:") && !asked:
		return host.Finding(events.HookRefused, "auto-mode", "blocked because the auto mode classifier gave no verdict")
	case code == "mode:dontAsk":
		return host.Finding(events.ApprovalDenied, "dont-ask-mode", "it needed an approval, and the mode is never to ask")
	case code == "mode:plan" && source == "config":
		return host.Finding(events.HookRefused, "plan-mode", "not allowed in plan mode")
	case strings.HasPrefix(code, "rule:") && !asked:
		return deniedByRule
	case strings.HasPrefix(source, "user") && row.denialKind == "permission-rule":
		return host.Finding(events.ApprovalDenied, "prompt-tool", "the permission prompt tool said no")
	case strings.HasPrefix(source, "user"):
		return host.Declined
	case asked:
		return host.NobodyToAsk
	default:
		return notPermitted
	}
}

// hookReason drops the frame around a hook's words. After exit 2, that includes its command line.
func hookReason(tool, text string) string {
	text = strings.TrimPrefix(text, "PreToolUse:"+tool+" hook error: ")
	if _, reason, ok := strings.Cut(text, "]: "); ok && strings.HasPrefix(text, "[") {
		return reason
	}
	return text
}

func timedOut(call hook.Call, text string, ended time.Time) bool {
	const notice = "Command timed out after "
	if call.Server != "" {
		return strings.HasPrefix(text, `MCP server "`) && strings.Contains(text, `" tool "`+call.Tool+`" timed out after `)
	}
	status, rest, _ := strings.Cut(text, "\n")
	killed := status == "Exit code 143" || status == "Exit code 137"
	rest, noticed := strings.CutPrefix(rest, notice)
	if !killed || !noticed || strings.Contains(call.Arguments, notice) {
		return false
	}
	// No field marks a timeout, but a command that only prints these words ends too soon. The limit is rounded.
	written, _, _ := strings.Cut(rest, "\n")
	limit, _ := time.ParseDuration(strings.ReplaceAll(written, " ", ""))
	return call.Started.IsZero() || ended.IsZero() || ended.Sub(call.Started) >= limit/2
}

// openings are for rows that have no decision, as those of older versions.
// A command's own output cannot match, because it follows "Exit code".
var openings = host.Markers{
	{Opening: "<tool_use_error>Error: No such tool available: ", Finding: host.NotOffered},
	{Opening: "<tool_use_error>File is in a directory that is denied by your permission settings", Finding: deniedByRule},
	{Opening: "The user doesn't want to proceed with this tool use.", Finding: host.Declined},
	{Opening: "Claude requested permissions to ", Finding: host.NobodyToAsk},
	{Opening: "This command requires approval", Finding: host.NobodyToAsk},
}

func textFinding(tool, text string) (refusal.Finding, bool) {
	switch {
	case strings.HasPrefix(text, "PreToolUse:"+tool+" hook error: "):
		return host.Because(host.BlockedEarly, hookReason(tool, text)), true
	case strings.HasPrefix(text, "Permission to use "+tool+" ") && strings.HasSuffix(text, " has been denied."):
		return deniedByRule, true
	case strings.HasPrefix(text, "<tool_use_error>Error calling tool ("+tool+`): MCP server "`) && strings.Contains(text, " timed out after "):
		return host.Finding(events.ApprovalTimeout, "prompt-tool", "the permission prompt tool did not answer in time"), true
	}
	return openings.Match(text)
}
