// Package geminiwords reads what Gemini CLI says of a call, and so what its fork Qwen Code still says.
package geminiwords

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// ShellTool runs a command.
const ShellTool = "run_shell_command"

// Gemini's own guards.
var (
	DeniedByPolicy   = host.Finding(events.HookRefused, "policy", "denied by policy")
	outsideWorkspace = host.Finding(events.HookRefused, "workspace", "the path is outside the workspace")
	ignored          = host.Finding(events.HookRefused, "ignore-file", "an ignore file hides the path")
	Substitution     = host.Finding(events.HookRefused, "shell-guard", "command substitution is blocked")
)

// fixedErrors are Gemini's own refusals, in the words of every release. Some have an argument between their two parts.
var fixedErrors = []struct {
	opening, later string
	finding        refusal.Finding
}{
	{`Tool "`, `" not found`, host.NotOffered},
	{`Tool execution for "`, `" denied by policy`, DeniedByPolicy},
	{`Tool execution for "`, `" requires user confirmation`, host.NobodyToAsk},
	{`Command "`, `" is not in the list of allowed tools for non-interactive mode`, host.NobodyToAsk},
	{"Command '", "' is blocked by configuration", DeniedByPolicy},
	{"Command(s) not in the allowed commands list", "", DeniedByPolicy},
	{"Command is not allowed: ", "", DeniedByPolicy},
	{"Shell tool is globally disabled", "", DeniedByPolicy},

	{"Command substitution using ", "", Substitution},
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

// Refusal returns the finding for an error that is one of the host's own refusals.
func Refusal(text string) (refusal.Finding, bool) {
	for _, fixed := range fixedErrors {
		if strings.HasPrefix(text, fixed.opening) && strings.Contains(text, fixed.later) {
			return fixed.finding, true
		}
	}
	return refusal.Finding{}, false
}

// WasDeclined tells a declined dialog from an interrupted call.
func WasDeclined(tool, text string) bool {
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

// CommandFailed reads the lines that Gemini puts after a command's output.
func CommandFailed(output string) bool {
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

// MCPAnswer digs the server's answer out of "… function call: CALL with response: PARTS".
func MCPAnswer(text string) refusal.Answer {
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

// Within resolves a path against a folder. Both may be from another system.
func Within(folder, path string) string {
	if path == "" || folder == "" || strings.ContainsAny(path[:1], `/\`) || strings.Index(path, ":") == 1 {
		return path
	}
	return folder + "/" + path
}
