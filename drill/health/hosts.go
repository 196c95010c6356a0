package health

import (
	"fmt"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/wired"
)

// Host is the state of an agent host that is present, or once was.
type Host struct {
	Name string `json:"name"`
	// Profile is the value of the variable that moves its folder, if that is moved.
	Profile host.Profile `json:"profile,omitempty"`
	Wired   bool         `json:"wired"`
	// LastHeard is when one of its hooks last ran. It is left out if none ever did.
	LastHeard time.Time `json:"last_heard,omitzero"`
	// Unreadable counts the payloads and transcript lines that were not understood.
	Unreadable uint64 `json:"unreadable"`
}

func (r *Report) checkHosts(inbox digest.Inbox) {
	r.Hosts = []Host{}
	s := inbox.Settings
	unheard := r.Log.Losses[events.Unreadable] > inbox.Told(digest.Owner)[events.Unreadable]
	told := map[string]bool{} // A host's activity is that of all its folders.
	for _, f := range wired.Check(s, r.program) {
		r.checkFolder(f)
		if unheard && f.Activity.Unreadable > 0 && !told[f.Host.Name] {
			told[f.Host.Name] = true
			r.problem(fmt.Sprintf("input from %s was not understood, last on %s; it may have changed its format", f.Host.Title, digest.Clock(f.Activity.LastUnreadable)),
				fmt.Sprintf("upgrade tripwire, and report it with %s's version if it goes on; %s marks it as heard", f.Host.Title, r.command("digest")))
		}
	}
}

func (r *Report) checkFolder(f wired.Folder) {
	if !wired.Present(f.Host) && !f.Installed && f.Activity == (host.Activity{}) {
		return
	}
	r.Hosts = append(r.Hosts, Host{f.Host.Name, f.Host.Profile(), f.Wired(), f.Activity.Last, f.Activity.Unreadable})
	r.say(f.Host.Name, describeFolder(f))
	for _, problem := range f.Problems {
		r.problem(problem.What, problem.Fix)
	}
}

func describeFolder(f wired.Folder) string {
	text := "wired"
	if !f.Wired() {
		text = "not wired (" + f.Command("install") + " wires it)"
	}
	if profile := f.Host.Profile(); profile != "" {
		text = "in " + string(profile) + ": " + text
	}
	if last := f.Activity.Last; !last.IsZero() {
		text += ", last heard from " + digest.Clock(last)
	} else if f.Wired() {
		text += ", never heard from"
	}
	if f.Activity.Unreadable > 0 {
		text += fmt.Sprintf(", %d of its inputs not understood", f.Activity.Unreadable)
	}
	return text
}
