package digest

import (
	"time"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Digest is what one reader is told at one time. Its size does not depend on the backlog.
type Digest struct {
	Unread  int // The rows that it is the first to tell or count.
	Machine string
	Head    events.Head
	Drill   string // The drill's standing notice.

	news    pile // In the order in which it is told.
	now     time.Time
	program string
	peek    bool
	pushed  bool // Whether it goes to a destination, where it must be brief.
	summary bool
}

// Quiet reports whether there is nothing to say. A drill's notice does not count.
func (d *Digest) Quiet() bool { return d.news.empty() }

// Pages reports whether it has an urgent row that is recent enough to wake somebody.
func (d *Digest) Pages() bool { return d.news.pages() }

// Level returns the level of its highest row. A warning or a mute counts as a notice.
func (d *Digest) Level() triage.Level {
	level := triage.Routine
	if len(d.news.Notes) > 0 {
		level = triage.Notice
	}
	for _, group := range d.news.allGroups() {
		level = max(level, group.Level)
	}
	return level
}

// Class is what sort of message a destination gets.
type Class string

// Only an UrgentMessage asks its service for high priority.
const (
	UrgentMessage  Class = "urgent"
	NoticeMessage  Class = "notice"
	SummaryMessage Class = "summary"
	RoutineMessage Class = "routine" // Only with that min_level, or as a last chance.
)

// Class returns what sort of message the digest makes.
func (d *Digest) Class() Class {
	switch {
	case d.Pages():
		return UrgentMessage
	case d.summary:
		return SummaryMessage
	case d.Level() > triage.Routine:
		return NoticeMessage
	default:
		return RoutineMessage
	}
}

// Incidents returns the sessions with urgent rows, the gravest first.
func (d *Digest) Incidents() []*Incident { return d.news.Incidents }

// Groups returns the rows that are in no incident, the highest level first.
func (d *Digest) Groups() []*Group { return d.news.Groups }

// Notes returns what it says besides the rows.
func (d *Digest) Notes() []Note { return d.news.Notes }

// Summary is a digest for programs: `--json`, and the MCP tool's structured output.
type Summary struct {
	Unread     int          `json:"unread" jsonschema:"how many refused calls this covers"`
	Level      triage.Level `json:"level" jsonschema:"the highest level among them"`
	Text       string       `json:"text" jsonschema:"the digest as a person reads it"`
	Machine    string       `json:"machine"`
	Head       string       `json:"head" jsonschema:"the newest row's seq and hash"`
	Warnings   []string     `json:"warnings,omitempty" jsonschema:"rows that are gone, edited or waiting, and what keeps refusals from being seen"`
	Mutes      []string     `json:"mutes,omitempty" jsonschema:"mutes that are new to this reader"`
	Drill      string       `json:"drill,omitempty"`
	BurstCount int          `json:"burst_count"`
	Urgent     []*Incident  `json:"urgent" jsonschema:"the sessions with urgent rows, the gravest first"`
	Rows       []*Group     `json:"rows" jsonschema:"the other rows, folded by kind, the highest level first"`
	Unlisted   int          `json:"unlisted" jsonschema:"how many rows are in neither list"`
}

// Summary returns the digest as data, with lists of at most 20.
func (d *Digest) Summary() Summary {
	const listed = 20
	shown := pile{
		Incidents: append([]*Incident{}, d.news.Incidents[:min(len(d.news.Incidents), listed)]...),
		Groups:    append([]*Group{}, d.news.Groups[:min(len(d.news.Groups), listed)]...),
	}
	s := Summary{
		Unread: d.Unread, Level: d.Level(), Text: d.Text(), Machine: d.Machine, Head: d.Head.String(), Drill: d.Drill,
		Urgent: shown.Incidents, Rows: shown.Groups, Unlisted: d.Unread - shown.rows(),
	}
	for _, incident := range d.news.Incidents {
		if incident.Burst != nil {
			s.BurstCount++
		}
	}
	for _, note := range d.news.Notes {
		if note.Kind == MuteNote {
			s.Mutes = append(s.Mutes, note.Text)
		} else {
			s.Warnings = append(s.Warnings, note.Text)
		}
	}
	return s
}
