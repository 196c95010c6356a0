package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// maxWaiting is how many messages are kept for one recipient. Older ones are counted.
const maxWaiting = 20

// outbox has what some recipients of a destination missed while others took it.
// With it, the destination's one mark can move, and each recipient still gets each message once.
type outbox []missed

type missed struct {
	Recipient string    `json:"recipient"`
	Cause     string    `json:"cause"`
	Refused   bool      `json:"refused"` // For good, so only a new message is worth another try.
	Waiting   []Message `json:"waiting"`
	Dropped   int       `json:"dropped,omitempty"`
}

// sendToAll succeeds if any recipient takes the message. The others get it later.
// It goes ahead of what is waiting, so that nothing old holds back an alert.
func (m messenger) sendToAll(ctx context.Context, message Message) error {
	failures := m.sendToEach(ctx, message)
	if len(failures) >= max(len(m.recipients), 1) {
		return m.firstOf(failures)
	}
	if len(failures) == 0 && !m.hasOutbox() {
		return nil
	}
	// What is left waiting is no failure of this message. [attempt] reports it.
	return m.updateOutbox(ctx, func(entry *missed) {
		if err := failures[entry.Recipient]; err != nil {
			entry.keep(message, err)
		} else {
			_ = m.flush(ctx, entry)
		}
	})
}

// sendToEach returns the failures by recipient.
func (m messenger) sendToEach(ctx context.Context, message Message) map[string]error {
	recipients, failures := m.recipients, map[string]error{}
	if len(recipients) == 0 {
		recipients = []string{""}
	}
	for _, recipient := range recipients {
		if err := m.sendInTime(ctx, recipient, message); err != nil {
			failures[recipient] = err
		}
	}
	return failures
}

// firstOf returns one of the failures, always the same, or nil.
func (m messenger) firstOf(failures map[string]error) error {
	for _, recipient := range m.recipients {
		if err := failures[recipient]; err != nil {
			return fmt.Errorf("to %s: %w", events.Line(recipient), err)
		}
	}
	return failures[""]
}

// catchUp sends what is waiting for the recipients that failed only for a while.
func (m messenger) catchUp(ctx context.Context) error {
	if !m.hasOutbox() {
		return nil
	}
	failures := map[string]error{}
	err := m.updateOutbox(ctx, func(entry *missed) {
		if !entry.Refused {
			failures[entry.Recipient] = m.flush(ctx, entry)
		}
	})
	return cmp.Or(err, m.firstOf(failures))
}

// flush sends one recipient's messages in order, up to the first that fails.
func (m messenger) flush(ctx context.Context, entry *missed) error {
	for ; len(entry.Waiting) > 0; entry.Waiting = entry.Waiting[1:] {
		if err := m.sendInTime(ctx, entry.Recipient, entry.Waiting[0]); err != nil {
			entry.Cause, entry.Refused = err.Error(), isRefusal(err)
			return err
		}
	}
	return nil
}

func isRefusal(err error) bool {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code/100 == 4 && status.Code != http.StatusTooManyRequests
	}
	refusal, ok := errors.AsType[*mailError](err)
	return ok && refusal.code/100 == 5
}

func (m messenger) hasOutbox() bool {
	_, err := os.Stat(m.outboxPath)
	return err == nil
}

// updateOutbox calls update for each recipient, and forgets those that the URL no longer has.
func (m messenger) updateOutbox(ctx context.Context, update func(*missed)) error {
	unlock, err := store.Lock(ctx, m.outboxPath+".lock", sendDeadline)
	if err != nil {
		return err
	}
	defer unlock()
	before, _ := store.Load[outbox](m.outboxPath) // A damaged one must not hold back new messages.
	var after outbox
	for _, recipient := range m.recipients {
		entry := before.of(recipient)
		update(&entry)
		if len(entry.Waiting) > 0 {
			after = append(after, entry)
		}
	}
	if len(after) > 0 {
		return store.Save(m.outboxPath, after)
	}
	if err := os.Remove(m.outboxPath); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (o outbox) of(recipient string) missed {
	if i := slices.IndexFunc(o, func(entry missed) bool { return entry.Recipient == recipient }); i >= 0 {
		return o[i]
	}
	return missed{Recipient: recipient}
}

func (entry *missed) keep(message Message, cause error) {
	entry.Waiting, entry.Cause, entry.Refused = append(entry.Waiting, message), cause.Error(), isRefusal(cause)
	if len(entry.Waiting) > maxWaiting {
		entry.Waiting, entry.Dropped = entry.Waiting[1:], entry.Dropped+1
	}
}

func (entry *missed) String() string {
	return events.Line(fmt.Sprintf("%s has missed %s: %s", entry.Recipient, events.Plural(len(entry.Waiting)+entry.Dropped, "message"), entry.Cause))
}
