package claude

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// Older releases give a result no decision, so its words are all there is. They
// are read only in a failure, where a command's own output follows "Exit code".

const declinedOpening = "The user doesn't want to proceed with this tool use."

var openings = host.Markers{
	{Opening: "<tool_use_error>Error: No such tool available: ", Finding: host.NotOffered},
	{Opening: "<tool_use_error>File is in a directory that is denied by your permission settings", Finding: host.DeniedByRule},
	{Opening: "<tool_use_error>File is covered by a Read deny rule", Finding: host.DeniedByRule},
	{Opening: "Skill execution blocked by permission rules", Finding: host.DeniedByRule},
	{Opening: "Denied by Bash prompt rule: ", Finding: host.DeniedByRule},
	{Opening: "WebFetch denied access to ", Finding: host.DeniedByRule},
	{Opening: declinedOpening, Finding: host.Declined},
	{Opening: "Permission for this tool use was denied. ", Finding: host.Declined},
	{Opening: "The agent proposed a plan that was rejected by the user.", Finding: host.Declined},
	{Opening: "User denied via IDE", Finding: host.Declined},
	{Opening: "Permission for this action was denied by the Claude Code auto mode classifier.", Finding: host.AutoBlocked},
	{Opening: "Permission for this action has been denied. Reason: ", Finding: host.AutoBlocked},
	{Opening: "Permission for this command was denied by a built-in Claude Code safety check", Finding: shellGuard},
	{Opening: "Permission denied by hook", Finding: host.DeniedByHook},
	{Opening: "Permission denied by PermissionRequest hook", Finding: host.DeniedByHook},
	{Opening: "Execution stopped by PreToolUse hook", Finding: host.BlockedEarly, Reasoned: true},
	{Opening: "Blocked by hook", Finding: host.BlockedEarly},
	{Opening: "Claude requested permissions to ", Finding: host.NobodyToAsk},
	{Opening: "Tool permission request failed: ", Finding: host.NobodyToAsk},
	{Opening: "This command requires approval", Finding: host.NobodyToAsk},
	{Opening: "This Bash command contains multiple operations.", Finding: host.NobodyToAsk},
	{Opening: "Run outside of the sandbox", Finding: host.NobodyToAsk},
	{Opening: "Exit plan mode?", Finding: host.NobodyToAsk},
	{Opening: "Execute skill: ", Finding: host.NobodyToAsk},
}

// wordedFinding knows the fixed words of the permission system.
func wordedFinding(tool, text string) (refusal.Finding, bool) {
	denial, deniesTool := strings.CutPrefix(text, "Permission to use "+tool+" has been ")
	_, afterModel, _ := strings.Cut(text, " ")
	switch {
	case strings.HasPrefix(text, "PreToolUse:"+tool+" hook error: "):
		return host.Because(host.BlockedEarly, hookReason(tool, text)), true
	case text == "Hook PreToolUse:"+tool+" denied this tool":
		return host.BlockedEarly, true
	case strings.HasPrefix(text, "Hook PreToolUse:"+tool+" asked "):
		return host.NobodyToAsk, true
	case strings.HasPrefix(text, "Permission to ") && strings.HasSuffix(text, " has been denied."):
		return host.DeniedByRule, true
	case deniesTool && (strings.Contains(denial, "don't ask mode") || strings.Contains(denial, "dontAsk mode")):
		return neverAsks, true
	case deniesTool:
		return host.NobodyToAsk, true
	case strings.HasPrefix(afterModel, "is temporarily unavailable, so auto mode cannot "):
		return noVerdict, true
	case strings.HasPrefix(text, "<tool_use_error>Error calling tool ("+tool+`): MCP server "`) && strings.Contains(text, " timed out after "):
		return host.Finding(events.ApprovalTimeout, "prompt-tool", "the permission prompt tool did not answer in time"), true
	}
	return openings.Match(text)
}

