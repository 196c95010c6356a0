package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

var (
	deniedByPolicy   = host.Finding(events.HookRefused, "policy", "denied by policy")
	outsideWorkspace = host.Finding(events.HookRefused, "workspace", "the path is outside the workspace")
	ignored          = host.Finding(events.HookRefused, "ignore-file", "an ignore file hides the path")
	substitution     = host.Finding(events.HookRefused, "shell-guard", "command substitution is blocked")
)

// reasonedErrors open an error that goes on with a guard's reason.
var reasonedErrors = host.Markers{
	{Opening: "Tool execution blocked: ", Finding: host.BlockedEarly, Reasoned: true},
	{Opening: "Agent execution stopped by hook: ", Finding: host.Finding(events.HookRefused, "hook", "a hook stopped the agent"), Reasoned: true},
	{Opening: "Tool execution denied by policy.", Finding: deniedByPolicy, Reasoned: true},
}

// fixedErrors are Gemini's own refusals, in the words of every release. Some have an argument between their two parts.
var fixedErrors = []struct {
	opening, later string
	finding        refusal.Finding
}{
	{`Tool "`, `" not found`, host.NotOffered},
	{`Tool execution for "`, `" denied by policy`, deniedByPolicy},
	{`Tool execution for "`, `" requires user confirmation`, host.NobodyToAsk},
	{`Command "`, `" is not in the list of allowed tools for non-interactive mode`, host.NobodyToAsk},
	{"Command '", "' is blocked by configuration", deniedByPolicy},
	{"Command(s) not in the allowed commands list", "", deniedByPolicy},
	{"Command is not allowed: ", "", deniedByPolicy},
	{"Shell tool is globally disabled", "", deniedByPolicy},

	{"Command substitution using ", "", substitution},
	{"Command rejected because it could not be parsed safely", "", host.Finding(events.HookRefused, "shell-guard", "the command could not be parsed safely")},

	{"Path not in workspace: ", "", outsideWorkspace},
	{"Path is not within workspace", "", outsideWorkspace},
	{"Path must be within ", "", outsideWorkspace},
	{"File path must be within ", "", outsideWorkspace},
	{"Path validation failed: ", "resolves outside the allowed workspace", outsideWorkspace},
	{"Search path (", "resolves outside the allowed workspace", outsideWorkspace},
	{`Error: Path "`, `" is not within any workspace directory`, outsideWorkspace},
	{"Directory '", "' is not within any of the registered workspace directories", outsideWorkspace},
	{"Directory '", "' is not a registered workspace directory", outsideWorkspace},
	{"Access denied: Path '", "' is outside the workspace", outsideWorkspace},
	{"Auto-memory extraction write denied: ", "", outsideWorkspace},
	{"File path '", "' is ignored by ", ignored},

	{"Access denied: plan path ", "", host.Finding(events.HookRefused, "plan-mode", "the path is outside the plans folder")},
	{"You are in Plan Mode", "", host.Finding(events.HookRefused, "plan-mode", "plan mode allows only reading")},
	{"Access to blocked or private host ", "", host.Finding(events.HookRefused, "fetch-guard", "the host is private or blocked")},
	{`{"type":"sandbox_expansion"`, "", host.Finding(events.HookRefused, "sandbox", "the sandbox denied access")},
}

// shellNotices open a "successful" result in place of "Output:", which precedes a command's own words.
var shellNotices = host.Markers{
	{Opening: "Command was automatically cancelled because it exceeded the timeout", Finding: host.TimedOut},
	{Opening: "Command injection detected: ", Finding: substitution},
}

func failureOf(call hook.Call, text, display string) (refusal.Finding, refusal.Answer) {
	if strings.HasPrefix(display, "Tool result blocked: ") {
		return host.Because(host.Withheld, text), refusal.Answer{}
	}
	if found, ok := reasonedErrors.Match(text); ok {
		return found, refusal.Answer{}
	}
	for _, fixed := range fixedErrors {
		if strings.HasPrefix(text, fixed.opening) && strings.Contains(text, fixed.later) {
			return fixed.finding, refusal.Answer{}
		}
	}
	if call.Server != "" {
		return refusal.Finding{}, mcpAnswer(text)
	}
	return host.Failed, refusal.Answer{}
}

// wasDeclined tells a declined dialog from an interrupted call.
func wasDeclined(tool, text string) bool {
	switch strings.TrimSuffix(strings.TrimPrefix(text, "[Operation Cancelled] Reason: "), ".") {
	case "User denied execution", "User did not allow tool call":
		return true
	case "User cancelled the operation":
		// Some releases say this of both, but an edit takes too little time to be interrupted.
		return tool == "write_file" || tool == "replace"
	default:
		return false
	}
}

// judgeOutput is for a call that Gemini calls a success, as it does any command that ran.
func judgeOutput(call *host.Call, output string) {
	call.Succeeded = true
	if call.Server != "" {
		call.Answer.Text = output
		// Gemini drops the structured twin by which the rules know a file that was read.
		if strings.HasPrefix(call.Tool, "read_") {
			call.Answer.Data = "{}"
		}
	}
	if call.Name != shellTool {
		return
	}
	call.Finding, _ = shellNotices.Match(output)
	if call.Finding.How != "" {
		call.Said = output
	} else if commandFailed(output) {
		call.Finding = host.Failed
	}
	// Such a notice is also that of a command which was interrupted, or is still running.
	call.Succeeded = call.Finding.How == "" && !strings.HasPrefix(output, "Command ")
}

// commandFailed reads the lines that Gemini puts after a command's output.
func commandFailed(output string) bool {
	for _, label := range []string{"\nExit Code: ", "\nSignal: "} {
		if at := strings.LastIndex(output, label); at >= 0 {
			value, _, _ := strings.Cut(output[at+len(label):], "\n")
			if value != "0" && value != "(none)" {
				return true
			}
		}
	}
	return false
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
