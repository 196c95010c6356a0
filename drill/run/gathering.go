package run

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/runs"
)

// maxUnpaired bounds the rows from beneath the run that the output may yet tell of again.
const maxUnpaired = 256

// gathering brings a run's refusals into one log: from beneath it, from transcripts, and from its output.
type gathering struct {
	*sessions
	into     *hook.Recorder
	follower *host.Follower

	messagesRead int64
	heardRead    int
	told         map[events.CallKey]bool // The rows from beneath the run.
	unpaired     []events.Row
	unfinished   bool // Whether the last reading of transcripts ran out of time.
}

func newGathering(u *running, into *hook.Recorder) *gathering {
	return &gathering{sessions: newSessions(u), into: into, told: map[events.CallKey]bool{}}
}

// share says which rows of a log are a run's.
type share struct {
	sessions map[string]time.Time
	told     map[events.CallKey]bool
}

func (s share) has(row *events.Row) bool {
	since, own := s.sessions[row.Session]
	return s.told[row.Key()] || own && !row.Time.Before(since.Truncate(time.Millisecond))
}

func (g *gathering) owns(row *events.Row) bool { return share{g.own, g.told}.has(row) }

// share returns a copy that later gathering leaves alone.
func (g *gathering) share() share { return share{g.own, maps.Clone(g.told)} }

// gather reports whether rows that the log already had may have become the run's.
func (g *gathering) gather(ctx context.Context, last bool) (changed bool, err error) {
	if g.follower == nil {
		g.follower = host.NewFollower(g.into, g.baseline())
	}
	opened, heard, next := g.output.since(g.heardRead, last)
	for session, h := range opened {
		if g.family.believes(h) && (last || time.Since(g.began) > tick) {
			g.streamed[session] = h
		}
	}
	told := len(g.told)
	if err := g.readMessages(); err != nil {
		return false, err
	}
	changed = g.settle(g.follower.Sessions(ctx, last), last) || len(g.told) > told
	err = g.follower.Record(ctx, func(a host.ActiveSession) bool { return g.transcribed[a.Session] != nil })
	if err != nil {
		return false, err
	}
	var rows []hook.Judged
	for _, h := range heard {
		if g.isNews(h) {
			rows = append(rows, h.Judged)
		}
	}
	g.heardRead = next
	_, err = g.into.TryStore(rows...)
	return changed, err
}

// readMessages stores the rows that were written to another log, or to none.
func (g *gathering) readMessages() error {
	if g.ownFolder() == nil {
		return nil
	}
	s, _ := g.into.Latest()
	var foreign []events.Entry
	stored := map[string]bool{}
	g.messagesRead = g.self.Read(g.messagesRead, func(m runs.Message) {
		if g.hear(m); m.Entry == nil {
			return
		}
		row := m.Entry.Row
		if row.Observer() == events.ByRelay {
			g.named[row.Session] = true
		}
		// A row that its writer tries again comes again.
		if m.Log != s.LogPath() && !g.told[row.Key()] && !stored[row.ID] {
			foreign, stored[row.ID] = append(foreign, *m.Entry), true
		}
		// Whoever reads a transcript may meet older calls there, and other sessions.
		if row.Observer() != events.ByTranscript {
			g.told[row.Key()] = true
			g.unpaired = append(g.unpaired[max(len(g.unpaired)-maxUnpaired, 0):], row)
		}
	})
	if len(foreign) == 0 {
		return nil
	}
	_, err := events.Open(s).Append(foreign...)
	return err
}

// isNews reports whether a row from the output needs storing. The log pairs most
// views of a call by its id, but some hosts print none.
func (g *gathering) isNews(h heard) bool {
	row := &h.Row
	switch {
	case !g.family.believes(h.host):
		return false
	case g.transcribed[row.Session] != nil && (row.Call == "" || row.How == events.WentAround):
		return false // The transcript has the id, and knows better what succeeded.
	}
	at := slices.IndexFunc(g.unpaired, func(other events.Row) bool { return isSameCall(row, &other) })
	if at >= 0 {
		g.unpaired = slices.Delete(g.unpaired, at, at+1)
	}
	return at < 0
}

// isSameCall compares a row from the output with one from beneath the run.
func isSameCall(row, other *events.Row) bool {
	const near = 5 * time.Second
	if row.Time.Sub(other.Time).Abs() > near || row.Call != "" && row.Call != other.Call {
		return false
	}
	// A guard has its own names for tools.
	sameTool := row.Tool == other.Tool || strings.HasSuffix(row.Tool, "_"+other.Tool) || other.Observer() == events.ByRecord && row.Session == other.Session
	return sameTool && row.How == other.How
}
