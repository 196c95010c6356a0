package hermes

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

var choices = map[string]refusal.Finding{
	"deny":       host.Declined,
	"smart_deny": host.DeniedByReviewer,
	"timeout":    host.Finding(events.ApprovalTimeout, "user", "the approval dialog was not answered in time"),
}

var errorOpenings = host.Markers{
	// These have their row from post_approval_response.
	{Opening: "BLOCKED: User denied"},
	{Opening: "BLOCKED: Command denied by user"},
	{Opening: "BLOCKED: Command timed out"},
	{Opening: "BLOCKED by smart approval"},

	{Opening: "BLOCKED", Finding: host.Finding(events.HookRefused, "command-guard", "blocked as a dangerous command")},
	{Opening: "Unknown tool: ", Finding: host.NotOffered},
	{Opening: "", Finding: host.Failed},
}

func outcomeOf(p host.Payload, call hook.Call) (refusal.Finding, refusal.Answer) {
	result := p.Get(resultField).String()
	message := cmp.Or(p.Text(errorField), gjson.Get(result, "error").Str)
	switch status := p.Text(statusField); {
	case status == "blocked" && message == refusal.DrillText && call.ID != "":
		return refusal.Finding{}, refusal.Answer{} // The drill wrote its own row.
	case status == "blocked":
		return host.Because(host.BlockedEarly, message), refusal.Answer{}
	case status == "timeout" || status == "error" && strings.Contains(strings.ToLower(p.Text(kindField)), "timeout"):
		return host.TimedOut, refusal.Answer{}
	case status == "error" && call.Server != "":
		return refusal.Finding{}, refusal.Answer{Failed: true, Text: message}
	case status == "error":
		found, _ := errorOpenings.Match(message)
		return found, refusal.Answer{}
	case status == "ok" && call.Server != "":
		return refusal.Finding{}, refusal.Answer{Text: gjson.Get(result, "result").Str, Data: gjson.Get(result, "structuredContent").Raw}
	default:
		return refusal.Finding{}, refusal.Answer{}
	}
}
