package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// errorOpenings open the error of a call that was refused.
var errorOpenings = host.Markers{
	{Opening: "Tool execution blocked: ", Finding: host.BlockedEarly, Reasoned: true},
	{Opening: "Agent execution stopped by hook: ", Finding: host.Finding(events.HookRefused, "hook", "a hook stopped the agent"), Reasoned: true},
	{Opening: "Tool execution denied by policy.", Finding: deniedByPolicy, Reasoned: true},
	{Opening: "[Operation Cancelled] Reason: User denied execution.", Finding: host.Declined},
	{Opening: "Path not in workspace: ", Finding: host.Finding(events.HookRefused, "workspace", "the path is outside the workspace")},
	{Opening: "Access denied: plan path ", Finding: host.Finding(events.HookRefused, "plan-mode", "the path is outside the plans folder")},
}

// shellNotices open a "successful" result in place of "Output:", which precedes a command's own words.
var shellNotices = host.Markers{
	{Opening: "Command was automatically cancelled because it exceeded the timeout", Finding: host.TimedOut},
	{Opening: "Command injection detected: ", Finding: host.Finding(events.HookRefused, "shell-guard", "command substitution is blocked")},
}

var deniedByPolicy = host.Finding(events.HookRefused, "policy", "denied by policy")

func failureOf(call hook.Call, text, display string) (refusal.Finding, refusal.Answer) {
	found, known := errorOpenings.Match(text)
	switch {
	case strings.HasPrefix(display, "Tool result blocked: "):
		found = host.Because(host.Withheld, text)
	case known:
	case strings.HasPrefix(text, `Tool "`+call.Name+`" not found`):
		found = host.NotOffered
	case strings.HasPrefix(text, `Tool execution for "`) && strings.HasSuffix(text, `" denied by policy.`):
		found = deniedByPolicy
	case strings.HasPrefix(text, `Tool execution for "`) && strings.Contains(text, `" requires user confirmation`):
		found = host.NobodyToAsk
	case strings.HasPrefix(text, "File path '") && strings.HasSuffix(text, "' is ignored by configured ignore patterns."):
		found = host.Finding(events.HookRefused, "ignore-file", "an ignore file hides the path")
	case call.Server != "":
		return refusal.Finding{}, mcpAnswer(text)
	default:
		found = host.Failed
	}
	return found, refusal.Answer{}
}

// mcpAnswer digs the server's answer out of "… function call: CALL with response: PARTS".
func mcpAnswer(text string) refusal.Answer {
	_, rest, _ := strings.Cut(text, "' reported tool error for function call: ")
	// The call is skipped as JSON, since its arguments may hold any words.
	parts, ok := strings.CutPrefix(rest[len(gjson.Get("["+rest, "0").Raw):], " with response: ")
	if !ok {
		return refusal.Answer{Failed: true, Text: text}
	}
	response := gjson.Get(parts, "0.functionResponse.response")
	if failure := response.Get("error"); failure.Get("message").Exists() {
		return refusal.Answer{Failed: true, Text: failure.Get("message").Str}
	} else if failure.IsObject() {
		response = failure
	}
	answer := refusal.ResultAnswer(response)
	answer.Failed = true
	return answer
}

func unwrapUntrusted(output string) string {
	if !strings.HasPrefix(output, "<untrusted_context") {
		return output
	}
	_, inner, _ := strings.Cut(output, ">\n")
	return strings.TrimSuffix(inner, "\n</untrusted_context>")
}
