package digest

import (
	"context"
	"fmt"
	"maps"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Batch is a form in which rows are delivered one by one.
type Batch interface {
	// Full reports whether it has no room for another row.
	Full() bool
	// Add takes a row, which is valid only during the call.
	Add(*events.Row, triage.Level)
	// Send delivers the rows, of which there may be none, with what else is new.
	Send(context.Context, []Note, events.Head) error
}

// Export fills a batch, and marks its rows read if it is sent. It reports whether more rows follow.
func (f *Feed) Export(ctx context.Context, in Inbox, batch Batch) (more bool, err error) {
	release, err := f.hold(ctx, in)
	if err != nil {
		return false, err
	}
	defer release()
	if held := f.mark.Held.rows(); held > 0 { // The reader used to get messages.
		f.mark.Held = pile{Notes: append(f.mark.Held.Notes, Note{WarningNote, fmt.Sprintf(
			"this destination's kind has changed, so %s that waited for a message will not come; `%s log` has them", events.Plural(held, "row"), in.program())})}
	}
	before := f.mark
	before.Former = maps.Clone(before.Former)
	more, err = f.read(in, batch.Full, func(row *events.Row, a *triage.Assessment) { batch.Add(row, a.Level) })
	if err == nil {
		err = batch.Send(ctx, f.mark.Held.Notes, f.head)
	}
	if err != nil {
		f.mark, f.engine = before, nil
		return false, err
	}
	f.mark.Held = pile{}
	return more, f.save(in, !more)
}
