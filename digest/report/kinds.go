package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

const (
	maxNews  = 300
	maxNoise = 8
	// maxMutes is for how many machines a loud kind gets a command.
	maxMutes = 3
)

// kindNames has, for each kind on the page, what `log --like` finds it by.
type kindNames struct {
	byKind map[triage.Kind]string
	// byID is for exported rows, among which a seq can stand for several.
	byID bool
}

// of names a kind after the first row with which it is asked.
func (n kindNames) of(row *events.Row) string {
	kind := triage.KindOf(row)
	name, named := n.byKind[kind]
	if !named {
		name = strconv.FormatUint(row.Seq, 10)
		if n.byID {
			name = strings.Clone(row.ID)
		}
		n.byKind[kind.Clone()] = name
	}
	return name
}

// notice is a kind that is worth a look, as a new or rising one is.
type notice struct {
	*digest.Group // Its notices that no story tells.
	Like, Machine string
	Rows          int // Of any level.
}

// news has the weightiest kinds that have a notice.
type news struct {
	within *scope
	byKind map[triage.Kind]*notice
	shed   bool
}

func newNews(within *scope) news { return news{within: within, byKind: map[triage.Kind]*notice{}} }

// open takes in a notice, in the first pass.
func (n *news) open(e entry) {
	if n.byKind[e.verdict.Kind] == nil {
		if len(n.byKind) == 2*maxNews {
			n.keepWeightiest()
		}
		kind := e.verdict.Kind.Clone()
		n.byKind[kind] = &notice{Group: &digest.Group{Kind: kind}}
	}
	n.byKind[e.verdict.Kind].Add(e.Row, e.verdict)
}

// keepWeightiest returns the kinds that are left: this period's first, and otherwise in a digest's order.
func (n *news) keepWeightiest() []*notice {
	var groups []*digest.Group
	for _, each := range n.byKind {
		if each.Count > 0 {
			groups = append(groups, each.Group)
		}
	}
	digest.SortGroups(groups)
	var recent, older []*notice
	for _, group := range groups {
		if group.Last.Before(n.within.This.From) {
			older = append(older, n.byKind[group.Kind])
		} else {
			recent = append(recent, n.byKind[group.Kind])
		}
	}
	list := slices.Concat(recent, older)
	for _, shed := range list[min(len(list), maxNews):] {
		delete(n.byKind, shed.Kind)
		n.shed = true
	}
	return list[:min(len(list), maxNews)]
}

// restart keeps the weightiest kinds, and forgets their rows for the second pass.
func (n *news) restart() {
	for _, each := range n.keepWeightiest() {
		each.Group = &digest.Group{Kind: each.Kind}
	}
}

// count takes in any row, in the second pass.
func (n *news) count(e entry, inStory bool, names kindNames) {
	each := n.byKind[e.verdict.Kind]
	if each == nil {
		return
	}
	each.Rows++
	if e.verdict.Level != triage.Notice || inStory {
		return
	}
	if each.Count == 0 {
		each.Like, each.Machine = names.of(e.Row), strings.Clone(e.Machine)
	}
	each.Add(e.Row, e.verdict)
	if each.Reason == triage.NewKind && e.verdict.Reason == triage.Rising {
		each.Reason = triage.Rising // That is the later news.
	}
}

// loud is the routine rows of one kind.
type loud struct {
	digest.Group
	Like string
	// Mutes has a row for each of the first few machines, since a mute holds on one.
	Mutes        []mutable
	MoreMachines bool
	Share        float64 // Of the loudest kind's count, in percent.
}

// mutable is the latest row of a kind on a machine.
type mutable struct {
	Machine string
	Seq     uint64
	Muted   bool
}

// noise counts the routine kinds that the survey found to be frequent.
type noise struct {
	candidates frequent[triage.Kind]
	byKind     map[triage.Kind]*loud
}

func (n noise) count(e entry, names kindNames) {
	each := n.byKind[e.verdict.Kind]
	if each == nil {
		if !n.candidates.has(e.verdict.Kind) {
			return
		}
		each = &loud{Group: digest.Group{Kind: e.verdict.Kind.Clone()}, Like: names.of(e.Row)}
		n.byKind[each.Kind] = each
	}
	each.Add(e.Row, e.verdict)
	// In one log every seq is good, whatever the machine was called at the time.
	at := slices.IndexFunc(each.Mutes, func(m mutable) bool { return m.Machine == e.Machine || !names.byID })
	if at < 0 && len(each.Mutes) == maxMutes {
		each.MoreMachines = true
		return
	}
	if at < 0 {
		at, each.Mutes = len(each.Mutes), append(each.Mutes, mutable{Machine: strings.Clone(e.Machine)})
	}
	each.Mutes[at].Seq, each.Mutes[at].Muted = e.Seq, e.verdict.Reason == triage.Muted
}

func (n noise) loudest() []*loud {
	list := slices.SortedFunc(maps.Values(n.byKind), func(a, b *loud) int {
		return cmp.Or(b.Count-a.Count, b.Last.Compare(a.Last), strings.Compare(a.Like, b.Like))
	})
	list = list[:min(len(list), maxNoise)]
	for _, each := range list {
		each.Share = percent(each.Count, list[0].Count)
	}
	return list
}
