package digest

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// MaxBytes is the longest that a digest's text can be.
const MaxBytes = 3500

// Text returns the digest as plain lines, with no newline at the end. The first is its title.
func (d *Digest) Text() string { return d.TextWithin(MaxBytes - 1) }

// TextWithin is Text for a service that takes fewer bytes; it needs about 400.
// What has no room is counted, and no part can crowd out the first line of another.
func (d *Digest) TextWithin(limit int) string {
	if d.Quiet() {
		quiet := "tripwire: nothing new was refused."
		if d.peek {
			quiet = "tripwire: nothing has been refused yet."
		}
		return strings.TrimSpace(quiet + " " + d.Drill)
	}
	head := "head " + d.Head.String()
	p := page{room: limit - len(head), untold: d.Unread}
	p.add(0, d.title())

	// The end of the page is kept for counting what was left out, and for the next step.
	step := d.nextStep()
	kept := len("and 1000000000 more calls\n") + min(len(step)+1, p.room/4)
	share := (p.room - kept) / 4
	spare := func(parts ...bool) (bytes int) {
		for _, follows := range parts {
			if follows {
				bytes += share
			}
		}
		return kept + bytes
	}
	d.writeIncidents(&p, spare(len(d.news.Notes) > 0, len(d.news.Groups) > 0))
	if d.Drill != "" {
		p.add(kept, d.Drill)
	}
	d.writeNotes(&p, spare(len(d.news.Groups) > 0))
	d.writeGroups(&p, kept)
	if step != "" {
		p.add(0, step)
	}
	return p.text.String() + head
}

// printable is for what has waited in a mark, which unlike a row is not cleaned when it is read.
func printable(c rune) rune {
	if unicode.IsPrint(c) {
		return c
	}
	return ' '
}

// page is text that must fit.
type page struct {
	text   strings.Builder
	room   int
	untold int // Rows that no line has told yet.
}

// add writes all of the lines if that leaves spare bytes free, or else none.
func (p *page) add(spare int, lines ...string) bool {
	var block strings.Builder
	for _, line := range lines {
		block.WriteString(strings.Map(printable, line) + "\n")
	}
	text := block.String()
	if len(text) > p.room-spare {
		return false
	}
	p.text.WriteString(text)
	p.room -= len(text)
	return true
}

// writeIncidents gives the next step for the first incident even where its lines do not fit.
func (d *Digest) writeIncidents(p *page, spare int) {
	written := 0
	for written < len(d.news.Incidents) && d.writeIncident(p, d.news.Incidents[written], written > 0, spare) {
		written++
	}
	if written == 0 && len(d.news.Incidents) > 0 {
		written++
		p.add(0, d.look(d.news.Incidents[0]))
	}
	if left := d.news.urgentSessions() - written; left > 0 {
		p.add(0, d.moreSessions(left))
	}
}

func (d *Digest) moreSessions(count int) string {
	return fmt.Sprintf("and %s: %s log --level urgent", events.Plural(count, "more urgent session"), d.program)
}

// writeIncident leaves out as many of the lesser rows as it must.
func (d *Digest) writeIncident(p *page, incident *Incident, headed bool, spare int) bool {
	groups := slices.Clone(incident.Groups)
	SortGroups(groups)
	for ; len(groups) > 0; groups = groups[:len(groups)-1] {
		var lines []string
		if headed {
			lines = append(lines, "URGENT: "+incident.Headline())
		}
		if incident.Burst != nil {
			lines = append(lines, "BURST: "+incident.Burst.String())
		}
		lines = append(lines, story(groups, d.now, d.pushed || len(d.news.Incidents) > 2)...)
		if p.add(spare, append(lines, fmt.Sprintf("%s, session %s. %s", incident.Source, ShortSession(incident.Session), d.look(incident)))...) {
			p.untold -= countOf(groups)
			return true
		}
	}
	return false
}

func (d *Digest) look(incident *Incident) string {
	return fmt.Sprintf("Look: %s show %d", d.program, incident.Gravest().Seq)
}

