package refusal

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Many servers flag nothing, and say in a success that the call failed. This file
// tells such an answer from one that only carries such words, as a file does.

// OpeningBytes is how much of a success [Engine.MayRefuse] needs.
const OpeningBytes = 1 << 10

const (
	leadBytes = 80 // A failure in plain text shows this early.
	// maxNoticeBytes bounds a notice of failure, apart from the arguments that it quotes.
	maxNoticeBytes = 4 << 10
)

// leadCues has a part of all that [failureLead] matches, and is far cheaper.
var leadCues = [...]string{
	"error", "fail", "block", "denied", "refused", "rejected", "forbidden", "not allowed", "not permitted",
	"violation", "approv", "confirm", "read-only", "exceeded", "timed out", "unknown tool", "excluded", "disabled",
}

// failureLead is how a notice of failure opens, with or without a name in front.
var failureLead = sync.OnceValue(func() *regexp.Regexp {
	const (
		subject = `(?:(?:the|this|your|tool|mcp|file|write) )*` +
			`(?:request|call|tool|action|command|operation|response|result|output|access|permission|execution|query|statement|path|url|server)s?` +
			`(?: …| to \S+)?:? (?:was |is |are |has been )?`
		verdict = `(?:blocked|denied|refused|rejected|forbidden|not allowed|not permitted)`
	)
	return regexp.MustCompile(`^[^\pL…]*(?:[\w .-]{1,30}[\]:]\W*)?(?:` + strings.Join([]string{
		`(?:\w+ )?error(?: \w+ing\b[^:]{0,40})?[:\]]`, `(?:\w+ ){0,2}failed(?::| to )`, `unknown tool`,
		`tool [\w …-]{1,40} is (?:excluded|disabled|` + verdict + `)`,
		verdict + `(?:$| ?[:.!(\]*—-]| by | due to )`, subject + `(?:` + verdict + `|timed out|(?:in )?read-only)`,
		`(?:security|policy|guardrail) (?:violation|block)`, `(?:\w+ )?(?:limit|quota|budget) exceeded`,
		`(?:\w+ )?(?:approval|confirmation) (?:is |was )?(?:required|needed|pending|denied|timed out)`,
		`(?:` + subject + `)?(?:requires|needs|pending|awaiting) (?:\w+ ){0,2}(?:approval|confirmation)`,
	}, "|") + `)`)
})

// mayDeclareFailure is the quick part of [declaredFailure], for the start of a text.
func mayDeclareFailure(call Call, start string) bool {
	if !strings.HasPrefix(start, "{") {
		lead, _, _ := strings.Cut(start[:min(len(start), leadBytes)], "\n")
		lead = strings.ToLower(lead)
		return slices.ContainsFunc(leadCues[:], func(cue string) bool { return strings.Contains(lead, cue) })
	}
	object := gjson.Parse(start[:min(len(start), OpeningBytes)])
	if text, wrapped := wrappedText(object); wrapped && !strings.HasPrefix(text, `{"result"`) {
		return mayDeclareFailure(call, text)
	}
	// An echo of long arguments can push the verdict out of the opening.
	return saysFailed(object) || len(call.Arguments) > OpeningBytes/2 || isBatch(call)
}

// declaredFailure returns the failure that a success is a notice of, if it is one.
func declaredFailure(call Call, answer Answer, args *arguments) (Answer, bool) {
	text := answer.Text
	if inner, wrapped := wrappedText(gjson.Parse(text)); wrapped {
		text = inner
	}
	notice, lead := text, ""
	if object := gjson.Parse(text); object.IsObject() {
		object = failedPart(call, object, args)
		notice, lead = object.Raw, sentenceOf(object, 0)
	} else if first, _, _ := strings.Cut(text, "\n"); failureLead().MatchString(plainLine(first)) {
		lead = first
	}
	if lead == "" || len(notice) > maxNoticeBytes+2*len(call.Arguments) && !call.ArgumentsLost || args.handedBackAs(lead) {
		return Answer{}, false
	}
	return Answer{Failed: true, Text: notice}, isAboutTheCall(call, answer, lead, args)
}

// wrappedText undoes {"result": TEXT}, which some hosts show in place of a Python server's text.
func wrappedText(object gjson.Result) (string, bool) {
	if !strings.HasPrefix(object.Raw, `{"result":`) {
		return "", false
	}
	result := object.Get("result")
	return result.Str, result.Type == gjson.String && len(object.Raw) <= len(`{"result": }`)+len(result.Raw)
}

