package notify

import (
	"context"
	"strings"

	"github.com/agent-tripwire/tripwire/digest"
)

// maxTitleRunes is Pushover's limit. It refuses a message with a longer title.
const maxTitleRunes = 250

// Message is what a person is sent. Its text may come from rows: sending keeps
// it from linking, mentioning or formatting.
type Message struct {
	Title string `json:"title"` // One line, which a lock screen shows.
	Body  string `json:"body"`
	// Level is TRIPWIRE_LEVEL to a command. Only an urgent message asks for high priority.
	Level digest.Class `json:"level"`
}

// Text returns the title and the body as plain lines.
func (m Message) Text() string { return m.Title + "\n" + m.Body }

// transport is the way to one service or command.
type transport struct {
	dialect dialect
	// recipients lists those that can fail one by one, such as a mail's addresses.
	// With none, send is called once, with "".
	recipients []string
	// send takes a rendered message. It returns when ctx ends, and leaves nothing open.
	send func(ctx context.Context, recipient string, m Message) error
}

// messenger is a receiver of messages.
type messenger struct {
	transport
	// ownWords are the owner's, and no row's: the machine's name, and the start
	// of a command, which must stay fit to paste.
	ownWords   []string
	outboxPath string
}

// send sends the longest message that the service takes. compose returns one whose
// Text is within room bytes, and may be called again with less room.
func (m messenger) send(ctx context.Context, compose func(room int) Message) error {
	return m.sendToAll(ctx, m.fit(compose))
}

// announce fails if any recipient does, and is not kept for later.
func (m messenger) announce(ctx context.Context, _ digest.Inbox, message Message) error {
	if failures := m.sendToEach(ctx, m.render(message)); len(failures) > 0 || !m.hasOutbox() {
		return m.firstOf(failures)
	}
	return m.updateOutbox(ctx, func(entry *missed) { _ = m.flush(ctx, entry) })
}

func (m messenger) sendInTime(ctx context.Context, recipient string, message Message) error {
	timed, cancel := context.WithTimeout(ctx, sendDeadline)
	defer cancel()
	switch err := m.transport.send(timed, recipient, message); {
	case err != nil && ctx.Err() != nil:
		return errStopped
	case err != nil && timed.Err() != nil:
		return errTooSlow
	default:
		return err
	}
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
	title := []rune(defang(strings.Join(strings.Fields(message.Title), " "), m.ownWords...))
	if len(title) > maxTitleRunes {
		title = append(title[:maxTitleRunes-1], '…')
	}
	message.Title, message.Body = string(title), defang(message.Body, m.ownWords...)
	if m.dialect.quote != nil {
		message.Body = m.dialect.quote(message.Body)
	}
	return message
}
