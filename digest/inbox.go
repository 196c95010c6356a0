// Package digest tells a reader what is new to it: marks, folding, bursts and
// the text. It sees only rows, never a call.
//
// Start with [Inbox.Deliver], which moves a reader's mark only once the digest
// has been handed over.
package digest

import (
	"context"
	"fmt"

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
}

// Log returns the inbox's log.
func (in Inbox) Log() *events.Log { return events.Open(in.Settings) }

// Deliver hands send what is new to a reader, even if that is nothing, and
// marks it read if send succeeds. Two at once never deliver the same row.
func (in Inbox) Deliver(ctx context.Context, reader Reader, send func(*Digest) error) error {
	mark, err := in.HoldMark(ctx, reader)
	if err != nil {
		return err
	}
	defer mark.Release()
	digest, next, err := in.gather(mark.Mark)
	if err != nil {
		return err
	}
	if err := send(digest); err != nil {
		return err
	}
	return mark.Move(next)
}

// Unread returns what is new to a reader, and leaves it new.
func (in Inbox) Unread(reader Reader) (*Digest, error) {
	digest, _, err := in.gather(in.readMark(reader))
	return digest, err
}

// peekRows is how far back Peek looks.
const peekRows = 20

// Peek returns the newest rows, read or not. It uses no mark.
func (in Inbox) Peek() (*Digest, error) {
	from := in.Log().Last(peekRows)
	from.Losses = in.Log().Losses()
	digest, _, err := in.gather(Mark{Position: from})
	if err == nil {
		digest.peek = true
	}
	return digest, err
}

func (in Inbox) gather(from Mark) (*Digest, Mark, error) {
	rows, bursts := newFolder(), NewBursts(in.Settings.Burst)
	bursts.resume(from.Recent)
	reading, err := in.Log().Read(from.Position, func(row *events.Row) bool {
		rows.add(row)
		bursts.Add(row)
		return true
	})
	if err != nil {
		return nil, from, fmt.Errorf("cannot read the log: %w", err)
	}
	digest := &Digest{
		Unread:   rows.count,
		Machine:  events.Name(in.Settings.MachineName()),
		Head:     reading.Head,
		Warnings: from.Warnings(reading),
		Drill:    in.Drill,
		rows:     rows,
		program:  in.Program,
	}
	digest.Bursts, digest.BurstCount = bursts.Newest(), bursts.Count()
	digest.Groups = rows.newest()
	next := from.After(reading)
	digest.repeats = rows.count == 0 && len(reading.Faults)+len(reading.Warnings) == 0 && from.notices == nil && from.Waiting == next.Waiting
	if rows.count > 0 {
		next.Recent = bursts.recent()
	}
	return digest, next, nil
}