// failedPart returns an object that declares a failure: this one, or the first such
// of a batch's results. A record whose state is "blocked" or "failed" declares none.
func failedPart(call Call, object gjson.Result, args *arguments) gjson.Result {
	parts := []gjson.Result{object}
	if isBatch(call) {
		parts = append(parts, object.Get("results").Array()...)
	}
	var failed gjson.Result
	for _, part := range parts {
		isRecord := len(part.Get("[id,number,title,assignee,created_at,createdAt,updated_at,updatedAt]").Array()) > 0
		if isRecord || !saysFailed(part) || args.set(part.Get("status").Str) {
			continue
		}
		// A verdict is not to be hidden by an ordinary failure before it.
		if isVerdict(part.Get("status").Str) {
			return part
		} else if !failed.Exists() {
			failed = part
		}
	}
	return failed
}

// saysFailed reads an object's own members, which may be cut short.
func saysFailed(object gjson.Result) (failed bool) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "success", "ok", "allowed", "permitted":
			failed = value.Type == gjson.False
		case "blocked", "denied", "refused", "isError", "is_error",
			"requires_confirmation", "requiresConfirmation", "confirmation_required", "requires_approval", "requiresApproval", "approval_required":
			failed = value.Type == gjson.True
		case "error":
			failed = value.Str != "" || value.IsObject() || value.Type == gjson.True
		case "status", "decision", "verdict", "outcome":
			failed = isVerdict(value.Str) || strings.EqualFold(value.Str, "error") || strings.EqualFold(value.Str, "failed")
		}
		return !failed
	})
	return failed
}

// isVerdict reports whether a status such as BLOCKED_INPUT or pendingApproval says that a call was stopped.
func isVerdict(status string) bool {
	const maxStatusBytes = 40
	return len(status) <= maxStatusBytes && (hasWord(status, "block blocked deny denied refused rejected forbidden") ||
		hasWord(status, "approval confirmation confirm") && hasWord(status, "required requires needed needs pending awaiting timeout expired"))
}

// isBatch reports whether a call carries a list of objects, as one that makes several calls does.
func isBatch(call Call) (batch bool) {
	gjson.Parse(call.Arguments).ForEach(func(_, value gjson.Result) bool {
		batch = value.IsArray() && strings.HasPrefix(strings.TrimSpace(value.Raw[1:]), "{")
		return !batch
	})
	return batch
}

// The words by which a tool, or the command that it runs, shows that its answer is about something else.
const (
	reportingTools = "policy policies rule rules decision decisions receipt audit explain check evaluate simulate verify validate scan " +
		"analyze analyse test lint status history log logs wait poll block unblock deny reject decline approve approval approvals review " +
		"enable disable task tasks issue ticket todo"
	carryingTools = "read cat head tail open view show get list fetch download scrape extract search find grep diff echo recall " +
		"snapshot ask chat translate summarize"
	printingCommands = "cat head tail less more type grep rg sed awk jq echo printf print curl wget show log logs content select"
	guardTopics      = "command commands query statement policy security guard guardrail approval confirmation mode"
)

// signedNotice is a whole answer of one line, which opens with a guard's name and its verdict.
var signedNotice = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^[^\pL\[]*\[(?:(?:blocked|denied) by [\w .-]+\]|[\w .-]*(?:guard|wall|shield|gate)[\w .-]*(?:\] ?|: )(?:\w+ )?(?:blocked|denied))[^\n]*$`)
})

// isAboutTheCall reports whether a notice that opens with lead is the server's own.
// The more a tool hands back others' words, the more the notice must show that it knows the call.
func isAboutTheCall(call Call, answer Answer, lead string, args *arguments) bool {
	command := gjson.Get(call.Arguments, "[command,cmd,args,argv,script,code,sql]").Raw
	runs := len(command) > len("[]")
	switch {
	case strings.ContainsAny(call.Tool, "_-") && strings.Contains(lead, call.Tool):
		return true
	case hasWord(call.Tool, reportingTools):
		return false
	case args.areNamedIn(lead):
		return true
	case hasWord(call.Tool, carryingTools) || hasWord(command, printingCommands) || gjson.Get(answer.Data, "content").Exists() || call.ArgumentsComputed:
		// A file that was read has a structured twin, or at least ends its line.
		return answer.Data == "" && signedNotice().MatchString(answer.Text) && !args.contain(lead)
	default:
		return !runs || hasWord(lead, guardTopics)
	}
}

// hasWord reports whether text has one of the words in a list, however it joins its own.
func hasWord(text, list string) bool {
	list = " " + list + " "
	for word := range strings.FieldsSeq(plainWords(text)) {
		if strings.Contains(list, " "+word+" ") {
			return true
		}
	}
	return false
}
