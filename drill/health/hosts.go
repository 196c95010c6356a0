package health

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/settings"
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
	// Without its own path, it still knows our hooks by their name.
	self, _ := install.Running(s.Home)
	self.Home = s.Home
	for _, h := range all.Hosts() {
		heard := h.Activity(s)
		for i, in := range install.Folders(s.Home, h) {
			r.checkFolder(self, folder{in, i > 0}, heard)
		}
		if unheard && heard.Unreadable > 0 {
			r.problem(fmt.Sprintf("input from %s was not understood, last on %s; it may have changed its format", h.Title, digest.Clock(heard.LastUnreadable)),
				fmt.Sprintf("upgrade tripwire, and report it with %s's version if it goes on; %s marks it as heard", h.Title, r.command("digest")))
		}
	}
}

// folder is a host in one of its config folders.
type folder struct {
	*host.Host
	other bool // The environment chooses another.
}

func (f folder) title() string {
	if f.Profile() == "" {
		return f.Title
	}
	return f.Title + " in " + string(f.Profile())
}

// commandFor quotes the command that applies a verb to that folder.
func (r *Report) commandFor(verb string, f folder) string {
	command := r.command(verb + " " + f.Name)
	switch {
	case !f.other:
		return command
	case f.Profile() == "":
		return fmt.Sprintf("%s with %s unset", command, f.Variable())
	}
	return fmt.Sprintf("%s with %s set to %s", command, f.Variable(), f.Profile())
}

func (r *Report) checkFolder(self install.Program, h folder, heard host.Activity) {
	state, err := install.Inspect(self, h.Host)
	if !install.Present(h.Host) && !state.Installed && heard == (host.Activity{}) {
		return
	}
	found := Host{h.Name, h.Profile(), len(state.Programs) > 0, heard.Last, heard.Unreadable}
	r.Hosts = append(r.Hosts, found)
	r.say(h.Name, r.describeHost(h, found))
	switch {
	case err != nil && (state.Installed || found.Wired):
		r.problem(fmt.Sprintf("%s's config cannot be read: %v", h.Title, err), "mend that file; until then its hooks may not run")
	case state.Installed && !found.Wired:
		r.problem(fmt.Sprintf("%s was wired, but the hooks are gone from %s", h.Title, state.Wiring.HooksFile),
			fmt.Sprintf("find out who took them out, and run %s; if you did, run %s", r.commandFor("install", h), r.commandFor("uninstall", h)))
	case found.Wired:
		r.checkWiring(h, state, self.Home, heard)
	}
}

func (r *Report) describeHost(f folder, h Host) string {
	text := "wired"
	if !h.Wired {
		text = "not wired (" + r.commandFor("install", f) + " wires it)"
	}
	if h.Profile != "" {
		text = "in " + string(h.Profile) + ": " + text
	}
	if !h.LastHeard.IsZero() {
		text += ", last heard from " + digest.Clock(h.LastHeard)
	} else if h.Wired {
		text += ", never heard from"
	}
	if h.Unreadable > 0 {
		text += fmt.Sprintf(", %d of its inputs not understood", h.Unreadable)
	}
	return text
}

// checkWiring finds what keeps a wired host's hooks from reaching this log.
func (r *Report) checkWiring(h folder, state install.State, home settings.Home, heard host.Activity) {
	known, again := len(r.Problems), "run "+r.commandFor("install", h)
	for _, program := range state.Programs {
		if _, err := exec.LookPath(program.Path); err != nil {
			r.problem(fmt.Sprintf("%s's hooks run %s, which is gone or cannot be run", h.Title, program.Path), again)
		}
		if program.Home != home {
			r.problem(fmt.Sprintf("%s records in %s, and not here", h.Title, program.Home), "look there with --home, or "+again)
		}
	}
	if len(state.Missing) > 0 {
		r.problem(fmt.Sprintf("%s has no hook for %s", h.title(), strings.Join(state.Missing, ", ")), again)
	}
	if state.Off != "" {
		r.problem(fmt.Sprintf("%s does not run the hooks: %s", h.Title, state.Off), "take that setting out")
	}
	if len(state.Untrusted) > 0 {
		r.problem(fmt.Sprintf("%s has not been told to trust the hooks for %s", h.title(), strings.Join(state.Untrusted, ", ")), state.Wiring.FirstUse)
	}
	// A host that was heard from is only quiet. But a changed hook must be trusted anew, so earlier word is no proof.
	if (heard.Last.IsZero() || heard.Last.Before(state.Since)) && len(r.Problems) == known {
		r.problem(h.title()+" has run none of its hooks since it was wired",
			fmt.Sprintf("%s; if you do not use it, run %s", state.Wiring.FirstUse, r.commandFor("uninstall", h)))
	}
}
