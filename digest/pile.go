package digest

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// How many groups a pile keeps apart. A destination's pile is saved in its mark, so it is the smaller.
const (
	digestGroups  = 2000
	waitingGroups = 50
)

// isLate reports whether a row that is read at now is too old to page anybody.
func isLate(row *events.Row, now time.Time) bool {
	return now.Sub(row.Time) > 24*time.Hour || row.Found == events.FoundAgain
}

// pile is what a reader has yet to be told, folded. Its size does not depend on
// the number of rows: what it has no room to keep apart, it still counts.
type pile struct {
	Incidents []*Incident `json:"incidents,omitempty"`
	Groups    []*Group    `json:"groups,omitempty"`
	// Shed counts the incidents for which there was no room. Their rows are in Groups.
	Shed int `json:"shed,omitempty"`
	// Others has a group with no kind for each level, with the rows of the groups that were shed.
	Others []*Group `json:"others,omitempty"`
	Notes  []Note   `json:"notes,omitempty"`

	limit     int  // Of Groups after shedding. Zero is waitingGroups.
	listsSeqs bool // Whether groups list their rows, which a replay prints.
	byKind    map[triage.Kind]*Group
	bySession map[string]*Incident
}

// add folds in a row that was read at now. It reports whether the row calls for an alert.
func (p *pile) add(row *events.Row, a *triage.Assessment, now time.Time) (alert bool) {
	if p.byKind == nil {
		p.index()
	}
	incident := p.bySession[row.Session]
	if a.Level == triage.Urgent {
		if incident == nil {
			incident = p.openIncident(row)
		}
		alert = !isLate(row, now)
		incident.Late = incident.Late && !alert
		incident.observe(row, a)
		for _, hit := range a.Burst {
			p.claim(incident, hit)
		}
	}
	// The row that this one repeats was too late to page anybody, so no alert has gone.
	if a.Reason == triage.Repeat && incident != nil && incident.Late && !isLate(row, now) {
		alert, incident.Late = true, false
	}
	var group *Group
	if incident != nil && a.Level > triage.Routine {
		group = incident.groupFor(a)
	}
	if group == nil {
		group = p.groupOf(a.Kind)
	}
	group.Add(row, a)
	if p.listsSeqs {
		group.seqs = append(group.seqs, row.Seq)
	}
	return alert
}

func (p *pile) index() {
	p.byKind, p.bySession = make(map[triage.Kind]*Group, len(p.Groups)), make(map[string]*Incident, len(p.Incidents))
	for _, group := range p.Groups {
		p.byKind[group.Kind] = group
	}
	for _, incident := range p.Incidents {
		p.bySession[incident.Session] = incident
	}
}

func (p *pile) room() int { return cmp.Or(p.limit, waitingGroups) }

func (p *pile) groupOf(kind triage.Kind) *Group {
	if group := p.byKind[kind]; group != nil {
		return group
	}
	if len(p.Groups) >= 2*p.room() {
		p.shedGroups()
	}
	group := &Group{Kind: kind.Clone()}
	p.Groups, p.byKind[group.Kind] = append(p.Groups, group), group
	return group
}

func (p *pile) shedGroups() {
	SortGroups(p.Groups)
	for _, group := range p.Groups[p.room():] {
		delete(p.byKind, group.Kind)
		i := slices.IndexFunc(p.Others, func(other *Group) bool { return other.Level == group.Level })
		if i < 0 {
			i, p.Others = len(p.Others), append(p.Others, &Group{Level: group.Level})
		}
		p.Others[i].merge(group)
	}
	p.Groups = slices.Delete(p.Groups, p.room(), len(p.Groups))
}

