package claude

import (
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/sandbox"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// sandboxFinding returns a finding if the sandbox stopped some part of a command.
func (r *result) sandboxFinding() refusal.Finding {
	input := gjson.Parse(r.call.Arguments)
	command := input.Get("command").Str
	if r.sandboxed.Exists() && !r.sandboxed.Bool() || input.Get("dangerouslyDisableSandbox").Bool() {
		return refusal.Finding{}
	}
	var listed string
	if r.violations.Raw != "[]" { // Where a row has this field, it shows a list in the output to be the command's own.
		listed = violationIn(command, r.text)
	}
	switch {
	case r.violations.Get(`#(kind=="network")`).Exists(), listed == "network":
		return sandbox.BlockedNetwork
	case listed != "":
		return sandbox.DeniedAccess
	case r.sandboxed.Bool():
		// On Linux only the proxy keeps a list. All else shows as the command's own complaint.
		ended := sandbox.Result{Output: r.text, Ended: true}
		if r.failed {
			ended.Code = 1
		}
		found, _ := sandbox.Policy{Confined: true, Offline: true}.Denial(command, ended)
		return found
	case r.proxyRefused(command):
		return host.Finding(events.HookRefused, "proxy", "the sandbox's proxy, or another, refused a connection")
	default:
		return refusal.Finding{}
	}
}

// violationPattern matches a denial by the proxy or by macOS. The kinds that it leaves out are noise.
var violationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:.+\(\d+\) )?deny(?:\(\d+\))? (file|network)-(?:read|write|outbound|inbound|bind)`)
})

// violationIn returns "file" or "network" if output ends in the sandbox's own list of what it denied.
func violationIn(command, output string) string {
	if !strings.HasSuffix(strings.TrimSpace(output), "</sandbox_violations>") || strings.Contains(command, "sandbox_violations") {
		return ""
	}
	_, list, _ := strings.Cut(output, "<sandbox_violations>\n")
	if match := violationPattern().FindStringSubmatch(list); match != nil {
		return match[1]
	}
	return ""
}

const tunnelRefused, pageRefused = "CONNECT tunnel failed, response 403", "Connection blocked by network allowlist"

// proxyRefused is for the releases that do not say whether a command was sandboxed.
func (r *result) proxyRefused(command string) bool {
	refused := r.failed && strings.Contains(r.text, tunnelRefused) || r.text == pageRefused
	return refused && strings.Contains(command, "://") && !strings.Contains(command, tunnelRefused) && !strings.Contains(command, pageRefused)
}