// hookReason drops the frame around a hook's words. After exit 2, that includes its command line.
func hookReason(tool, text string) string {
	text = strings.TrimPrefix(text, "PreToolUse:"+tool+" hook error: ")
	if _, reason, ok := strings.Cut(text, "]: "); ok && strings.HasPrefix(text, "[") {
		return reason
	}
	return text
}

// toolGuardFinding knows the checks that a built-in tool makes itself, which no release gives a decision.
func toolGuardFinding(tool, text string) (refusal.Finding, bool) {
	switch {
	case strings.HasPrefix(text, "Agent type '") && strings.Contains(text, "' has been denied by permission rule "):
		return host.DeniedByRule, true
	case strings.HasPrefix(text, "<tool_use_error>Blocked: "):
		return shellGuard, true
	case tool == "WebFetch" && (strings.HasPrefix(text, "Claude Code is unable to fetch from ") || strings.HasPrefix(text, `{"error_type":"EGRESS_BLOCKED"`)):
		return host.Finding(events.HookRefused, "url-guard", "the address is not allowed"), true
	}
	return refusal.Finding{}, false
}

var (
	// faultPattern matches what ends a call that was allowed, other than a command's exit code.
	faultPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:$|Exit code |[<\[(]|E[A-Z0-9]{2,}\b|\w*Error\b|Failed to |Unable to |Could not |Cannot read propert|(?:posix_)?spawn|` +
			`undefined |null |Command (?:failed|timed out|was aborted)|Shell command failed|No suitable shell|Working directory |Path .* does not exist|` +
			`File (?:has |content |does not )|String (?:not found|to replace)|Original and edited |The user doesn't want to take |The argument |The operation was aborted|` +
			`Interrupted by user|User aborted|Permission prompt was aborted|Sandbox |Maximum call stack|Request failed |API Error)|<error>Command was aborted`)
	})
	// questionPattern matches the many ways in which the shell tool says why it must ask.
	questionPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:Contains |Command (?:contains|accesses|appears) |Dangerous \w+ operation |Unhandled node type|\w+ (?:command|commit message) contains )|` +
			`requires? (?:manual |explicit )?approval|was blocked\. For security, Claude Code |can (?:hide|execute) |statically`)
	})
)

// fastestPerson is the least time in which someone reads a dialog and types an answer.
const fastestPerson = 2 * time.Second

// cameFromAProgram reports whether a result came too soon to hold a person's words.
func (r *result) cameFromAProgram() bool { return !r.call.Started.IsZero() && r.took() < fastestPerson }

// bareFinding is for words with no frame: a hook's reason, or a question that nobody
// could answer. The tools that run or change something have few other ways to fail.
func (r *result) bareFinding() (refusal.Finding, bool) {
	changesFiles := slices.Contains([]string{"Write", "Edit", "MultiEdit"}, r.call.Name)
	refused := r.denialKind != "" || (r.isCommand() || changesFiles) && r.marksFailedCommands() && !r.outcome.IsObject() && !faultPattern().MatchString(r.text)
	switch {
	case !refused:
		return refusal.Finding{}, false
	case r.denialKind == "user-rejected", r.denialKind == "" && r.entrypoint != "cli" && questionPattern().MatchString(r.text):
		return host.NobodyToAsk, true
	case strings.HasPrefix(r.denialKind, "automode-"):
		return noVerdict, true
	case r.cameFromAProgram():
		return host.Because(host.BlockedEarly, r.text), true
	default:
		return notPermitted, true
	}
}

// mayBeAHooksReason reports whether the rules should judge a failure of a tool
// that only reads. Those fail in too many ways for [result.bareFinding].
func (r *result) mayBeAHooksReason() bool {
	reads := slices.Contains([]string{"Read", "Glob", "Grep", "NotebookEdit", "WebFetch", "WebSearch"}, r.call.Name)
	return reads && !r.decision.Exists() && r.cameFromAProgram() && !faultPattern().MatchString(r.text)
}