func (p *pile) openIncident(row *events.Row) *Incident {
	if keep := p.room() / 4; len(p.Incidents) >= 2*keep {
		slices.SortFunc(p.Incidents, CompareIncidents)
		for _, shed := range p.Incidents[keep:] {
			delete(p.bySession, shed.Session)
			for _, group := range shed.Groups {
				p.groupOf(group.Kind).merge(group)
			}
		}
		p.Shed += len(p.Incidents) - keep
		p.Incidents = slices.Delete(p.Incidents, keep, len(p.Incidents))
	}
	incident := NewIncident(row)
	p.Incidents, p.bySession[incident.Session] = append(p.Incidents, incident), incident
	return incident
}

// claim brings an earlier row of a burst into its incident. If the row is still
// waiting it moves there, so that it is told once; otherwise it is only recalled.
func (p *pile) claim(incident *Incident, hit triage.Hit) {
	if slices.ContainsFunc(incident.Groups, func(g *Group) bool { return g.Kind == hit.Kind }) || len(incident.Groups) >= incidentGroups {
		return
	}
	claimed := &Group{Kind: hit.Kind, Seq: hit.Seq, First: hit.Time, Last: hit.Time, Sessions: []string{incident.Session}}
	if waiting := p.byKind[hit.Kind]; waiting != nil && !hit.Alerted && waiting.holds(hit, incident.Session) {
		waiting.moveTo(claimed, hit)
		if waiting.Count == 0 {
			delete(p.byKind, hit.Kind)
			p.Groups = slices.DeleteFunc(p.Groups, func(g *Group) bool { return g == waiting })
		}
	}
	incident.Groups = append(incident.Groups, claimed)
}

// split parts what a message takes along, if it goes down to a level, from what
// goes on waiting. An urgent message takes just what is to be told at once.
func (p *pile) split(least triage.Level) (taken, left pile) {
	taken.Shed, left.limit, left.listsSeqs = p.Shed, p.limit, p.listsSeqs
	taken.Incidents, left.Incidents = partition(p.Incidents, func(i *Incident) bool { return least < triage.Urgent || !i.Late })
	taken.Groups, left.Groups = partition(p.Groups, func(g *Group) bool { return g.Level >= least })
	taken.Others, left.Others = partition(p.Others, func(g *Group) bool { return g.Level >= least })
	taken.Notes, left.Notes = partition(p.Notes, func(Note) bool { return least < triage.Urgent })
	return taken, left
}

func partition[T any](all []T, goes func(T) bool) (gone, stayed []T) {
	for _, each := range all {
		if goes(each) {
			gone = append(gone, each)
		} else {
			stayed = append(stayed, each)
		}
	}
	return gone, stayed
}

// allGroups returns every group, those of the incidents first.
func (p *pile) allGroups() []*Group {
	var groups []*Group
	for _, incident := range p.Incidents {
		groups = append(groups, incident.Groups...)
	}
	return append(append(groups, p.Groups...), p.Others...)
}

// urgentSessions counts the incidents, shed ones included.
func (p *pile) urgentSessions() int { return len(p.Incidents) + p.Shed }

func (p *pile) rows() int { return countOf(p.allGroups()) }

func (p *pile) empty() bool {
	return len(p.Incidents)+len(p.Groups)+len(p.Others)+len(p.Notes) == 0
}

// pages reports whether something is to be told at once.
func (p *pile) pages() bool {
	return slices.ContainsFunc(p.Incidents, func(i *Incident) bool { return !i.Late })
}

// reaches reports whether something causes a message on the schedule, for a
// destination with this min_level. A mute does so for every destination.
func (p *pile) reaches(least triage.Level) bool {
	high := func(g *Group) bool { return g.Level >= least }
	return len(p.Incidents) > 0 || slices.ContainsFunc(p.Groups, high) || slices.ContainsFunc(p.Others, high) ||
		slices.ContainsFunc(p.Notes, func(n Note) bool { return n.Kind == MuteNote || least <= triage.Notice })
}

// whole reports whether a pile that was loaded has all its parts.
func (p *pile) whole() bool {
	return !slices.Contains(p.Incidents, nil) && !slices.Contains(p.allGroups(), nil) &&
		!slices.ContainsFunc(p.Incidents, func(i *Incident) bool { return len(i.Groups) == 0 })
}
