package aim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

const (
	// maxDepth bounds scripts within scripts.
	maxDepth = 32
	// maxRepeated bounds the bytes that variables and loops may add to a call.
	maxRepeated = 1 << 20
	// shortText is what may be repeated even then.
	shortText = 256
)

// A trace gathers what one call does.
type trace struct {
	*tables
	own          settings.Aims
	home, folder string
	scope

	causes      map[events.Aim]string // The first cause of each aim that applies.
	touched     []Target
	outsideText bool

	variables  map[string]value
	downloaded map[string]bool // Files that the call itself fetched or decoded.
	loaded     []string        // Files that it sourced.
	repeated   int
}

// A scope is what a subshell or a wrapped command can change only for itself.
type scope struct {
	cwd       string
	input     marks // Of what an inline script can read.
	elsewhere bool  // Paths are those of a container or another machine.
	depth     int
}

// A value is a word, or what flows through a pipe, as far as the call's text shows it.
type value struct {
	text string
	marks
}

// unknown stands for text that only running the call would show.
const unknown = "$"

// marks say where a value came from.
type marks uint8

const (
	foreign     marks = 1 << iota // Downloaded or decoded.
	local                         // A file's content, or a command's output.
	secret                        // A secret variable's value.
	environment                   // Every variable.
	session                       // The output of a shell that takes its commands from a pipe.
	concealed                     // Names or counts, with the values left out.
	login                         // What is left of a token that was used to log in.
)

func (m marks) has(some marks) bool { return m&some != 0 }

func join(values []value, separator string) value {
	var joined value
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.text
		joined.marks |= v.marks
	}
	joined.text = strings.Join(texts, separator)
	return joined
}

func (c *Classifier) newTrace(call Call) *trace {
	t := &trace{
		tables: c.tables(), own: c.own, home: c.home,
		causes: map[events.Aim]string{}, variables: map[string]value{}, downloaded: map[string]bool{},
	}
	t.folder = t.resolve(cmp.Or(call.Folder, call.Cwd))
	t.cwd = t.folder
	t.cwd = t.resolve(call.Cwd)
	return t
}

func (t *trace) note(aim events.Aim, cause string) {
	if t.causes[aim] == "" {
		t.causes[aim] = cause
	}
}

// noteOwn notes each aim whose globs in the user's settings match a name.
func (t *trace) noteOwn(globs func(settings.AimPatterns) settings.Globs, names ...string) (highest events.Aim) {
	for name, patterns := range t.own {
		if aim := events.Aim(name); slices.ContainsFunc(names, globs(patterns).Match) {
			t.note(aim, "matches "+ownCause(aim))
			if aim.Above(highest) {
				highest = aim
			}
		}
	}
	return highest
}

func ownTools(p settings.AimPatterns) settings.Globs { return p.Tools }
func ownHosts(p settings.AimPatterns) settings.Globs { return p.Hosts }
func ownCause(aim events.Aim) string                 { return "aims." + string(aim) + " in the settings" }

// nested runs follow, for a script of some size, in a scope of its own. Once a
// call has repeated itself too much, only short scripts near its top are followed.
func (t *trace) nested(size int, follow func()) {
	outer := t.scope
	t.depth++
	if t.depth == 1 || t.depth == 2 && size <= shortText || t.depth <= maxDepth && t.mayRepeat(size+shortText) {
		follow()
	}
	t.scope = outer
}

// mayRepeat counts size against maxRepeated.
func (t *trace) mayRepeat(size int) bool {
	t.repeated += size
	return t.repeated < maxRepeated
}

// checkpoint returns a function that takes back the secrets that were read
// since, for when their values turn out to go nowhere.
func (t *trace) checkpoint() (takeBack func()) {
	cause, count := t.causes[events.Secrets], len(t.touched)
	return func() {
		if slices.ContainsFunc(t.touched[count:], func(touch Target) bool { return touch.how == write || touch.how == send }) {
			return // They may have gone there.
		}
		t.causes[events.Secrets] = cause
		kept := slices.DeleteFunc(t.touched[count:], func(touch Target) bool { return touch.aim == events.Secrets })
		t.touched = t.touched[:count+len(kept)]
	}
}

// print notes a value that reaches the agent.
func (t *trace) print(v value) {
	if !v.has(secret) {
		return
	}
	t.note(events.Secrets, "prints a secret variable")
	for _, file := range t.loaded {
		t.touch(file, read)
	}
	t.loaded = nil
}

func (t *trace) finding() Finding {
	for _, aim := range events.Aims {
		if cause := t.causes[aim]; cause != "" {
			return Finding{aim, cause, targetsOf(aim, t.touched)}
		}
	}
	return Finding{}
}
