// Package health answers whether the silence is healthy: it looks at each link
// of the alarm, and gives each problem its fix. It moves no mark.
package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/watch"
)

// Report is the state of every link. Each file of this package fills in one part.
type Report struct {
	Healthy  bool      `json:"healthy"`
	Problems []Problem `json:"problems"`
	Unread   int       `json:"unread"`
	Mutes    int       `json:"mutes"` // Those in force.
	Drill    string    `json:"drill,omitempty"`
	Log      Log       `json:"log"`

	Hosts        []Host        `json:"hosts"`
	Watcher      Watcher       `json:"watcher"`
	Destinations []Destination `json:"destinations"`

	program string
	lines   [][2]string
}

// Problem is something that could keep the owner from hearing.
type Problem struct {
	What string `json:"what"`
	Fix  string `json:"fix"`
}

func (p Problem) String() string { return "PROBLEM: " + p.What + "\n    fix: " + p.Fix }

// Check looks at everything.
func Check(inbox digest.Inbox) *Report {
	r := &Report{Problems: []Problem{}, program: inbox.Program}
	watch.RetractIfStopped(inbox.Settings)
	r.checkLog(inbox)
	r.checkHosts(inbox)
	r.checkWatcher(inbox.Settings)
	r.checkDestinations(inbox)
	r.Healthy = len(r.Problems) == 0
	return r
}

// say adds a line to the text.
func (r *Report) say(label, state string) { r.lines = append(r.lines, [2]string{label, state}) }

func (r *Report) problem(what, fix string) { r.Problems = append(r.Problems, Problem{what, fix}) }

// command quotes one of our own commands, as the owner would type it.
func (r *Report) command(args string) string { return "`" + r.program + " " + args + "`" }

// Text returns the report for a person, with no newline at the end.
func (r *Report) Text() string {
	var text strings.Builder
	width := 0
	for _, line := range r.lines {
		width = max(width, len(line[0]))
	}
	for _, line := range r.lines {
		fmt.Fprintf(&text, "%-*s  %s\n", width, line[0], line[1])
	}
	for _, problem := range r.Problems {
		text.WriteString("\n" + problem.String())
	}
	if r.Healthy {
		text.WriteString("\nhealthy")
	}
	// With rows and no host at all, the owner is known to record in some other way.
	if r.Healthy && (r.Log.Head.Seq == 0 || len(r.Hosts) > 0) && !slices.ContainsFunc(r.Hosts, func(h Host) bool { return h.Wired }) {
		fmt.Fprintf(&text, ", but no host is wired. Unless a relay is in place, run %s.", r.command("install"))
	}
	return text.String()
}
