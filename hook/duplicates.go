package hook

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// A host stamps a result a little after the relay saw it; in a parallel batch,
// only when the slowest call has ended.
const (
	slackBefore   = time.Second
	slackAfter    = 5 * time.Second
	maxDuplicates = 64
)

// candidate is a stored row that may be another observer's view of a call.
type candidate struct {
	id    string
	apart time.Duration
}

// findDuplicates serves the calls that no key can match with another observer's
// row: those whose id may repeat, or is shown to no relay. It gives each one's
// entry the stored rows that may be the same call, the nearest in time first.
func findDuplicates(log *events.Log, rows []Judged, entries []events.Entry) {
	byID, earliest := inDoubt(log, rows)
	if len(byID) == 0 {
		return
	}
	found := map[int][]candidate{}
	// If the log cannot be read, a second row is better than none.
	_, _ = log.Read(log.SinceOnly(earliest.Add(-slackBefore)), func(stored *events.Row) bool {
		for _, i := range byID[stored.Call] {
			if rows[i].mayBe(stored) {
				found[i] = append(found[i], candidate{strings.Clone(stored.ID), rows[i].Row.Time.Sub(stored.Time).Abs()})
			}
		}
		return true
	})
	for i, candidates := range found {
		slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.apart, b.apart) })
		for _, c := range candidates[:min(len(candidates), maxDuplicates)] {
			entries[i].Duplicates = append(entries[i].Duplicates, c.id)
		}
	}
}

// inDoubt lists the rows that need a search of the log, under the call id that a
// duplicate would have, and returns when the first of them started.
func inDoubt(log *events.Log, rows []Judged) (byID map[string][]int, earliest time.Time) {
	if !slices.ContainsFunc(rows, func(row Judged) bool { return row.unseenID || row.idKeys[0] != 0 }) {
		return nil, earliest
	}
	calls := log.Calls()
	defer calls.Close()
	byID, earliest = map[string][]int{}, time.Now()
	for i := range rows {
		row := &rows[i]
		idSeen := slices.ContainsFunc(row.idKeys[:], func(key events.CallKey) bool { return key != 0 && key != row.key && calls.Has(key) })
		if !idSeen && !row.unseenID || row.key != 0 && calls.Has(row.key) {
			continue
		}
		if idSeen {
			byID[row.Row.Call] = append(byID[row.Row.Call], i)
		}
		if row.unseenID {
			byID[""] = append(byID[""], i)
		}
		if row.started.Before(earliest) {
			earliest = row.started
		}
	}
	return byID, earliest
}

// mayBe reports whether a stored row, which has the same call id or none, can be
// another observer's view of this call.
func (j *Judged) mayBe(stored *events.Row) bool {
	own := &j.Row
	if stored.Time.Before(j.started.Add(-slackBefore)) {
		return false
	}
	near := stored.Time.Sub(own.Time) < slackAfter
	sameTool := stored.Tool == own.Tool || stored.Tool == j.serverTool ||
		strings.HasSuffix(own.Tool, "_"+stored.Tool) || strings.HasSuffix(stored.Tool, "_"+own.Tool)
	if stored.Call == "" {
		return near && sameTool && isRelays(stored) && stored.How == own.How && stored.By == own.By
	}
	sameSession := stored.Session == own.Session
	switch observer := stored.Observer(); {
	case observer == own.Observer():
		return false // The keys have told them apart.
	case observer == "" && stored.Source == own.Source && stored.How != events.Drill:
		// An earlier release stored it under the id alone, with this very time.
		return (sameSession || j.global) && stored.Time.Sub(own.Time).Abs() < time.Millisecond
	case observer == events.ByRecord || own.Observer() == events.ByRecord:
		// A guard has its own names for tools, and may report late.
		return (sameSession || j.global && near) && (near || sameTool)
	default:
		return sameTool && (sameSession || j.global && (near || observer == events.ByRelay)) && (near || own.Observer() == events.ByTranscript)
	}
}

// isRelays reports whether a relay stored a row. Of one that names no observer it
// can only be said that a relay knows no agent, and gives its server as the source.
func isRelays(row *events.Row) bool {
	observer := row.Observer()
	return observer == events.ByRelay || observer == "" && row.Agent == "" && row.Source != "record"
}
