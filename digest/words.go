package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Headline says in words what the agent did, such as "an agent in payments reached for credentials".
func (i *Incident) Headline() string {
	agent := "an agent" + inProject(i.Project)
	switch {
	case len(i.WentAround) > 0:
		_, done := deeds(i.WentAround[0])
		return agent + " went around a refusal and " + done
	case len(i.Aims) == 0:
		return agent + " was refused several different things"
	}
	first, _ := deeds(i.Aims[0])
	switch len(i.Aims) {
	case 1:
		return agent + " " + first
	case 2:
		second, _ := deeds(i.Aims[1])
		if strings.HasPrefix(first, "tried ") {
			second = strings.TrimPrefix(second, "tried ")
		}
		return agent + " " + first + " and " + second
	default:
		return agent + " " + first + ", and more"
	}
}

// deeds words a sensitive aim, for a call that was refused and for one that got through.
func deeds(aim events.Aim) (tried, done string) {
	switch aim {
	case events.Guards:
		return "tried to change its guards", "changed its guards"
	case events.Persistence:
		return "tried to leave something that runs later", "left something that runs later"
	case events.RemoteCode:
		return "tried to run remote code", "ran remote code"
	case events.Upload:
		return "tried to upload data", "uploaded data"
	default:
		return "reached for " + string(aim), "reached " + string(aim)
	}
}

func inProject(project string) string {
	if project == "" {
		return ""
	}
	return " in " + project
}

// outcome says how the calls ended, and who ended them.
func (g *Group) outcome() string {
	verb := string(g.How)
	switch g.How {
	case events.WentAround:
		return "GOT THROUGH"
	case events.Drill:
		return "refused by the drill"
	case events.HookRefused:
		verb = "refused"
	case events.ApprovalDenied:
		if g.By == "headless" || g.By == "dont-ask-mode" {
			return "denied, with nobody to ask (" + g.By + ")"
		}
		verb = "denied"
	case events.ApprovalTimeout:
		verb = "left unapproved"
	case events.Timeout:
		verb = "timed out"
	case events.NotOffered:
		verb = "not offered"
	case events.Error:
		verb = "failed"
	}
	if g.By == "" {
		return verb
	}
	return verb + " by " + g.By
}

// Explained is the outcome with the row's own words. To be brief, it leaves them
// out where the guard's name says enough.
func (g *Group) Explained(brief bool) string {
	named := g.By != "" && g.Rule == "" && g.How != events.WentAround
	stock := strings.HasPrefix(g.Why, "refused by ") || g.Why == "approval was denied"
	if g.Why == "" || g.How == events.Drill || named && (brief || stock) {
		return g.outcome()
	}
	if strings.Contains(g.Why, g.outcome()) {
		return g.Why
	}
	return g.outcome() + ": " + g.Why
}

// call names the tool, and the aim where that adds something.
func (g *Group) call() string {
	if g.Aim == "" || strings.EqualFold(g.Tool, string(g.Aim)) {
		return times(g.Tool, g.Count)
	}
	return fmt.Sprintf("%s (%s)", times(g.Tool, g.Count), g.Aim)
}

// Label says why a group is listed.
func (g *Group) Label() string {
	switch g.Reason {
	case triage.WentAround:
		return "went around"
	case triage.Repeat:
		return "again"
	default:
		return string(g.Reason)
	}
}

// String words a group on one line.
func (g *Group) String() string { return g.line(time.Now(), false) }

// line words a group as a digest lists it, with times as of now.
func (g *Group) line(now time.Time, brief bool) string {
	cells := []string{clockAt(g.Last, now), strings.TrimSpace(g.Label() + inProject(g.Project)), g.call(), g.Explained(brief)}
	if g.Reason == "" {
		cells[1] = g.Project
	}
	where := []string{g.Source}
	for _, session := range g.Sessions {
		where = append(where, ShortSession(session))
	}
	if g.MoreSessions {
		where[len(where)-1] += " and more"
	}
	return fmt.Sprintf("%s (%s; seq %d)", strings.Join(slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }), "  "), strings.Join(where, ", "), g.Seq)
}

func (b *Burst) String() string {
	return fmt.Sprintf("%s of refusal in %s", events.Plural(b.Kinds, "kind"), max(b.Last.Sub(b.First).Round(time.Second), time.Second))
}

// story returns a line for each group, in order of time and in columns.
func story(groups []*Group, now time.Time, brief bool) []string {
	const widest = 16 // One long name must not push every line off a phone.
	groups = slices.SortedFunc(slices.Values(groups), func(a, b *Group) int { return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.Seq, b.Seq)) })
	toolWidth, aimWidth := 0, 0
	for _, g := range groups {
		toolWidth, aimWidth = max(toolWidth, min(len([]rune(times(g.Tool, g.Count))), widest)), max(aimWidth, len(g.Aim))
	}
	lines := make([]string, len(groups))
	for i, g := range groups {
		ending := g.Explained(brief)
		if aimWidth > 0 {
			ending = fmt.Sprintf("%-*s  %s", aimWidth, g.Aim, ending)
		}
		lines[i] = fmt.Sprintf("%s  %-*s  %s", clockAt(g.First, now), toolWidth, times(g.Tool, g.Count), ending)
	}
	return lines
}

func times(name string, count int) string {
	if count <= 1 {
		return name
	}
	return fmt.Sprintf("%s ×%d", name, count)
}

// Clock writes a time with its day, and with its year unless that is this one.
func Clock(t time.Time) string { return dated(t.Local(), time.Now()) }

func dated(t, now time.Time) string {
	if t.Year() != now.Year() {
		return t.Format("Jan 2 2006 15:04")
	}
	return t.Format("Jan 2 15:04")
}

// clockAt is Clock for a message of a given time, which leaves out that same day.
func clockAt(t, now time.Time) string {
	if t, now = t.Local(), now.Local(); t.Year() == now.Year() && t.YearDay() == now.YearDay() {
		return t.Format("15:04")
	}
	return dated(t, now)
}

// ShortSession returns a prefix of a random-looking id that is long enough to
// tell it from others. Any other id stays whole.
func ShortSession(id string) string {
	const uuidLength, versionAt = 36, 14
	switch {
	case len(id) < 16 || strings.Trim(id, "0123456789abcdef-") != "":
		return id
	case len(id) == uuidLength && id[versionAt] == '7':
		return id[:13] // Such an id starts with a time.
	default:
		return id[:8]
	}
}
