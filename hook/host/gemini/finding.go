package gemini

import (
	"strings"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/geminiwords"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// reasonedErrors open an error that goes on with a guard's reason.
var reasonedErrors = host.Markers{
	{Opening: "Tool execution blocked: ", Finding: host.BlockedEarly, Reasoned: true},
	{Opening: "Agent execution stopped by hook: ", Finding: host.Finding(events.HookRefused, "hook", "a hook stopped the agent"), Reasoned: true},
	{Opening: "Tool execution denied by policy.", Finding: geminiwords.DeniedByPolicy, Reasoned: true},
}

// shellNotices open a "successful" result in place of "Output:", which precedes a command's own words.
var shellNotices = host.Markers{
	{Opening: "Command was automatically cancelled because it exceeded the timeout", Finding: host.TimedOut},
	{Opening: "Command injection detected: ", Finding: geminiwords.Substitution},
}

func failureOf(call hook.Call, text, display string) (refusal.Finding, refusal.Answer) {
	if strings.HasPrefix(display, "Tool result blocked: ") {
		return host.Because(host.Withheld, text), refusal.Answer{}
	}
	if found, ok := reasonedErrors.Match(text); ok {
		return found, refusal.Answer{}
	}
	if found, ok := geminiwords.Refusal(text); ok {
		return found, refusal.Answer{}
	}
	if call.Server != "" {
		return refusal.Finding{}, geminiwords.MCPAnswer(text)
	}
	return host.Failed, refusal.Answer{}
}

// judgeOutput is for a call that Gemini calls a success, as it does any command that ran.
func judgeOutput(call *host.Call, output string) {
	call.Succeeded = true
	if call.Server != "" {
		call.Answer = host.FlattenedAnswer(call.Tool, output)
	}
	if call.Name != shellTool {
		return
	}
	call.Finding, _ = shellNotices.Match(output)
	if call.Finding.How != "" {
		call.Said = output
	} else if geminiwords.CommandFailed(output) {
		call.Finding = host.Failed
	}
	// Such a notice is also that of a command which was interrupted, or is still running.
	call.Succeeded = call.Finding.How == "" && !strings.HasPrefix(output, "Command ")
}

func unwrapUntrusted(output string) string {
	if !strings.HasPrefix(output, "<untrusted_context") {
		return output
	}
	_, inner, _ := strings.Cut(output, ">\n")
	return strings.TrimSuffix(inner, "\n</untrusted_context>")
}
