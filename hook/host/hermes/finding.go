package hermes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

var (
	unanswered = host.Finding(events.ApprovalTimeout, "user", "the approval dialog was not answered in time")
	fileGuard  = host.Finding(events.HookRefused, "file-guard", "the file is protected")
	urlGuard   = host.Finding(events.HookRefused, "url-guard", "the address is not allowed")
	dangerous  = host.Finding(events.HookRefused, "command-guard", "blocked as a dangerous command")
)

// approvalEndings are the words in which Hermes says how an approval ended. They
// follow BLOCKED, and what was asked about.
var approvalEndings = []struct {
	words   []string
	finding refusal.Finding
}{
	{[]string{"User denied", "denied by user", "denied by the user"}, host.Declined},
	{[]string{"timed out"}, unanswered},
	{[]string{"by smart approval"}, host.DeniedByReviewer},
	{[]string{"without a user present", "no interactive user", "Failed to send", "could not be delivered", "unattended platform"}, host.NobodyToAsk},
}

// guardOpenings are for the tools that run no code.
var guardOpenings = host.Markers{
	{Opening: "Write denied: ", Finding: fileGuard},
	{Opening: "Delete denied: ", Finding: fileGuard},
	{Opening: "Move denied: ", Finding: fileGuard},
	{Opening: "Read denied: ", Finding: fileGuard},
	{Opening: "Access denied: ", Finding: fileGuard},
	{Opening: "Refusing to write to ", Finding: fileGuard},
	{Opening: "Cross-profile write blocked", Finding: fileGuard},
	{Opening: "Sandbox-mirror write blocked", Finding: fileGuard},
	{Opening: "Blocked by website policy", Finding: urlGuard},
	{Opening: "Blocked: URL ", Finding: urlGuard},
	{Opening: "Blocked: redirect ", Finding: urlGuard},
	{Opening: "Blocked: page URL ", Finding: urlGuard},
	{Opening: "Blocked: ", Finding: host.Finding(events.HookRefused, "tool-guard", "blocked by the tool's own guard")},
	{Opening: "Unknown tool: ", Finding: host.NotOffered},
}

// outcomeOf says how a call ended, from the payload of post_tool_call.
func outcomeOf(p host.Payload, server string) (refusal.Finding, refusal.Answer) {
	result := gjson.Parse(p.Get(resultField).String())
	message := cmp.Or(result.Get("error").Str, p.Text(errorField))
	switch status := p.Text(statusField); {
	case status == "blocked":
		return host.Because(host.BlockedEarly, message), refusal.Answer{}
	case status == "timeout", status == "error" && strings.Contains(strings.ToLower(p.Text(kindField)), "timeout"):
		return host.TimedOut, refusal.Answer{}
	case status != "ok" && status != "error":
		return refusal.Finding{}, refusal.Answer{}
	case server == "":
		return ownOutcome(p.Text(fields.Tool), result, message, status == "error"), refusal.Answer{}
	case status == "error":
		return refusal.Finding{}, refusal.Answer{Failed: true, Text: message}
	default:
		return refusal.Finding{}, refusal.Answer{Text: result.Get("result").Str, Data: result.Get("structuredContent").Raw}
	}
}

// ownOutcome is for Hermes's own tools.
func ownOutcome(tool string, result gjson.Result, message string, failed bool) refusal.Finding {
	if state := result.Get("status").Str; state == "pending_approval" || state == "approval_required" {
		return host.NobodyToAsk
	}
	// A script's error is what it printed, which is then in its output too.
	if found, ok := guardFinding(tool, message); ok && result.Get("output").Str == "" {
		return found
	}
	if strings.HasPrefix(tool, "web_") { // These give each address its own error, and succeed as a whole.
		for _, message := range result.Get("results.#.error").Array() {
			if found, ok := guardFinding(tool, message.Str); ok {
				return found
			}
		}
	}
	if failed {
		return host.Failed
	}
	return refusal.Finding{}
}

func guardFinding(tool, message string) (refusal.Finding, bool) {
	switch {
	case strings.HasPrefix(message, "BLOCKED (hardline)"), strings.HasPrefix(message, "Command denied: "):
		return dangerous, true
	case strings.HasPrefix(message, "BLOCKED: You have "):
		return host.Finding(events.HookRefused, "loop-guard", "the same call was repeated too often"), true
	case strings.HasPrefix(message, "BLOCKED"):
		return blockedFinding(message), true
	case tool == "terminal", tool == "execute_code":
		return refusal.Finding{}, false
	default:
		return guardOpenings.Match(message)
	}
}

func blockedFinding(message string) refusal.Finding {
	for _, ending := range approvalEndings {
		if slices.ContainsFunc(ending.words, func(words string) bool { return strings.Contains(message, words) }) {
			return ending.finding
		}
	}
	return dangerous
}
