package notify

import (
	"context"

	"github.com/agent-tripwire/tripwire/digest"
)

// Level is how much a message or a row matters.
type Level string

// Only an Urgent message asks its service for high priority.
const (
	Routine Level = "routine"
	Notice  Level = "notice"
	Urgent  Level = "urgent"
	Summary Level = "summary"
)

// Message is what a person is sent. Its text may come from rows: sending keeps
// it from linking, mentioning or formatting.
type Message struct {
	Title string // One line, which a lock screen shows.
	Body  string
	Level Level
}

// Text returns the title and the body as plain lines.
func (m Message) Text() string { return m.Title + "\n" + m.Body }

// messenger is a receiver of messages: a service, or a command.
type messenger struct {
	dialect dialect
	// program is how the owner runs tripwire. It is no row's text, and must stay fit to paste.
	program  string
	transmit func(context.Context, Message) error
}

// send sends the longest message that the service takes. compose returns one whose
// Text is within room bytes, and may be called again with less room.
func (m messenger) send(ctx context.Context, compose func(room int) Message) error {
	timed, cancel := context.WithTimeout(ctx, sendDeadline)
	defer cancel()
	switch err := m.transmit(timed, m.fit(compose)); {
	case err != nil && ctx.Err() != nil:
		return errStopped
	case err != nil && timed.Err() != nil:
		return errTooSlow
	default:
		return err
	}
}

func (m messenger) announce(ctx context.Context, _ digest.Inbox, message Message) error {
	return m.send(ctx, func(int) Message { return message })
}

// fit allows for the bytes that rendering adds. A message that will not shrink is sent as it is.
func (m messenger) fit(compose func(room int) Message) Message {
	limit := m.dialect.limit
	for room, step := limit, limit/20; ; room -= step {
		message := m.render(compose(room))
		if len(message.Text()) <= limit || room <= step {
			return message
		}
	}
}

func (m messenger) render(message Message) Message {
	message.Body = defang(message.Body)
	if m.dialect.quote != nil {
		message.Body = m.dialect.quote(message.Body)
	}
	return message
}
