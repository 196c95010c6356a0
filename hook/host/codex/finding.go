package codex

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

var (
	neverAsk         = host.Finding(events.ApprovalDenied, "approval-policy", "it needed an approval, and the policy is never to ask")
	reviewTimedOut   = host.Finding(events.ApprovalTimeout, "auto-review", "the automatic reviewer did not answer in time")
	stoppedBySandbox = host.Finding(events.HookRefused, "sandbox", "the sandbox stopped a write")
)

// openings start the output of a call that never ran. That of any other starts with a header.
var openings = host.Markers{
	{Opening: "Command blocked by PreToolUse hook: ", Finding: host.BlockedEarly, Reasoned: true},
	{Opening: "Tool call blocked by PreToolUse hook: ", Finding: host.BlockedEarly, Reasoned: true},
	{Opening: "unsupported call: ", Finding: host.NotOffered},
	{Opening: "unsupported custom tool call: ", Finding: host.NotOffered},

	{Opening: "approval request failed", Finding: host.NobodyToAsk},
	{Opening: "MCP tool call cancelled: interactive approval is unavailable", Finding: host.NobodyToAsk},
	{Opening: "approval required by policy", Finding: neverAsk},
	{Opening: "approval policy is ", Finding: neverAsk},
	{Opening: "MCP tool call requires approval, but ", Finding: neverAsk},
	{Opening: "rejected by configuration", Finding: neverAsk},
	{Opening: "patch rejected: ", Finding: host.Finding(events.HookRefused, "sandbox", "the patch writes where it may not")},

	{Opening: "rejected by user", Finding: host.Declined},
	{Opening: "exec command rejected by user", Finding: host.Declined},
	{Opening: "patch rejected by user", Finding: host.Declined},
	{Opening: "user cancelled MCP tool call", Finding: host.Declined},
	{Opening: "user rejected MCP tool call", Finding: host.Declined},

	{Opening: "This action was rejected due to unacceptable risk", Finding: host.DeniedByReviewer},
	{Opening: "automatic approval review denied", Finding: host.DeniedByReviewer},
	{Opening: "Automatic approval review timed out", Finding: reviewTimedOut},
	{Opening: "The automatic permission approval review did not finish", Finding: reviewTimedOut},
	{Opening: "Network access was blocked by policy", Finding: host.Finding(events.HookRefused, "sandbox", "network access is blocked by policy")},
	{Opening: "command timed out after ", Finding: host.TimedOut},
}

// findingOf classes text that Codex wrote itself. It returns the zero Finding for any other.
func findingOf(text string) refusal.Finding {
	message, rejected := rejection(text)
	if !rejected {
		found, _ := openings.Match(text)
		// Codex ends a hook's reason with the call that it was about.
		for _, suffix := range []string{". Tool: ", ". Command: "} {
			found.Reason, _, _ = strings.Cut(found.Reason, suffix)
		}
		return found
	}
	if found, ok := openings.Match(message); ok {
		return found
	}
	const verdict = "` rejected: "
	if at := strings.LastIndex(message, verdict); at >= 0 && message[0] == '`' {
		return host.Because(host.Finding(events.HookRefused, "exec-policy", "a rule forbids the command"), message[at+len(verdict):])
	}
	// Codex gives a failure to start the same frame as a hook's denial.
	if strings.HasPrefix(strings.ToLower(message), "failed to ") || strings.Contains(message, "(os error ") {
		return host.Failed
	}
	return host.Because(host.DeniedByHook, message)
}

// rejection takes the message out of `CreateProcess { message: "Rejected(\"…\")" }`.
func rejection(text string) (string, bool) {
	_, rest, _ := strings.Cut(text, `CreateProcess { message: `)
	if !strings.HasPrefix(text, "exec_command failed") || !strings.HasPrefix(rest, `"Rejected(`) {
		return "", false
	}
	return unquoteRust(strings.TrimPrefix(unquoteRust(rest), "Rejected(")), true
}

// unquoteRust reads the string that text starts with, as Rust's Debug writes it. It may be cut short.
func unquoteRust(text string) string {
	var plain strings.Builder
	for text = strings.TrimPrefix(text, `"`); text != "" && text[0] != '"'; {
		c, _, rest, err := strconv.UnquoteChar(text, '"')
		if err != nil { // An escape that Go lacks, such as \u{1b}.
			c, rest = ' ', text[1:]
		}
		plain.WriteRune(c)
		text = rest
	}
	return plain.String()
}

// mcpFailure reads why an MCP call has no result: Codex's own refusal, or the server's error.
func mcpFailure(message string) (refusal.Finding, refusal.Answer) {
	if found := findingOf(message); found.How != "" {
		return found, refusal.Answer{}
	}
	if !strings.HasPrefix(message, "tool call error: ") {
		return refusal.Finding{}, refusal.Answer{Failed: true, Text: message}
	}
	_, cause, _ := strings.Cut(message, "Mcp error: ")
	if code, text, ok := strings.Cut(cause, ": "); ok {
		return refusal.Finding{}, refusal.Answer{Failed: true, Code: code, Text: text}
	}
	if strings.Contains(message, "timed out awaiting ") {
		return host.TimedOut, refusal.Answer{}
	}
	_, cause, _ = strings.Cut(message, "Caused by:")
	return refusal.Finding{}, refusal.Answer{Failed: true, Text: cmp.Or(cause, message)}
}

// waitedInDialog tells a declined patch from an interrupted one, which look
// alike: applying a patch takes no time, so a long one was waiting for an answer.
func waitedInDialog(output string) bool {
	after, aborted := strings.CutPrefix(output, "aborted by user after ")
	waited, _ := time.ParseDuration(after)
	return aborted && waited >= 500*time.Millisecond
}

// hasFailed reports whether an output is that of a call that failed on its own.
func hasFailed(output string) bool {
	header, _, _ := strings.Cut(output, "\nOutput:")
	_, code, exited := strings.Cut(header, "\nProcess exited with code ")
	return exited && strings.HasPrefix(header, "Chunk ID: ") && !strings.HasPrefix(code, "0") ||
		strings.HasPrefix(output, "exec_command failed") || strings.HasPrefix(output, "apply_patch verification failed")
}

// hasSucceeded reports whether an output is that of a command or a patch that ended well.
func hasSucceeded(output string) bool {
	header, _, _ := strings.Cut(output, "\nOutput:")
	return strings.Contains(header, "\nProcess exited with code 0") || strings.HasPrefix(header, "Exit code: 0") || strings.HasPrefix(header, "Success. ")
}
