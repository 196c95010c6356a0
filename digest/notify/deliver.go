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

func (m messenger) deliver(ctx context.Context, inbox digest.Inbox, reader digest.Reader) (sent bool, err error) {
	err = inbox.Deliver(ctx, reader, func(d *digest.Digest) error {
		if sent = d.News(); !sent {
			return nil
		}
		return m.send(ctx, func(room int) Message {
			title, body, _ := strings.Cut(d.TextWithin(room), "\n")
			return Message{Title: title, Body: body, Level: Notice}
		})
	})
	return sent, err
}

// deliver moves the mark after each batch, so a long backlog never starts over.
func (c collector) deliver(ctx context.Context, inbox digest.Inbox, reader digest.Reader) (sent bool, err error) {
	mark, err := inbox.HoldMark(ctx, reader)
	if err != nil {
		return false, err
	}
	defer mark.Release()
	var rejected rejection
	defer func() {
		if rejected > 0 && err != nil {
			err = fmt.Errorf("%w; before that, %w", err, rejected)
		} else if rejected > 0 {
			err = rejected
		}
	}()
	for room, more := batchBytes, true; more; {
		b := newBatch(inbox.Settings)
		reading, err := b.fill(inbox.Log(), mark.Mark, room)
		if err != nil {
			return sent, fmt.Errorf("cannot read the log: %w", err)
		}
		if b.records > 0 {
			refused, err := c.export(ctx, b.close(reading.Head))
			if status, ok := errors.AsType[*StatusError](err); ok && status.Code == http.StatusRequestEntityTooLarge && b.rows > 1 {
				room = min(room, b.size()) / 2
				continue
			}
			if err != nil {
				return sent, err
			}
			sent, rejected = true, rejected+refused
		}
		if err := mark.Move(mark.After(reading)); err != nil {
			return sent, err
		}
		more = reading.More
	}
	return sent, nil
}

// fill adds the rows after a mark until room is used up, and the warnings that are new.
func (b *batch) fill(log *events.Log, from digest.Mark, room int) (events.Reading, error) {
	reading, err := log.Read(from.Position, func(row *events.Row) bool {
		if b.rows > 0 && b.size() >= room {
			return false
		}
		b.addRow(row, triage.Notice)
		return true
	})
	news := reading
	if news.Backlog.Rows == from.Waiting {
		news.Backlog = events.Backlog{}
	}
	for _, warning := range from.Warnings(news) {
		b.addNotice(warningEvent, warning)
	}
	return reading, err
}
