package claude

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

var (
	notPermitted = host.Finding(events.HookRefused, "permissions", "refused by the permission system")
	noVerdict    = host.Finding(events.HookRefused, "auto-mode", "blocked because the auto mode classifier gave no verdict")
	shellGuard   = host.Finding(events.HookRefused, "shell-guard", "blocked by the shell tool's own check")
	neverAsks    = host.Finding(events.ApprovalDenied, "dont-ask-mode", "it needed an approval, and the mode is never to ask")
)

// result is how one call ended.
type result struct {
	*row
	call   *host.Call
	text   string
	failed bool
}

func resultOf(row *row, block gjson.Result, call *host.Call) result {
	return result{row, call, refusal.ContentText(block.Get("content")), block.Get("is_error").Bool()}
}

// judge gives the call its finding, or an answer for the rules, or neither if
// all went well. It reports false for a call that neither ran nor was refused.
func (r *result) judge() bool {
	call, known := r.call, false
	if r.failed {
		call.Finding, known = r.finding()
	}
	if !known && r.isCommand() {
		call.Finding = r.sandboxFinding()
	}
	call.Said = r.text
	switch data := r.mcpMeta.Get("structuredContent").Raw; {
	case call.Finding == host.Declined && call.Name == "AskUserQuestion":
		return false // The dialog was the question itself, and asked for no approval.
	case !known && r.wasInterrupted():
		return false
	case call.Finding.How != "":
	case r.failed && (strings.HasPrefix(r.text, "<tool_use_error>") || call.Server == "" && !r.mayBeAHooksReason()):
		call.Finding = host.Failed
	case r.failed:
		text, _, _ := strings.Cut(r.text, "\n\nThis tool's input schema was not in your prompt")
		call.Answer = refusal.Answer{Failed: true, Text: text, Data: data}
	case call.Server != "":
		call.Answer = refusal.Answer{Text: r.text, Data: data}
	}
	return true
}

// took is zero if either time is unknown.
func (r *result) took() time.Duration {
	if r.call.Started.IsZero() || r.call.Time.IsZero() {
		return 0
	}
	return r.call.Time.Sub(r.call.Started)
}

func (r *result) isCommand() bool { return r.call.Name == "Bash" || r.call.Name == "PowerShell" }

func (r *result) wasInterrupted() bool {
	return r.ended != "" && r.ended != "target_unavailable" || r.denialKind == "cancelled" || r.denialKind == "interrupted"
}

// finding classes a failed result by the fields of its row, and by its text only where they say too little.
func (r *result) finding() (refusal.Finding, bool) {
	switch {
	case r.decision.Get("decision").Str == "reject":
		return r.rejection(), true
	case r.ended == "target_unavailable":
		return host.NotOffered, true
	case r.wasInterrupted():
		return refusal.Finding{}, false
	case r.byPerson:
		return host.Declined, true
	case r.denialKind == "user-rejected" && r.beforeRun:
		return refusal.Finding{How: events.ApprovalDenied}, true
	case r.timedOut():
		return host.TimedOut, true
	}
	if found, ok := toolGuardFinding(r.call.Name, r.text); ok && r.call.Server == "" {
		return found, true
	}
	if r.decision.Exists() && r.denialKind == "" {
		return refusal.Finding{}, false
	}
	if found, ok := wordedFinding(r.call.Name, r.text); ok {
		return found, true
	}
	return r.bareFinding()
}

// rejection goes by the reason code first: the kind and the source both mislead.
func (r *result) rejection() refusal.Finding {
	code, source := r.decision.Get("reasonCode").Str, r.decision.Get("source").Str
	asked := r.denialKind == "user-rejected" || r.decision.Get("reasonType").Str == "asyncAgent"
	worded, isWorded := wordedFinding(r.call.Name, r.text)
	switch {
	case code == "" && isWorded: // The first releases to give a decision give no code.
		return worded
	case source == "hook" && code == "hook:PermissionRequest":
		return host.Because(host.DeniedByHook, r.text)
	case source == "hook":
		return host.Because(host.BlockedEarly, hookReason(r.call.Name, r.text))
	case code == "classifier:auto-mode":
		found := host.AutoBlocked
		found.RuleID = r.decision.Get("classifierCategory").Str
		return found
	case strings.HasPrefix(code, "classifier:") && !asked:
		return noVerdict
	case code == "mode:dontAsk":
		return neverAsks
	case code == "mode:plan" && source == "config":
		return host.InPlanMode
	case strings.HasPrefix(code, "rule:") && !asked:
		return host.DeniedByRule
	case strings.HasPrefix(source, "user") && r.denialKind == "permission-rule":
		return host.Finding(events.ApprovalDenied, "prompt-tool", "the permission prompt tool said no")
	case strings.HasPrefix(source, "user"):
		return host.Declined
	case asked:
		return host.NobodyToAsk
	default:
		return notPermitted
	}
}

func (r *result) timedOut() bool {
	const notice = "Command timed out after "
	if r.call.Server != "" {
		return strings.HasPrefix(r.text, `MCP server "`) && strings.Contains(r.text, `" tool "`+r.call.Tool+`" timed out after `)
	}
	status, rest, _ := strings.Cut(r.text, "\n")
	killed := status == "Exit code 143" || status == "Exit code 137"
	rest, noticed := strings.CutPrefix(rest, notice)
	if !killed || !noticed || strings.Contains(r.call.Arguments, notice) {
		return false
	}
	// No field marks a timeout, but a command that only prints these words ends too soon. The limit is rounded.
	written, _, _ := strings.Cut(rest, "\n")
	limit, _ := time.ParseDuration(strings.ReplaceAll(written, " ", ""))
	return r.call.Started.IsZero() || r.call.Time.IsZero() || r.took() >= limit/2
}
