package claude

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
)

var (
	stoppedBySandbox = host.Finding(events.HookRefused, "sandbox", "the sandbox denied a file or a connection")
	stoppedByProxy   = host.Finding(events.HookRefused, "proxy", "the sandbox's proxy, or another, refused a connection")
)

// violationPattern matches a denial of a file or a connection, by the proxy or by macOS. Its other kinds are noise.
var violationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:deny network-outbound \S+:\d+|.+\(\d+\) deny\(\d+\) (?:file-(?:read|write)|network-))`)
})

// sandboxDenied reports whether the sandbox stopped some part of a command.
func (r *result) sandboxDenied() bool {
	input := gjson.Parse(r.call.Arguments)
	if !r.isCommand() || r.sandboxed.Type == gjson.False || input.Get("dangerouslyDisableSandbox").Bool() {
		return false
	}
	command := input.Get("command").Str
	switch {
	case r.violations.Get(`#(kind=="network")`).Exists():
		return true
	case r.violations.Raw != "[]" && hasViolations(command, r.text):
		return true
	case r.sandboxed.Bool(): // On Linux, a file's denial shows only as the command's own complaint.
		return complains(command, r.text, r.failed)
	default:
		return false
	}
}

const tunnelRefused, pageRefused = "CONNECT tunnel failed, response 403", "Connection blocked by network allowlist"

// proxyDenied is for the releases that do not say whether a command was
// sandboxed. The proxy that refused it may be the sandbox's, or another.
func (r *result) proxyDenied() bool {
	refused := r.failed && strings.Contains(r.text, tunnelRefused) || r.text == pageRefused
	return refused && r.isCommand() && !r.sandboxed.Exists() && strings.Contains(r.call.Arguments, "://") &&
		!strings.Contains(r.call.Arguments, tunnelRefused) && !strings.Contains(r.call.Arguments, pageRefused)
}

// complains reports whether a program that the command starts gave one of the errors that a sandbox causes.
func complains(command, output string, failed bool) bool {
	for _, cause := range []string{"Read-only file system", "Operation not permitted", "Could not resolve host", "Network is unreachable"} {
		before, _, found := strings.Cut(output, cause)
		speaker, _, _ := strings.Cut(before[strings.LastIndexByte(before, '\n')+1:], ": ")
		speaker = path.Base(speaker)
		own := strings.HasSuffix(speaker, "sh") && strings.Contains(command, ">") || strings.Contains(" "+command, " "+speaker+" ")
		if found && !strings.Contains(command, cause) && (own || failed && (strings.HasSuffix(speaker, "Error") || speaker == "fatal")) {
			return true
		}
	}
	return false
}

// hasViolations reports whether output ends in the sandbox's own list of what it denied.
func hasViolations(command, output string) bool {
	const opening, closing = "\n<sandbox_violations>\n", "</sandbox_violations>"
	at := strings.LastIndex("\n"+output, opening)
	return at >= 0 && strings.HasSuffix(strings.TrimSpace(output), closing) && !strings.Contains(command, "sandbox_violations") && violationPattern().MatchString(output[at:])
}
