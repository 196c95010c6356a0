package notify

import (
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
func (m messenger) sendToAll(ctx context.Context, message Message) error {
	if len(m.recipients) < 2 {
		return m.sendToEach(ctx, message)
	}
	return m.withOutbox(ctx, func(before outbox) (outbox, error) {
		var after outbox
		var failure error
		for _, recipient := range m.recipients {
			entry := before.of(recipient)
			entry.Waiting = append(entry.Waiting, message)
			if err := m.flush(ctx, &entry); err != nil {
				after, failure = append(after, entry), err
			}
		}
		if len(after) < len(m.recipients) {
			return after, nil
		}
		// Nobody took it, so the mark stays, and the rows come again.
		for i := range after {
			after[i].Waiting = after[i].Waiting[:len(after[i].Waiting)-1]
		}
		return after, failure
	})
}

// sendToEach fails if any recipient does, and keeps nothing for later.
func (m messenger) sendToEach(ctx context.Context, message Message) error {
	if len(m.recipients) == 0 {
		return m.sendInTime(ctx, "", message)
	}
	var failure error
	for _, recipient := range m.recipients {
		if err := m.sendInTime(ctx, recipient, message); err != nil {
			failure = fmt.Errorf("to %s: %w", events.Line(recipient), err)
		}
	}
	return failure
}

// catchUp sends what is waiting for recipients that failed only for a while, and
// forgets those that the URL no longer has.
func (m messenger) catchUp(ctx context.Context) error {
	if _, err := os.Stat(m.outboxPath); err != nil {
		return nil
	}
	return m.withOutbox(ctx, func(before outbox) (after outbox, failure error) {
		for _, entry := range before {
			if !slices.Contains(m.recipients, entry.Recipient) {
				continue
			}
			if entry.Refused {
				after = append(after, entry)
			} else if err := m.flush(ctx, &entry); err != nil {
				after, failure = append(after, entry), err
			}
		}
		return after, failure
	})
}

// flush sends one recipient's messages in order, up to the first that fails.
func (m messenger) flush(ctx context.Context, entry *missed) error {
	for ; len(entry.Waiting) > 0; entry.Waiting = entry.Waiting[1:] {
		if err := m.sendInTime(ctx, entry.Recipient, entry.Waiting[0]); err != nil {
			entry.Cause, entry.Refused = err.Error(), isRefusal(err)
			return fmt.Errorf("to %s: %w", events.Line(entry.Recipient), err)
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

// withOutbox stores what change returns, also when it fails.
func (m messenger) withOutbox(ctx context.Context, change func(outbox) (outbox, error)) error {
	unlock, err := store.Lock(ctx, m.outboxPath+".lock", sendDeadline)
	if err != nil {
		return err
	}
	defer unlock()
	before, _ := store.Load[outbox](m.outboxPath) // A damaged one must not hold back new messages.
	after, failure := change(before)
	after = slices.DeleteFunc(after, func(entry missed) bool { return len(entry.Waiting) == 0 })
	for i := range after {
		excess := max(len(after[i].Waiting)-maxWaiting, 0)
		after[i].Waiting, after[i].Dropped = after[i].Waiting[excess:], after[i].Dropped+excess
	}
	if len(after) > 0 {
		return errors.Join(failure, store.Save(m.outboxPath, after))
	}
	if err := os.Remove(m.outboxPath); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(failure, err)
	}
	return failure
}

func (o outbox) of(recipient string) missed {
	if i := slices.IndexFunc(o, func(entry missed) bool { return entry.Recipient == recipient }); i >= 0 {
		return o[i]
	}
	return missed{Recipient: recipient}
}

func (entry missed) String() string {
	return events.Line(fmt.Sprintf("%s has missed %s: %s", entry.Recipient, events.Plural(len(entry.Waiting)+entry.Dropped, "message"), entry.Cause))
}
