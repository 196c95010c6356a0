// Package digest tells a reader what is new to it: marks, mutes, folding, when
// a message is due, and its text. It sees only rows, never a call, and takes
// their levels from package triage.
//
// Start with [Inbox.Deliver], or with [Feed.Send] for a destination. Both count
// a row as told only once it has been handed over.
package digest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// Inbox is the log as its readers see it, under one version of the settings.
type Inbox struct {
	Settings *settings.Settings
	// Drill is the drill's standing notice, while it is on.
	Drill string
	// Program is how the owner runs tripwire on this log, for the commands that a digest suggests.
	Program string
	// Job is named in all that a destination is sent.
	Job Job
}

// Log returns the inbox's log.
func (in Inbox) Log() *events.Log { return events.Open(in.Settings) }

func (in Inbox) program() string { return cmp.Or(in.Program, "tripwire") }

// Deliver hands send all that is new to a reader, even if that is nothing, and
// marks it read if send succeeds. Two at once never deliver the same row.
func (in Inbox) Deliver(ctx context.Context, reader Reader, send func(*Digest) error) error {
	return NewFeed(reader).Deliver(ctx, in, send)
}

// Unread returns what is new to a reader, and leaves it new.
func (in Inbox) Unread(reader Reader) (*Digest, error) {
	feed := NewFeed(reader)
	feed.load(in)
	return feed.everything(in)
}

// Survey counts the rows that are new to a reader, and returns what else the
// log has for it. It is quicker than [Inbox.Unread], since it assesses no row.
func (in Inbox) Survey(reader Reader) (unread int, reading events.Reading, err error) {
	reading, err = in.Log().Read(in.storedMark(reader).Position, func(*events.Row) bool { unread++; return true })
	if err != nil {
		err = fmt.Errorf("cannot read the log: %w", err)
	}
	return unread, reading, err
}

// LeftBehind returns a note for each earlier events_file that holds rows which a reader has not heard of.
func (in Inbox) LeftBehind(reader Reader) []Note {
	return in.hearFormerLogs(reader, in.storedMark(reader))
}

// peekRows is how far back Peek looks.
const peekRows = 20

// Peek returns the newest rows, read or not, and the warnings that last. It uses no mark.
func (in Inbox) Peek() (*Digest, error) {
	feed := NewFeedFrom(in, in.Log().Last(peekRows), nil)
	feed.baseline = peeking
	for _, warning := range slices.DeleteFunc(in.Log().Warnings(), func(w events.Warning) bool { return !w.Lasting }) {
		feed.mark.Held.note(Note{WarningNote, warning.String()})
	}
	d, err := feed.everything(in)
	if err == nil {
		d.peek = true
	}
	return d, err
}

// Highlights words the few things worth a look among the rows after a position,
// or says that there are none. It uses no mark, and is empty if there is no such row.
func (in Inbox) Highlights(from events.Position) (string, error) {
	d, err := NewFeedFrom(in, from, nil).everything(in)
	if err != nil || d.Unread == 0 {
		return "", err
	}
	return d.highlights(), nil
}

// Row returns the row with a seq, in memory of its own.
func (in Inbox) Row(seq uint64) (events.Row, error) {
	var found events.Row
	head := in.Log().Last(0).Seq
	_, err := in.Log().Read(in.Log().Last(head-min(head, seq)+1), func(row *events.Row) bool {
		if row.Seq == seq {
			found = row.Clone()
		}
		return row.Seq < seq
	})
	if err == nil && found.Seq == 0 {
		err = fmt.Errorf("the log has no row with seq %d; `%s log` lists the rows", seq, in.program())
	}
	return found, err
}

func (in Inbox) digestOf(news pile, now time.Time) *Digest {
	slices.SortFunc(news.Incidents, CompareIncidents)
	SortGroups(news.Groups)
	return &Digest{Unread: news.rows(), Machine: events.Name(in.Settings.MachineName()), Drill: in.Drill, news: news, now: now, program: in.program()}
}
