package health

import (
	"fmt"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/notify"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Destination is the state of one entry of the notify setting.
type Destination struct {
	Name    string `json:"name"`
	Backlog uint64 `json:"backlog"` // Rows that it has yet to be sent.
	notify.State
}

func (r *Report) checkDestinations(inbox digest.Inbox) {
	s := inbox.Settings
	r.Destinations = []Destination{}
	if len(s.Notify) == 0 {
		r.say("destinations", "none; add one under \"notify\" in "+s.Home.ConfigPath())
	}
	for _, to := range s.Notify {
		d := Destination{Name: events.Name(to.Name), Backlog: inbox.Backlog(digest.Destination(to.Name), r.Log.Head), State: notify.StateOf(s, to)}
		r.Destinations = append(r.Destinations, d)
		r.say("destination", d.text())
		if d.Failing {
			r.problem(fmt.Sprintf("destination %s is failing: %s", d.Name, d.LastError),
				fmt.Sprintf("check that it is up, and its entry in %s; then run %s", s.Home.ConfigPath(), r.command("drill")))
		}
		for _, missed := range d.Missed {
			r.problem(fmt.Sprintf("destination %s: %s", d.Name, missed), "mend that recipient, or take it out of the URL in "+s.Home.ConfigPath())
		}
	}
}

func (d Destination) text() string {
	text := d.Name + ": nothing sent yet"
	if !d.LastSuccess.IsZero() {
		text = d.Name + ": last success " + digest.Clock(d.LastSuccess)
	}
	text += ", backlog " + events.Plural(d.Backlog, "row")
	if d.LastError != "" {
		text += fmt.Sprintf(", last error %s (%s)", digest.Clock(d.LastFailure), d.LastError)
	}
	return text
}
