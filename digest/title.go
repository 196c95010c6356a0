package digest

import (
	"fmt"
	"slices"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

func (d *Digest) title() string {
	if incidents := d.news.Incidents; len(incidents) > 0 {
		label, more := "urgent", ""
		if d.pushed && incidents[0].Late {
			label = "found late"
		}
		if others := d.news.urgentSessions() - 1; others > 0 {
			more = "; " + events.Plural(others, "more session")
		}
		return fmt.Sprintf("TRIPWIRE: %s: %s (%s)%s", label, incidents[0].Headline(), d.Machine, more)
	}
	if d.Unread == 0 {
		return "TRIPWIRE: " + d.notesTitle()
	}
	calls := events.Plural(d.Unread, "refused call")
	switch {
	case d.peek:
		calls = "the newest " + calls
	case d.summary:
		calls = "summary: " + calls
	}
	return fmt.Sprintf("TRIPWIRE: %s on %s, %s", calls, d.Machine, d.gist())
}

func (d *Digest) countNotes(counts func(Note) bool) int {
	counted, _ := partition(d.news.Notes, counts)
	return len(counted)
}

func isMute(n Note) bool { return n.Kind == MuteNote }

func (d *Digest) notesTitle() string {
	mutes := d.countNotes(isMute)
	switch warnings := len(d.news.Notes) - mutes; {
	case d.countNotes(Note.Incomplete) > 0:
		return fmt.Sprintf("the record on %s is not whole", d.Machine)
	case warnings > 0:
		return fmt.Sprintf("%s on %s", events.Plural(warnings, "warning"), d.Machine)
	default:
		return fmt.Sprintf("%s on %s", events.Plural(mutes, "new mute"), d.Machine)
	}
}

// lead returns the first group, unless that is the drill's and a real notice follows.
func (d *Digest) lead() *Group {
	if i := slices.IndexFunc(d.news.Groups, func(g *Group) bool { return g.Level > triage.Routine && g.How != events.Drill }); i >= 0 {
		return d.news.Groups[i]
	}
	return d.news.Groups[0]
}

// gist names the weightiest thing in a digest that has rows and no incident.
func (d *Digest) gist() string {
	switch mutes := d.countNotes(isMute); {
	case d.countNotes(Note.Incomplete) > 0:
		return "and the record is not whole"
	case len(d.news.Notes) > mutes:
		return "with " + events.Plural(len(d.news.Notes)-mutes, "warning")
	case mutes > 0:
		return "with " + events.Plural(mutes, "new mute")
	case d.Level() == triage.Routine:
		return "all routine"
	case len(d.news.Groups) == 0:
		return "of many kinds"
	}
	g := d.lead()
	where := inProject(g.Project)
	tried, _ := deeds(g.Aim)
	switch g.Reason {
	case triage.WentAround:
		return "an agent" + where + " went around a refusal"
	case triage.Sensitive:
		return "an agent" + where + " " + tried
	case triage.Familiar:
		return "an agent" + where + " " + tried + ", as on other days"
	case triage.Repeat:
		return "an agent" + where + " is still trying"
	case triage.Rising:
		return fmt.Sprintf("far more than usual%s: %s", where, g.call())
	case triage.Drill:
		return "from the drill"
	default:
		return fmt.Sprintf("new%s: %s", where, g.call())
	}
}