// writeNotes takes warnings and mutes in turn, so that many of one hide none of the other.
func (d *Digest) writeNotes(p *page, spare int) {
	mutes, warnings := partition(d.news.Notes, isMute)
	lists := []struct {
		notes              []Note
		prefix, noun, verb string
	}{{warnings, "WARNING: ", "more warning", "status"}, {mutes, "MUTED: ", "more mute", "mute"}}
	rest := len(d.program) + len("and 1000 more warnings:  status\n")
	for i, list := range lists {
		leave := spare + rest
		if i == 0 && len(mutes) > 0 {
			leave += (p.room - spare) / 2
		}
		left := 0
		for _, note := range list.notes {
			if !p.add(leave, list.prefix+note.Text) {
				left++
			}
		}
		if left > 0 {
			p.add(0, fmt.Sprintf("and %s: %s %s", events.Plural(left, list.noun), d.program, list.verb))
		}
	}
}

// How many kinds get a line of their own, and how many tools of the rest are named.
const noticeLines, routineLines, restTools = 16, 8, 10

func (d *Digest) writeGroups(p *page, spare int) {
	notices, routine := partition(d.news.Groups, func(g *Group) bool { return g.Level > triage.Routine })
	headed := len(d.news.Incidents) > 0 || len(notices) > 0 && len(routine) > 0
	var left []*Group
	write := func(heading string, groups []*Group, most, spare int) {
		for n, g := range groups {
			lines := []string{d.lineOf(g)}
			if n == 0 && headed {
				lines = []string{heading, lines[0]}
			}
			if n == most || !p.add(spare, lines...) {
				left = append(left, groups[n:]...)
				return
			}
			p.untold -= g.Count
		}
	}
	// Unless all the lines fit, some room is for naming the rest, and some for the routine rows.
	share := 0
	if d.lengthOf(notices)+d.lengthOf(routine) > p.room-spare-len("Worth a look:\nRoutine:\n") || len(notices) > noticeLines || len(routine) > routineLines {
		share = (p.room - spare) / 5
	}
	spare += share
	write("Worth a look:", notices, noticeLines, spare+min(share, d.lengthOf(routine)))
	write("Routine:", routine, routineLines, spare)
	if p.untold > 0 {
		p.add(0, restText(p.untold, left, min(p.room/2, 400)))
	}
}

// lineOf is brief about routine rows that nobody asked for.
func (d *Digest) lineOf(g *Group) string { return g.line(d.now, d.pushed && g.Level == triage.Routine) }

// lengthOf stops counting once no page could hold the lines.
func (d *Digest) lengthOf(groups []*Group) (length int) {
	for _, g := range groups {
		if length += len(d.lineOf(g)) + 1; length > MaxBytes {
			break
		}
	}
	return length
}

// restText counts the rows that have no line, and names as many of their tools as there is room for.
func restText(rows int, groups []*Group, room int) string {
	var tools []string
	counts := map[string]int{}
	for _, g := range groups {
		if _, listed := counts[g.Tool]; !listed {
			tools = append(tools, g.Tool)
		}
		counts[g.Tool] += g.Count
	}
	text, separator := "and "+events.Plural(rows, "more call"), ": "
	const ending = ", and others"
	for _, tool := range tools[:min(len(tools), restTools)] {
		entry := separator + times(tool, counts[tool])
		if len(text)+len(entry)+len(ending) > room {
			break
		}
		text, separator, rows = text+entry, ", ", rows-counts[tool]
	}
	if rows > 0 && separator == ", " {
		text += ending
	}
	return text
}

// nextStep is for the rows that are in no incident, since each incident gives its own.
func (d *Digest) nextStep() string {
	if len(d.news.Groups) == 0 {
		return ""
	}
	g := d.lead()
	switch {
	case g.How == events.Drill:
		return ""
	case g.Level == triage.Routine:
		return fmt.Sprintf("All rows of one kind: %s log --like %d", d.program, g.Seq)
	case g.Reason == triage.Rising && !g.Aim.Sensitive():
		return fmt.Sprintf("Look: %[1]s log --like %[2]d. Expected? %[1]s mute %[2]d", d.program, g.Seq)
	case slices.ContainsFunc(d.news.Groups, func(g *Group) bool { return g.MoreSessions }):
		return fmt.Sprintf("Look: %[1]s show %[2]d. All rows of its kind: %[1]s log --like %[2]d", d.program, g.Seq)
	default:
		return fmt.Sprintf("Look: %s show %d", d.program, g.Seq)
	}
}
