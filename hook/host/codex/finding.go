package codex

import (
	"cmp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/sandbox"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

var (
	neverAsk       = host.Finding(events.ApprovalDenied, "approval-policy", "it needed an approval, and the policy is never to ask")
	reviewTimedOut = host.Finding(events.ApprovalTimeout, "auto-review", "the automatic reviewer did not answer in time")
	forbidden      = host.Finding(events.HookRefused, byRule, "a rule forbids the command")
)

const (
	byRule = "exec-policy"

	commandFailure = "exec_command failed"
	patchFailure   = "apply_patch verification failed"
	timeoutNotice  = "command timed out"
	timeoutCode    = 124
	// Codex ends a hook's reason with the call that it was about.
	toolSuffix    = ". Tool: "
	commandSuffix = ". Command: "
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
	{Opening: "exec command rejected: ", Finding: forbidden},
	{Opening: "execpolicy forbids this command", Finding: forbidden},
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
	{Opening: timeoutNotice, Finding: host.TimedOut},
}

// findingOf classes text that Codex wrote itself. It returns the zero Finding for any other.
func findingOf(text string) refusal.Finding {
	message, rejected := rejection(text)
	if _, reason, ok := cutVerdict(text); ok { // The older shell tools give it with no frame.
		return host.Because(forbidden, reason)
	}
	if isProxyBlock(text) {
		return sandbox.BlockedNetwork
	}
	if !rejected {
		found, _ := openings.Match(text)
		for _, suffix := range []string{toolSuffix, commandSuffix} {
			found.Reason, _, _ = strings.Cut(found.Reason, suffix)
		}
		return found
	}
	if found, ok := openings.Match(message); ok {
		return found
	}
	if isProxyBlock(message) {
		return sandbox.BlockedNetwork
	}
	if _, reason, ok := cutVerdict(message); ok {
		return host.Because(forbidden, reason)
	}
	// Codex gives a failure to start the same frame as a hook's denial.
	if strings.HasPrefix(strings.ToLower(message), "failed to ") || strings.Contains(message, "(os error ") {
		return host.Failed
	}
	return host.Because(host.DeniedByHook, message)
}

// isProxyBlock reports whether text is the verdict of the network proxy, bare or in the frame of a failed process.
func isProxyBlock(text string) bool {
	if strings.HasPrefix(text, commandFailure) || strings.HasPrefix(text, inputTool+" failed") {
		_, text, _ = strings.Cut(text, `{ message: "`)
	}
	return strings.HasPrefix(text, "Network access ") && strings.Contains(text, " was blocked")
}

// rejection takes the message out of `CreateProcess { message: "Rejected(\"…\")" }`.
func rejection(text string) (string, bool) {
	_, rest, _ := strings.Cut(text, rejectionFrame)
	if !strings.HasPrefix(text, commandFailure) || !strings.HasPrefix(rest, `"Rejected(`) {
		return "", false
	}
	return unquote(strings.TrimPrefix(unquote(rest), "Rejected(")), true
}

// quotedCommand returns the command or the patch that a hook's or a rule's refusal names, or "".
func quotedCommand(text string) string {
	if message, rejected := rejection(text); rejected {
		command, _, _ := cutVerdict(message)
		return command
	}
	_, command, _ := strings.Cut(text, commandSuffix)
	return command
}

// cutVerdict takes apart "`COMMAND` rejected: REASON".
func cutVerdict(message string) (command, reason string, ok bool) {
	const verdict = "` rejected: "
	at := strings.LastIndex(message, verdict)
	if at < 1 || message[0] != '`' {
		return "", "", false
	}
	return message[1:at], message[at+len(verdict):], true
}

// unquote reads the string that text starts with, as Rust or JavaScript writes it. It may be cut short.
func unquote(text string) string {
	if text == "" {
		return ""
	}
	var plain strings.Builder
	quote := text[0]
	for text = text[1:]; text != "" && text[0] != quote; {
		c, _, rest, err := strconv.UnquoteChar(text, quote)
		if err != nil { // An escape that Go lacks stands for its second character.
			var size int
			c, size = utf8.DecodeRuneInString(text[1:])
			rest = text[1+size:]
		}
		plain.WriteRune(c)
		text = rest
	}
	return plain.String()
}

// answerWithoutItem reads the output of an MCP call in a release that keeps no item, and so no flag for an error.
func answerWithoutItem(tool, output string) (refusal.Finding, refusal.Answer) {
	if message, failed := strings.CutPrefix(output, "err: "); failed {
		return mcpFailure(strings.Trim(message, `"`))
	}
	if content := gjson.Parse(output); content.IsArray() {
		output = refusal.ContentText(content)
	}
	return refusal.Finding{}, host.FlattenedAnswer(tool, output)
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

// waitedInDialog is for a call that needed an approval, where a decline looks like an
// interruption. One that was aborted at once cannot have been waiting for an answer.
func waitedInDialog(output string) bool {
	after, aborted := strings.CutPrefix(output, "aborted by user after ")
	waited, _ := time.ParseDuration(after)
	return aborted && waited >= 500*time.Millisecond
}
