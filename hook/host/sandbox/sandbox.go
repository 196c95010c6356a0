// Package sandbox tells a command that a sandbox stopped from one that merely
// failed, or printed a log. Hosts seldom mark such a denial, so it goes by the
// policy, the command, and the error that the system gave it.
package sandbox

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// What a sandbox did.
var (
	DeniedAccess   = host.Finding(events.HookRefused, "sandbox", "the sandbox denied access")
	BlockedNetwork = host.Finding(events.HookRefused, "sandbox", "the sandbox blocked the network")
)

// Policy is what a command ran under. The zero Policy stops nothing.
type Policy struct {
	Confined, Offline bool
	HidesFiles        bool // Some may not even be read.
}

// Result is what a command has come to so far.
type Result struct {
	Output string
	Ended  bool // Its exit code is known.
	Code   int
	Marked bool // The host guessed that its sandbox was the cause.
}

// Failed reports whether the command is known to have failed.
func (r Result) Failed() bool { return r.Ended && r.Code != 0 }

// Succeeded reports whether it is known to have ended well.
func (r Result) Succeeded() bool { return r.Ended && r.Code == 0 }

var (
	accessErrors = []string{"operation not permitted", "read-only file system", "access is denied", "access to the path", permissionDenied}
	// These are also what a program says of a network that is down.
	networkErrors = []string{
		"could not resolve host", "couldn't resolve host", "could not resolve proxy", "unable to resolve host", "could not translate host name",
		"temporary failure in name resolution", "temporary failure resolving", "name or service not known", "nodename nor servname",
		"failed to lookup address", "getaddrinfo enotfound", "getaddrinfo eai_again", "dial tcp: lookup ", "unknownhostexception", "no such host is known",
		"couldn't connect to server", "could not connect to server", "failed to connect to", "error connecting to ", "failed to establish a new connection",
		"network is unreachable", "an attempt was made to access a socket", "unable to connect to the remote server",
	}
	systemErrors = sync.OnceValue(func() *phraseSet { return newPhraseSet(slices.Concat(accessErrors, networkErrors)) })
)

// permissionDenied is mostly a file's own mode. From a sandbox, it comes with one of deniedActs.
const permissionDenied = "permission denied"

var deniedActs = []string{"create", "touch", "remove", "mkdir", "writ", "bind", "listen", "connect"}

// Mentioned reports whether text has one of the system's errors. It is fast, and takes raw JSON too.
func Mentioned(text string) bool { return systemErrors().anyIn(text) }

// Denial returns the finding, and the line that shows it, if the sandbox stopped a
// command. That may be empty, if it is not known.
func (p Policy) Denial(command string, r Result) (found refusal.Finding, complaint string) {
	if !p.Confined && !r.Marked || !Mentioned(r.Output) {
		return found, ""
	}
	shape := shapeOf(command)
	// A command that ended well was stopped only if a later program hid the failure.
	if r.Succeeded() && (len(shape.programs) < 2 || shape.shows) {
		return found, ""
	}
	var ownWords []string
	for _, phrase := range systemErrors().in(command) {
		ownWords = append(ownWords, phrase)
	}
	for at, phrase := range systemErrors().in(r.Output) {
		before, rest := lineAround(r.Output, at)
		speaker, _, _ := strings.Cut(before, ": ")
		network := slices.Contains(networkErrors, phrase)
		switch {
		case slices.Contains(ownWords, phrase):
		case !shape.acts && (network || !r.Failed() || !slices.Contains(shape.programs, path.Base(speaker))):
		case !r.Failed() && !leadsToError(before):
		case network && p.Offline:
			return BlockedNetwork, before + rest
		case !network && (phrase != permissionDenied || r.Marked || p.withholdsPermission(before+rest)):
			return DeniedAccess, before + rest
		}
	}
	return found, ""
}

func (p Policy) withholdsPermission(line string) bool {
	line = strings.ToLower(line)
	named := slices.ContainsFunc(deniedActs, func(act string) bool { return strings.Contains(line, act) })
	return (named || p.HidesFiles) && !strings.Contains(line, "(publickey")
}

// lineAround returns the near parts of the line that holds a place in text.
func lineAround(text string, at int) (before, rest string) {
	const reach = 1 << 10
	before = text[max(at-reach, 0):at]
	rest, _, _ = strings.Cut(text[at:min(at+reach, len(text))], "\n")
	return before[strings.LastIndexByte(before, '\n')+1:], rest
}

// leadsToError reports whether the start of a line is that of a program's
// complaint, and not of prose, source code or a diff that quotes one.
func leadsToError(before string) bool {
	before = strings.TrimSpace(before)
	if before == "" {
		return true
	}
	quoted := strings.ContainsAny(before[:1], "+-#*>|") || strings.Count(before, `"`)%2 == 1
	return !quoted && strings.ContainsAny(before[len(before)-1:], ":])=?")
}
