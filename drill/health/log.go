package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/wired"
)

// Log is the state of the log.
type Log struct {
	Path string      `json:"path"`
	Head events.Head `json:"head"`
	// Losses count since the folder was made. Each is a problem until the owner has read of it.
	Losses events.Losses `json:"losses"`
}

func (r *Report) checkLog(inbox digest.Inbox) {
	log := inbox.Log()
	r.Log, r.Drill = Log{Path: inbox.Settings.LogPath(), Losses: log.Losses()}, inbox.Drill
	if err := log.Check(); err != nil {
		r.problem("the log cannot be written: "+err.Error(), "free some space, mend the permissions or end the process that holds the lock")
	}
	unread, err := inbox.Unread(digest.Owner)
	if err != nil {
		r.problem(err.Error(), "mend the permissions of "+r.Log.Path)
		return
	}
	r.Unread, r.Log.Head = unread.Unread, unread.Head
	r.say("log", fmt.Sprintf("%s, head %s", r.Log.Path, r.Log.Head))
	r.say("unread", events.Plural(r.Unread, "row"))
	for _, kind := range slices.Sorted(maps.Keys(r.Log.Losses)) {
		r.say(events.Name(string(kind)), fmt.Sprintf("%d in all", r.Log.Losses[kind]))
	}
	r.say("drill", cmp.Or(r.Drill, "off"))
	for _, w := range slices.DeleteFunc(log.Warnings(), func(w events.Warning) bool { return !wired.Raised(w) }) {
		unread.Warnings = slices.DeleteFunc(unread.Warnings, func(text string) bool { return text == w.String() }) // checkHosts lists it.
	}
	for _, warning := range unread.Warnings {
		r.problem(warning, fmt.Sprintf("look into it with %s; %s marks it as heard", r.command("verify"), r.command("digest")))
	}
}
