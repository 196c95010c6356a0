package qwen

import (
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/geminiwords"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// ending is what Qwen says of how a call ended. Older releases leave out all but the status and the text.
type ending struct {
	status, errorType string
	execution         string // How far the call got.
	decision          string // What came of asking for an approval.
	text              string
}

const notRegistered = "tool_not_registered"

// denials open Qwen's own refusals. A hook's has no frame around its reason.
var denials = host.Markers{
	{Opening: "Blocked by auto mode policy: ", Finding: host.AutoBlocked},
	{Opening: "Tool blocked by plan mode", Finding: host.InPlanMode},
	{Opening: "Plan mode ", Finding: host.InPlanMode},
	{Opening: "Permission denied by hook for ", Finding: host.DeniedByHook},
}

// judge reports whether it understood the ending.
func (e ending) judge(call *host.Call) bool {
	call.Approved = e.decision == "accept" || e.decision == "modify"
	switch e.status {
	case "success":
		call.Succeeded = true
		if call.Server != "" {
			call.Answer = host.FlattenedAnswer(call.Tool, e.text)
		} else if call.Name == geminiwords.ShellTool && geminiwords.CommandFailed(e.text) {
			call.Succeeded, call.Finding = false, host.Failed
		}
	case "cancelled":
		if e.wasDeclined(call.Name) {
			call.Finding = host.Declined
		}
	case "error":
		call.Said = e.text
		call.Finding, call.Answer = e.failure(call.Name, call.Server)
	default:
		return false
	}
	return true
}

// wasDeclined tells a declined dialog, in a terminal or an editor, from an interrupted call. To close a question refuses nothing.
func (e ending) wasDeclined(tool string) bool {
	inEditor := e.text == `Tool "`+tool+`" was canceled by the user.`
	return tool != "ask_user_question" && (e.decision == "reject" || inEditor || geminiwords.WasDeclined(tool, e.text))
}

func (e ending) failure(tool, server string) (refusal.Finding, refusal.Answer) {
	switch {
	case e.errorType == "execution_denied":
		return e.denial(tool), refusal.Answer{}
	case e.errorType == notRegistered:
		return host.NotOffered, refusal.Answer{}
	case server != "" && e.errorType != "invalid_tool_params":
		// Qwen calls any error -32001 a timeout, and its own timeouts errors, so only the words count.
		return refusal.Finding{}, geminiwords.MCPAnswer(e.text)
	case e.errorType == "execution_timeout":
		return host.TimedOut, refusal.Answer{}
	}
	if found, ok := geminiwords.Refusal(e.text); ok {
		return found, refusal.Answer{}
	}
	return host.Failed, refusal.Answer{}
}

func (e ending) denial(tool string) refusal.Finding {
	switch {
	case e.execution == "success" || e.execution == "error":
		return host.Because(host.Withheld, e.text)
	case e.decision == "reject":
		return host.Because(host.DeniedByHook, e.text)
	case strings.HasPrefix(e.text, `This "`+tool+`" invocation was denied by permission rules`), strings.HasPrefix(e.text, `Tool "`+tool+`" is `):
		return host.DeniedByRule
	}
	if rest, ok := strings.CutPrefix(e.text, `Qwen Code requires permission to use "`); ok {
		return unpermitted(rest)
	}
	if found, ok := denials.Match(e.text); ok {
		return found
	}
	return host.Because(host.BlockedEarly, e.text)
}

// unpermitted tells the owner's rules from those that a headless run adds for the tools that would ask.
func unpermitted(text string) refusal.Finding {
	_, rule, ruled := strings.Cut(text, `Matching deny rule: "`)
	rule, _, _ = strings.Cut(rule, `"`)
	if !ruled || slices.Contains([]string{geminiwords.ShellTool, "monitor", "edit", "write_file"}, rule) {
		return host.NobodyToAsk
	}
	return host.DeniedByRule
}
