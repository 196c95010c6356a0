package copilot

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/sandbox"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// denials open the message of a result whose code says that it was refused.
var denials = host.Markers{
	{Opening: "The user rejected this tool call", Finding: host.Declined},
	{Opening: "Permission to run this tool was denied due to the following rules", Finding: host.DeniedByRule},
	{Opening: "Denied by preToolUse hook: ", Finding: host.BlockedEarly, Reasoned: true},
	{Opening: "Denied by preToolUse hook (unable to ask user", Finding: host.NobodyToAsk},
	{Opening: "Denied by preToolUse hook from ", Finding: host.HookFailed},
	{Opening: "Denied by preToolUse hook", Finding: host.BlockedEarly},
	{Opening: "Permission denied by a PermissionRequest hook: ", Finding: host.DeniedByHook, Reasoned: true},
	{Opening: "Permission denied by a PermissionRequest hook", Finding: host.DeniedByHook},
	{Opening: "Tool result blocked: ", Finding: host.Withheld, Reasoned: true},
	{Opening: "Permission denied because no interactive user response", Finding: host.NobodyToAsk},
	{Opening: "Permission denied and could not request permission from user", Finding: host.NobodyToAsk},
}

// otherDenial keeps no reason, since words that are not known may be a person's.
var otherDenial = host.Finding(events.HookRefused, "policy", "denied by policy")

func judgeFailure(call *host.Call, result gjson.Result) {
	call.Said = result.Get("error.message").Str
	switch code, remedy := result.Get("error.code").Str, result.Get("error.remediation").Str; {
	case remedy == "review_sandbox_policy":
		call.Finding = sandbox.DeniedAccess
	case remedy == "allow_sandbox_outbound":
		call.Finding = sandbox.BlockedNetwork
	case code == "rejected":
		call.Finding = host.Declined
	case code == "denied":
		var known bool
		if call.Finding, known = denials.Match(call.Said); !known {
			call.Finding = otherDenial
		}
	case code == "timeout", result.Get("toolTelemetry.properties.failure_category").Str == "timeout":
		call.Finding = host.TimedOut
	case call.Server != "":
		text := strings.TrimPrefix(call.Said, "MCP server '"+call.Server+"': ")
		call.Answer = refusal.Answer{Failed: true, Text: strings.TrimPrefix(text, "McpError: ")}
	case strings.HasPrefix(call.Said, "Tool '"+call.Name+"' does not exist"):
		call.Finding = host.NotOffered
	default:
		call.Finding = host.Failed
	}
}

// judgeSuccess is for a call that Copilot calls a success, as it does any command that started.
func judgeSuccess(call *host.Call, result gjson.Result) {
	output := result.Get("result.content").Str
	switch {
	case call.Server != "":
		call.Succeeded, call.Answer = true, host.FlattenedAnswer(call.Tool, output)
	case call.Name == "bash" || call.Name == "powershell":
		judgeCommand(call, output, isSandboxed(result))
	default:
		call.Succeeded = true
	}
}

func isSandboxed(result gjson.Result) bool {
	return result.Get("sandboxed").Bool() || result.Get("toolTelemetry.properties.sandboxApplied").Bool()
}

func judgeCommand(call *host.Call, output string, sandboxed bool) {
	// Copilot puts this last, after the command's own words. One that runs on has none.
	_, ending, _ := strings.Cut(output[strings.LastIndex(output, "<")+1:], "with exit code ")
	ending, _, _ = strings.Cut(ending, ">")
	code, err := strconv.Atoi(ending)
	ran := sandbox.Result{Output: output, Ended: err == nil, Code: code}
	call.Finding, call.Said = sandbox.Policy{Confined: sandboxed}.Denial(gjson.Get(call.Arguments, "command").Str, ran)
	if call.Finding.How != "" {
		return
	}
	if call.Succeeded = ran.Succeeded(); ran.Failed() {
		call.Finding = host.Failed
	}
}
