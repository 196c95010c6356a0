package digest

import (
	"fmt"
	"strings"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// highlights is a few lines on the incidents, or else on the weightiest notices.
func (d *Digest) highlights() string {
	const most = 5
	var lines []string
	for _, incident := range d.news.Incidents[:min(len(d.news.Incidents), most)] {
		lines = append(lines, fmt.Sprintf("  %s  %s. %s", clockAt(incident.Last, d.now), incident.Headline(), d.look(incident)))
	}
	if more := d.news.urgentSessions() - most; more > 0 {
		lines = append(lines, "  "+d.moreSessions(more))
	}
	for _, g := range d.news.Groups {
		if len(lines) < most && (g.Aim.Sensitive() || g.How == events.WentAround) && g.Level > triage.Routine {
			deed, _ := deeds(g.Aim)
			if g.How == events.WentAround {
				deed = "went around a refusal"
			}
			lines = append(lines, fmt.Sprintf("  %s  an agent%s %s (%s). Look: %s show %d", clockAt(g.Last, d.now), inProject(g.Project), deed, g.outcome(), d.program, g.Seq))
		}
	}
	if len(lines) == 0 {
		return "None of them is urgent, or reached for anything sensitive."
	}
	return "Worth a look:\n" + strings.Join(lines, "\n")
}
