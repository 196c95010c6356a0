package digest

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// Rewind takes a feed from [NewFeedFrom] back to a position, for a keep that has
// changed its mind. The losses and mutes that it has told stay told. It will tell
// these warnings and none of the log's, which are about the whole machine.
func (f *Feed) Rewind(in Inbox, to events.Position, warnings []events.Warning) {
	to.Told, to.Losses, to.Warned = f.mark.Told, f.mark.Losses, nil
	for _, warning := range in.Log().Warnings() {
		to.Warned = append(to.Warned, warning.ID)
	}
	untold := slices.DeleteFunc(f.mark.Held.Notes, func(n Note) bool { return n.Kind == WarningNote })
	f.mark.Position, f.mark.Held, f.mark.Ahead, f.engine, f.rushed = to, pile{Notes: untold}, nil, nil, false
	for _, warning := range warnings {
		f.mark.Held.note(Note{WarningNote, warning.String()})
	}
}

// OutOfTurn lets a reader be told of some rows ahead of older ones, and never again.
// It holds the reader's mark during tell, whose argument reports whether the reader
// has taken a row already. tell returns the ids of the rows and warnings that it told.
func (in Inbox) OutOfTurn(ctx context.Context, reader Reader, tell func(taken func(*events.Row) bool) (rows, warnings []string, err error)) error {
	f := NewFeed(reader)
	release, err := f.hold(ctx, in)
	if err != nil {
		return err
	}
	defer release()
	head := in.Log().Last(0)
	if f.mark.Seq > head.Seq { // The log has been replaced.
		f.mark.Position = events.Position{}
	}
	rows, warnings, err := tell(func(row *events.Row) bool { return row.Seq <= f.mark.Seq || f.mark.Ahead[row.ID] })
	if err != nil || len(rows)+len(warnings) == 0 {
		return err
	}
	if f.mark.Ahead == nil {
		f.mark.Ahead = map[string]bool{}
	}
	for _, id := range rows {
		f.mark.Ahead[strings.Clone(id)] = true
	}
	f.mark.Warned = append(f.mark.Warned, warnings...)
	f.passTold(in)
	return f.save(in, false)
}

// passTold moves the mark over the rows that were told out of turn, up to the
// first that was not. So it stays small where no reader ever catches up.
func (f *Feed) passTold(in Inbox) {
	ahead := maps.Clone(f.mark.Ahead)
	reading, err := in.Log().Read(f.mark.Position, func(row *events.Row) bool {
		delete(ahead, row.ID)
		return f.mark.Ahead[row.ID]
	})
	if err == nil && len(reading.Faults) == 0 { // The reader has yet to hear of any fault.
		reading.Next.Warned = f.mark.Warned
		f.mark.Position, f.mark.Ahead = reading.Next, ahead
	}
}
