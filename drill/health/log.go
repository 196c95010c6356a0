package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host/wired"
	"github.com/agent-tripwire/tripwire/settings/store"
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
	if err := inbox.CheckMarks(); err != nil && len(r.Problems) == 0 {
		r.problem("no reader's mark can be saved, so rows would be told again: "+store.Cause(err), "free some space, or mend the permissions of "+inbox.Settings.StatePath("marks"))
	}
	unread, reading, err := inbox.Survey(digest.Owner)
	if err != nil {
		r.problem(err.Error(), "mend the permissions of "+r.Log.Path)
		return
	}
	r.Unread, r.Log.Head = unread, reading.Head
	r.say("log", fmt.Sprintf("%s, head %s", r.Log.Path, r.Log.Head))
	r.say("unread", events.Plural(r.Unread, "row"))
	for _, kind := range slices.Sorted(maps.Keys(r.Log.Losses)) {
		r.say(events.Name(string(kind)), fmt.Sprintf("%d in all", r.Log.Losses[kind]))
	}
	r.say("drill", cmp.Or(r.Drill, "off"))
	r.checkMutes(inbox)
	for _, note := range append(inbox.LeftBehind(digest.Owner), digest.NotesOf(reading)...) {
		if note.Incomplete() {
			r.problem(note.Text, fmt.Sprintf("look into it with %s; %s marks it as heard", r.command("verify"), r.command("digest")))
		}
	}
	r.checkWarnings(log.Warnings(), reading.Warnings)
}

// checkWarnings takes a warning for a problem while it lasts, or else until the owner has heard it.
func (r *Report) checkWarnings(standing, unheard []events.Warning) {
	for _, w := range standing {
		switch {
		case wired.Raised(w): // checkHosts lists it.
		case w.Lasting:
			r.problem(w.What, w.Fix)
		case slices.ContainsFunc(unheard, func(other events.Warning) bool { return other.ID == w.ID }):
			r.problem(w.What, fmt.Sprintf("%s; %s marks it as heard", w.Fix, r.command("digest")))
		}
	}
}

func (r *Report) checkMutes(inbox digest.Inbox) {
	if _, err := inbox.Mutes(); err != nil {
		r.problem(err.Error(), "then make the mutes again with "+r.command("mute"))
	}
	if r.Mutes = len(inbox.Rules().Mutes); r.Mutes > 0 {
		r.say("mutes", fmt.Sprintf("%d in force; %s lists them", r.Mutes, r.command("mute")))
	}
}
