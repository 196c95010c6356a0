package digest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// incidentGroups is how many kinds an incident takes in besides those that are urgent themselves.
const incidentGroups = 12

// Incident is the urgent rows of one session, and the notices that followed them.
type Incident struct {
	Session string `json:"session"`
	Source  string `json:"source"`
	Project string `json:"project,omitempty"`
	// Aims are the sensitive ones that were refused, and WentAround those that
	// were then reached another way. Each list has the highest first.
	Aims       []events.Aim `json:"aims,omitempty"`
	WentAround []events.Aim `json:"went_around,omitempty"`
	Burst      *Burst       `json:"burst,omitempty"`
	// Late is set if its rows were found too long after the fact to page anybody.
	Late   bool      `json:"late,omitempty"`
	Last   time.Time `json:"last"`
	Groups []*Group  `json:"rows"`
}

// Burst is several kinds of refusal, close together, in one session.
type Burst struct {
	Kinds int       `json:"kinds"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

// NewIncident returns the incident of a row's session, with no row in it yet.
func NewIncident(row *events.Row) *Incident {
	return &Incident{Session: strings.Clone(row.Session), Source: strings.Clone(row.Source), Project: strings.Clone(row.Project), Late: true}
}

// Add takes in an urgent row, for a reader that keeps its own incidents.
func (i *Incident) Add(row *events.Row, a *triage.Assessment) {
	i.observe(row, a)
	if group := i.groupFor(a); group != nil {
		group.Add(row, a)
	}
}

// observe takes in what an urgent row adds to the story.
func (i *Incident) observe(row *events.Row, a *triage.Assessment) {
	if row.Time.After(i.Last) {
		i.Last = row.Time
	}
	switch a.Reason {
	case triage.WentAround:
		i.WentAround = withAim(i.WentAround, row.Aim)
	case triage.Sensitive:
		i.Aims = withAim(i.Aims, row.Aim)
	}
	if !a.RaisesBurst {
		return
	}
	kinds, times := map[triage.Kind]bool{a.Kind: true}, []time.Time{row.Time}
	for _, hit := range a.Burst {
		kinds[hit.Kind], times = true, append(times, hit.Time)
	}
	i.Burst = &Burst{Kinds: len(kinds), First: slices.MinFunc(times, time.Time.Compare), Last: slices.MaxFunc(times, time.Time.Compare)}
}

func withAim(aims []events.Aim, aim events.Aim) []events.Aim {
	at, found := slices.BinarySearchFunc(aims, aim, higherAim)
	if found {
		return aims
	}
	return slices.Insert(aims, at, events.Aim(strings.Clone(string(aim))))
}

// groupFor returns the group for a row, or nil if the incident has no room for its kind.
func (i *Incident) groupFor(a *triage.Assessment) *Group {
	if at := slices.IndexFunc(i.Groups, func(g *Group) bool { return g.Kind == a.Kind }); at >= 0 {
		return i.Groups[at]
	}
	if len(i.Groups) >= incidentGroups && (a.Level < triage.Urgent || len(i.Groups) >= 2*incidentGroups) {
		return nil
	}
	i.Groups = append(i.Groups, &Group{Kind: a.Kind.Clone()})
	return i.Groups[len(i.Groups)-1]
}

// Gravest returns the group to look at first.
func (i *Incident) Gravest() *Group {
	return slices.MinFunc(i.Groups, func(a, b *Group) int {
		return cmp.Or(trueFirst(a.Aim.Sensitive() && a.Level == triage.Urgent, b.Aim.Sensitive() && b.Level == triage.Urgent),
			trueFirst(a.How == events.WentAround, b.How == events.WentAround), higherAim(a.Aim, b.Aim))
	})
}

// CompareIncidents orders incidents as they are listed, and so as they are kept.
func CompareIncidents(a, b *Incident) int {
	highest := func(i *Incident) events.Aim {
		if aims := slices.Concat(i.WentAround, i.Aims); len(aims) > 0 {
			return aims[0]
		}
		return ""
	}
	return cmp.Or(trueFirst(!a.Late, !b.Late), trueFirst(a.WentAround != nil, b.WentAround != nil),
		higherAim(highest(a), highest(b)), b.Last.Compare(a.Last), strings.Compare(a.Session, b.Session))
}
