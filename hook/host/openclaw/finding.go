package openclaw

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/picore"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

const execDenied = "Exec denied ("

var (
	expired       = host.Finding(events.ApprovalTimeout, "user", "the approval was not given in time")
	byExecPolicy  = host.Finding(events.HookRefused, "deny-rule", "the exec policy does not allow the command")
	byShellGuard  = host.Finding(events.HookRefused, "shell-guard", "blocked by the shell tool's own check")
	byPolicy      = host.Finding(events.HookRefused, "policy", "denied by policy")
	outsideFolder = host.Finding(events.HookRefused, "workspace", "the path is outside the workspace")
	bySandbox     = host.Finding(events.HookRefused, "sandbox", "the sandbox denied access")
	privateHost   = host.Finding(events.HookRefused, "fetch-guard", "the host is private or blocked")
	looping       = host.Finding(events.HookRefused, "loop-guard", "the same call was repeated too often")
)

// hookErrors open what OpenClaw says when its hooks, or the approvals that they ask for, stop a call.
var hookErrors = host.Markers{
	{Opening: "Tool call blocked because before_tool_call hook failed", Finding: host.HookFailed},
	{Opening: "Tool call blocked by plugin hook", Finding: host.BlockedEarly},
	{Opening: "Tool call blocked by ", Finding: byPolicy},
	{Opening: "Denied by user", Finding: host.Declined},
	{Opening: "Approval timed out", Finding: expired},
	{Opening: "Approval cancelled", Finding: host.Failed},
	{Opening: "Plugin approval ", Finding: host.NobodyToAsk},
}

// toolErrors open what its own tools say.
var toolErrors = host.Markers{
	{Opening: "Unknown tool id: ", Finding: host.NotOffered},
	{Opening: "exec denied: Headless runs", Finding: host.NobodyToAsk},
	{Opening: "exec denied: Automation runs", Finding: host.NobodyToAsk},
	{Opening: "exec denied: user-denied", Finding: host.Declined},
	{Opening: "exec denied: approval-timeout", Finding: expired},
	{Opening: "Exec approval registration failed", Finding: host.NobodyToAsk},
	{Opening: "exec denied: ", Finding: byExecPolicy},
	{Opening: "exec host not allowed", Finding: byExecPolicy},
	{Opening: "SYSTEM_RUN_DENIED", Finding: byExecPolicy},
	{Opening: "elevated is not available", Finding: host.Finding(events.HookRefused, "deny-rule", "elevated commands are not allowed")},
	{Opening: "Security Violation: ", Finding: byShellGuard},
	{Opening: "exec cannot run ", Finding: byShellGuard},
	{Opening: "Path escapes ", Finding: outsideFolder},
	{Opening: "Symlink escapes ", Finding: outsideFolder},
	{Opening: "Sandbox path escapes ", Finding: bySandbox},
	{Opening: "Sandbox path is read-only", Finding: bySandbox},
	{Opening: "Blocked hostname", Finding: privateHost},
	{Opening: "Blocked: resolves to private", Finding: privateHost},
	{Opening: "Domain policy: Blocked hostname", Finding: privateHost},
}

// judge goes by an outcome's details, which no output can write.
func judge(call *host.Call, outcome gjson.Result, failed bool) {
	details, text := outcome.Get("details"), refusal.ContentText(outcome.Get("content"))
	status, problem := details.Get("status").Str, details.Get("error").Str
	script := isScript(call)
	call.Said = cmp.Or(problem, text)
	switch {
	case status == "blocked" && details.Get("deniedReason").Exists():
		call.Finding = block(details.Get("deniedReason").Str, cmp.Or(details.Get("reason").Str, text))
	case status == "blocked" && hadDetail(details, "deniedReason"):
		call.Finding = block("", text)
	case details.Get("mcpServer").Exists():
		call.Answer = host.FlattenedAnswer(call.Tool, text)
		call.Answer.Failed = failed || status == "error"
		call.Succeeded = !call.Answer.Failed
	case status == "error" && !script:
		call.Finding, call.Answer = errorOf(call, cmp.Or(problem, gjson.Get(text, "error").Str))
	case status == "approval-unavailable":
		call.Finding = host.NobodyToAsk
	case status == "forbidden":
		call.Finding = byPolicy
	case status == "failed" && call.Name == "exec" && !script:
		call.Finding = commandFailure(details, text)
	case failed:
		found, known := picore.LoopVerdict(call.Name, text)
		if call.Finding = host.Failed; known && status == "" {
			call.Finding = found
		}
	case details.Get("exitCode").Int() != 0:
		call.Finding = host.Failed
	default:
		call.Succeeded = !script && status != "running" && status != "failed"
	}
	// OpenClaw shows a server no id, and a call that it stopped itself never reached a relay.
	call.UnseenID = call.Server != "" && call.Finding.How == ""
}

