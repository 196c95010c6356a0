package pi

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/picore"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

const scriptTool = "codemode"

// timeToType is the least that a person needs to answer a dialog in words.
const timeToType = 2 * time.Second

// maxNestedError is where pi cuts the error of a call that a script made.
const maxNestedError = 500

// start is what a record says about whether the tool was started.
type start int

const (
	unknown start = iota // In a script, and in a release before 1.1.
	ran
	neverRan
)

// ending is how a call ended.
type ending struct {
	failed bool
	text   string
	cut    bool // The text may have lost its end.
	start  start
}

// blocks has pi's own words, and those of the extensions that it ships as examples.
var blocks = host.Markers{
	{Opening: "Tool execution was blocked", Finding: host.BlockedEarly},
	{Opening: "Extension failed, blocking execution", Finding: host.HookFailed},
	{Opening: "Dangerous command blocked (no UI for confirmation)", Finding: host.NobodyToAsk},
	{Opening: "Plan mode: command blocked", Finding: host.InPlanMode},
}

var (
	// declined is how extensions say that a person answered no. What follows may be that person's words.
	declined = sync.OnceValue(func() *regexp.Regexp {
		const verb = `(?:blocked|denied|rejected|declined|cancell?ed)`
		return regexp.MustCompile(`(?i)^(?:(?:[a-z]+ ){0,3}` + verb + ` by (?:the )?user|(?:the )?user ` + verb + `)\b`)
	})
	// fileFailure opens the errors of the built-in file tools, which go on to quote a path or a file.
	fileFailure = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:E[A-Z]{3,}: |Could not |Found \d+ occurrences|No changes made|Offset \d|(?:File|Path) not found|Not a directory|Cannot read|Edit tool input|edits\[|oldText |rg: |\[fd error\]|Failed to run |(?:ripgrep \(rg\)|fd) is not available)`)
	})
)

func (e ending) judge(call *host.Call) {
	// A script does nothing but by the calls that it makes.
	call.Succeeded, call.Said = !e.failed && call.Name != scriptTool, e.text
	if e.failed {
		call.Finding = e.finding(call)
		// Unless the tool plainly never ran, the text may be its output. After a wait, it may be a person's.
		call.Finding.MayBeFeedback = e.start != neverRan || call.Time.Sub(cmp.Or(call.Started, call.Time)) > timeToType
	}
	if call.Finding.How == "" && (e.failed || call.Server != "") {
		call.Answer = host.FlattenedAnswer(call.Tool, e.text)
		call.Answer.Failed = e.failed
	}
	// pi shows a server no id, and a call that an extension blocked never reached a relay.
	call.UnseenID = call.Server != "" && e.start != neverRan
}

// finding returns the zero Finding where only the rules can tell.
func (e ending) finding(call *host.Call) refusal.Finding {
	if found, ok := picore.LoopVerdict(call.Name, e.text); ok && e.start != ran && !hasStatus(e.text) {
		return found
	}
	switch {
	case e.start == neverRan:
		return blocked(e.text)
	case call.Name == "bash", call.Name == "powershell":
		return e.commandFinding(call.Arguments)
	case call.Server != "" && strings.HasPrefix(e.text, "MCP request timed out after "):
		return host.TimedOut
	case call.Name == scriptTool:
		return host.Failed // A script chooses its own words.
	}
	isFileTool := slices.Contains([]string{"read", "write", "edit", "grep", "find", "ls"}, call.Name)
	_, isBlock := blocks.Match(e.text)
	switch {
	case isFileTool && (e.start == ran || fileFailure().MatchString(e.text)):
		return host.Failed
	case e.start == unknown && (isBlock || declined().MatchString(e.text) || isProtected(e.text)):
		return blocked(e.text)
	}
	return refusal.Finding{}
}

func isProtected(text string) bool {
	return strings.HasPrefix(text, `Path "`) && strings.HasSuffix(text, `" is protected`)
}

// blocked words a call that an extension stopped.
func blocked(reason string) refusal.Finding {
	if found, ok := blocks.Match(reason); ok {
		return found
	}
	if declined().MatchString(reason) {
		return host.Declined
	}
	return host.Because(host.BlockedEarly, reason)
}

// statusOf returns the line that pi puts after the output of a command that ran and failed.
func statusOf(text string) (last string) {
	for line := range strings.Lines(text) {
		for _, status := range []string{"Command exited with code ", timedOut, "Command aborted", "Command terminated "} {
			if strings.HasPrefix(line, status) {
				last = status
			}
		}
	}
	return last
}

const timedOut = "Command timed out after "

func hasStatus(text string) bool { return statusOf(text) != "" }

// commandFinding goes by that line: a command that has none never ran to its end.
func (e ending) commandFinding(arguments string) refusal.Finding {
	if e.cut {
		// Its status is lost. Output seldom quotes its own command, and a guard's long reason does.
		command := gjson.Get(arguments, "command").Str
		if command != "" && strings.Contains(e.text, command[:min(len(command), 40)]) {
			return refusal.Finding{}
		}
		return host.Failed
	}
	for _, opening := range []string{"Working directory does not exist", "Invalid timeout", "spawn ", "No bash shell found"} {
		if strings.HasPrefix(e.text, opening) && !hasStatus(e.text) {
			return host.Failed
		}
	}
	switch status := statusOf(e.text); {
	case status == timedOut:
		return host.TimedOut
	case status != "":
		return host.Failed
	case e.start == ran:
		return refusal.Finding{} // An extension replaced the result, to withhold it or only to shorten it.
	default:
		return blocked(e.text)
	}
}
