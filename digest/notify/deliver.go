package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// batchBytes keeps a request under the 1 MiB that proxies allow by default.
const batchBytes = 512 << 10

func (m messenger) deliver(ctx context.Context, inbox digest.Inbox, feed *digest.Feed, policy digest.Policy, occasion digest.Occasion) (sent bool, err error) {
	err = feed.Send(ctx, inbox, policy, occasion, func(d *digest.Digest) error {
		sent = true
		return m.send(ctx, func(room int) Message {
			job := inbox.Job.Line()
			title, body, _ := strings.Cut(d.TextWithin(room-len(job)), "\n")
			return Message{Title: title, Body: job + body, Level: d.Class()}
		})
	})
	return sent, err
}

// deliver moves the mark after each batch, so a long backlog never starts over.
func (c collector) deliver(ctx context.Context, inbox digest.Inbox, feed *digest.Feed, _ digest.Policy, _ digest.Occasion) (sent bool, err error) {
	var rejected rejection
	for room, more := batchBytes, true; more && err == nil; {
		e := &export{batch: newBatch(inbox), to: c, room: room}
		more, err = feed.Export(ctx, inbox, e)
		if status, ok := errors.AsType[*StatusError](err); ok && status.Code == http.StatusRequestEntityTooLarge && e.rows > 1 {
			room, more, err = min(room, e.size())/2, true, nil
		}
		sent, rejected = sent || e.sent, rejected+e.rejected
	}
	switch {
	case rejected > 0 && err != nil:
		return sent, fmt.Errorf("%w; before that, %w", err, rejected)
	case rejected > 0:
		return sent, rejected
	default:
		return sent, err
	}
}

// export is one request to a collector, as a [digest.Batch].
type export struct {
	*batch
	to   collector
	room int

	sent     bool
	rejected rejection
}

func (e *export) Full() bool { return e.rows > 0 && e.size() >= e.room }

func (e *export) Add(row *events.Row, level triage.Level) { e.addRow(row, level) }

func (e *export) Send(ctx context.Context, notes []digest.Note, head events.Head) (err error) {
	for _, note := range notes {
		if note.Kind == digest.MuteNote {
			e.addNotice(event{"tripwire.mute", triage.Notice}, "muted: "+note.Text)
		} else {
			e.addNotice(warningEvent, note.Text)
		}
	}
	if e.records > 0 {
		e.rejected, err = e.to.export(ctx, e.close(head))
		e.sent = err == nil
	}
	return err
}
