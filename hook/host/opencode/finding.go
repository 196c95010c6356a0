package opencode

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

const shellTool = "bash"

// ownRefusals open an error. What follows them is the owner's rules, or a person's feedback.
var ownRefusals = host.Markers{
	{Opening: "The user has specified a rule which prevents you", Finding: host.DeniedByRule},
	{Opening: "The user rejected permission to use this specific tool call", Finding: host.Declined},
}

// ownFailure is how the host, its runtime and the system word a call that failed or was
// interrupted. A subagent's last error comes again as that of its task, which is no second refusal.
var ownFailure = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + strings.Join([]string{
		`Tool execution (?:was )?(?:aborted|interrupted)`, `(?:AbortError|Aborted|Cancelled|Interrupt|All fibers interrupted|Th(?:e|is) operation was aborted)`,
		`The user dismissed`, `Subagent failed`, `The \S+ tool was called with invalid arguments`, `Invalid (?:timeout|input|arguments)`,
		`(?:\w+: )?(?:FileSystem|ChildProcess)\.`, `E[A-Z0-9]+: [a-z/ -]+, \w`, `(?:SystemError|PlatformError|BadArgument)\b`, `(?:posix_)?spawn\b`, `Executable not found`, `The (?:"\w+" )?argument `, `Failed to `, `Unable to `,
		`File not found`, `File is not valid`, `Path is not`, `Cannot read (?:binary|image|PDF)`, `[oO]ffset `, `(?:Image|Media) `,
		`Could not find`, `Found multiple`, `apply_patch verification failed`, `Request failed with status code`,
	}, "|") + `)`)
})

// judge gives a call its finding, or an answer for the rules, or neither if all went well.
func (p part) judge(call *host.Call, in session) {
	switch {
	case p.status == "error":
		p.judgeError(call, in)
	case p.tool == "invalid":
		p.judgeInvalid(call)
	case p.tool == shellTool:
		p.judgeCommand(call)
	default:
		call.Succeeded = true
		if call.Server != "" {
			call.Answer = host.FlattenedAnswer(call.Tool, p.text)
		}
	}
}

func (p part) judgeError(call *host.Call, in session) {
	text := strings.TrimPrefix(p.text, "Error: ") // As older releases open it.
	call.Said = text
	switch found, own := ownRefusals.Match(text); {
	case found == host.Declined && nobodyWasAsked(call, in):
		call.Finding = host.NobodyToAsk
	case own:
		call.Finding = found
	case p.metadata.Get("interrupted").Bool(), call.Server == "" && ownFailure().MatchString(text):
		call.Finding = host.Failed
	// A plugin refuses by throwing, which leaves only its own words. These two tools have few other ways to fail.
	case p.tool == shellTool && p.metadata.Get("output").Exists():
		call.Finding = host.Withheld
	case p.tool == shellTool, p.tool == "read":
		call.Finding = host.Because(host.BlockedEarly, text)
	default:
		call.Answer = refusal.Answer{Failed: true, Text: text}
	}
}

// nobodyWasAsked goes by the time too, since `run` says no in a person's very
// words, and either kind of session can be resumed as the other.
func nobodyWasAsked(call *host.Call, in session) bool {
	const fastestPerson, slowestRun = 300 * time.Millisecond, 10 * time.Second
	took := call.Time.Sub(call.Started)
	return !strings.Contains(call.Said, "feedback") && (took < fastestPerson || in.headless && took < slowestRun)
}

// judgeInvalid is for the tool that stands in for a call which could not be made. The call's arguments are not kept.
func (p part) judgeInvalid(call *host.Call) {
	call.Name, call.Said = p.input.Get("tool").Str, p.input.Get("error").Str
	call.Server, call.Tool = splitName(call.Name)
	call.Arguments, call.Finding = "", host.Failed
	if strings.HasPrefix(call.Said, "Model tried to call unavailable tool") {
		call.Finding = host.NotOffered
	}
}

// judgeCommand trusts the notice after the output only if there is no exit code, since a command can print it.
func (p part) judgeCommand(call *host.Call) {
	exit := p.metadata.Get("exit")
	notice := p.text[max(strings.LastIndex(p.text, "\n\n<"), 0):]
	switch {
	case exit.Type == gjson.Number && exit.Int() == 0:
		call.Succeeded = true
	case exit.Type == gjson.Null && strings.Contains(notice, " tool terminated command after exceeding timeout"):
		call.Finding, call.Said = host.TimedOut, strings.TrimSpace(notice)
	case exit.Type == gjson.Null && p.metadata.Get("truncated").Bool() && p.endedAtItsLimit(call):
		call.Finding = host.TimedOut // Older releases cut the notice off with the rest of a long output.
	default:
		call.Finding = host.Failed
	}
}

func (p part) endedAtItsLimit(call *host.Call) bool {
	const usualLimit, timeToKill = 2 * time.Minute, 5 * time.Second
	over := call.Time.Sub(call.Started) - cmp.Or(time.Duration(p.input.Get("timeout").Int())*time.Millisecond, usualLimit)
	return 0 <= over && over < timeToKill
}