// hadDetail also knows of the keys that long details have lost.
func hadDetail(details gjson.Result, key string) bool {
	return details.Get(key).Exists() || details.Get(`originalDetailKeys.#(=="`+key+`")`).Exists()
}

// block words a call that was stopped before it ran.
func block(kind, reason string) refusal.Finding {
	switch kind {
	case "tool-loop":
		return looping
	case "steering", "run-aborted", "internal-dispose":
		return host.Failed // The turn went on without it.
	}
	if found, ok := hookErrors.Match(reason); ok {
		return found
	}
	return host.Because(host.BlockedEarly, reason)
}

// errorOf reads an error that a call threw. Only its start counts, since the rest may quote a file or a page.
func errorOf(call *host.Call, problem string) (refusal.Finding, refusal.Answer) {
	if rest, ok := strings.CutPrefix(problem, `Tool "`); ok {
		_, rest, _ = strings.Cut(rest, `"`)
		if reason, ok := strings.CutPrefix(rest, " was blocked before execution: "); ok {
			return block("", reason), refusal.Answer{}
		}
	}
	if found, ok := hookErrors.Match(problem); ok {
		return found, refusal.Answer{}
	}
	inner := unwrapUntrusted(problem)
	if found, ok := toolErrors.Match(inner); ok && (call.Server == "" || found.How == events.NotOffered && inner == problem) {
		return found, refusal.Answer{}
	}
	if call.Server != "" {
		return refusal.Finding{}, refusal.Answer{Failed: true, Text: inner}
	}
	return host.Failed, refusal.Answer{}
}

// unwrapUntrusted removes the warning that OpenClaw puts around an error of a tool that reaches the network.
func unwrapUntrusted(text string) string {
	_, inner, found := strings.Cut(text, "\n---\n")
	if !found || !strings.HasPrefix(text, "SECURITY NOTICE") {
		return text
	}
	inner, _, _ = strings.Cut(inner, "\n<<<END_EXTERNAL_UNTRUSTED_CONTENT")
	return inner
}

// commandFailure trusts the text's start only if no process ran, since otherwise that is its output.
func commandFailure(details gjson.Result, text string) refusal.Finding {
	if details.Get("exitCode").Type == gjson.Null && !hadDetail(details, "exitReason") && details.Get("durationMs").Int() == 0 {
		if rest, ok := strings.CutPrefix(text, execDenied); ok {
			cause, _, _ := strings.Cut(rest, ")")
			if _, afterID, ok := strings.Cut(cause, ", "); ok {
				cause = afterID
			}
			return execDenial(cause)
		}
		if strings.HasPrefix(text, "Exec denied by auto-review") {
			return host.DeniedByReviewer
		}
	}
	shortened := details.Get("persistedDetailsTruncated").Bool() && details.Get("exitCode").Type == gjson.Null
	if details.Get("timedOut").Bool() || shortened && strings.Contains(text, "Command timed out after ") {
		return host.TimedOut
	}
	return host.Failed
}

// execDenials has the causes that a result, a follow-up or the table of approvals gives.
var execDenials = host.Markers{
	{Opening: "user", Finding: host.Declined},
	{Opening: "approval-timeout", Finding: expired},
	{Opening: "timeout", Finding: expired},
	{Opening: "no-route", Finding: host.NobodyToAsk},
	{Opening: "approval_required", Finding: host.NobodyToAsk},
	{Opening: "approval-request-failed", Finding: host.NobodyToAsk},
	{Opening: "spawn-failed", Finding: host.Failed},
	{Opening: "invoke-failed", Finding: host.Failed},
	{Opening: "run-aborted", Finding: host.Failed},
	{Opening: "gateway-", Finding: host.Failed},
}

func execDenial(cause string) refusal.Finding {
	if found, ok := execDenials.Match(cause); ok {
		return found
	}
	return byExecPolicy
}
