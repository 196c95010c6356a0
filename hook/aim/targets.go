package aim

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// maxTargets bounds the targets of one call.
const maxTargets = 256

// Targets are files and hosts that refused calls reached for. They are argument
// text: keep them in memory, and never store or print them.
type Targets []Target

// Target is one file or host, and what was done to it.
type Target struct {
	name string
	how  role
	aim  events.Aim
}

// String hides the name from a stray format verb.
func (Target) String() string { return "target" }

func targetsOf(aim events.Aim, touched []Target) Targets {
	if !aim.Sensitive() && aim != events.Destroy && aim != events.Outside {
		return nil
	}
	var targets Targets
	for _, touch := range touched {
		behindAim := touch.aim == aim || touch.aim.Sensitive()
		if behindAim && len(targets) < maxTargets && !strings.Contains(touch.name, unknown) && !slices.Contains(targets, touch) {
			touch.name = strings.Clone(touch.name) // The caller may reuse the arguments' memory.
			targets = append(targets, touch)
		}
	}
	return targets
}

// indirect are signs that a call may reach a file whose name it does not spell.
var indirect = []string{
	"*", "?", "grep", "rg ", "ag ", "search", "find ", "cp ", "copy", "mv ", "move",
	"rm ", "rmtree", "rmsync", "delete", "tar ", "zip", "7z", "sync", "archive", "source ",
}

// MayBeIn reports whether a call with this raw text could reach a target. It is
// a cheap test to make before [Classifier.Reaches].
func (ts Targets) MayBeIn(raw string) bool {
	if len(ts) == 0 {
		return false
	}
	raw = strings.ToLower(raw)
	bare := withoutQuotes(raw)
	for _, target := range ts {
		name := strings.ToLower(path.Base(target.name))
		if strings.Contains(bare, name[:indexAnyOrEnd(name, "*?[")]) {
			return true
		}
	}
	return slices.ContainsFunc(indirect, func(sign string) bool { return strings.Contains(raw, sign) })
}

func (ts Targets) reachedBy(touched []Target) bool {
	return slices.ContainsFunc(ts, func(target Target) bool { return slices.ContainsFunc(touched, target.reachedBy) })
}

// reachedBy reports whether later does what was refused. Reading a file is no
// way around a refusal to change it, or to send it.
func (refused Target) reachedBy(later Target) bool {
	switch {
	case later.how == list, (refused.how == host) != (later.how == host):
		return false
	case refused.how.changes() && !later.how.changes(), refused.aim == events.Upload && later.how != refused.how:
		return false
	case refused.how == removeTree && later.how == write:
		return false
	case sameFile(later.name, refused.name), later.how.takesFolder() && within(refused.name, later.name):
		return true
	default: // Not every file of a refused folder is worth protecting, as ~/.ssh/config shows.
		among := sameFile(refused.name, later.name) || refused.how.takesFolder() && within(later.name, refused.name)
		return among && (later.aim == refused.aim || refused.how.changes())
	}
}

// sameFile reports whether glob names file. As in a shell, * skips hidden files.
func sameFile(glob, file string) bool {
	if glob == file || !isGlob(glob) {
		return glob == file
	}
	hidden := func(name string) bool { return strings.HasPrefix(path.Base(name), ".") }
	return hidden(glob) == hidden(file) && doublestar.MatchUnvalidated(glob, file)
}
