package relay

import (
	"encoding/json"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// snapshot is what another process needs to carry on a conversation over one channel.
type snapshot struct {
	Server, Session string
	Calls           []openCall
}

type openCall struct {
	Kind     kind
	ID, Meta string
	Call     refusal.Call
	Aim      events.Aim
}

// Snapshot takes the open calls out of the conversation, for [Conversation.Restore]
// in another process. They hold arguments: send them through a pipe, never a file.
func (c *Conversation) Snapshot(ch *Channel) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := snapshot{Server: c.server, Session: ch.Session}
	for r := range c.pending.all {
		// What is already known of a call's end is told when this conversation closes.
		if r.isCall && r.failure == nil && !r.question.refused() {
			call := c.pending.take(r.key).Call
			if r.deferred != nil {
				call.Arguments = r.deferred.String()
			}
			s.Calls = append(s.Calls, openCall{r.key.kind, r.key.id, r.meta, call, r.aim})
		}
	}
	return json.Marshal(s)
}

// Restore carries on from a [Conversation.Snapshot], before anything is read from ch.
func (c *Conversation) Restore(ch *Channel, data []byte) error {
	var s snapshot
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.server, ch.Session = s.Server, s.Session
	for _, call := range s.Calls {
		c.await(&request{key: key{call.Kind, ch.Scope, call.ID}, channel: ch, isCall: true, Call: call.Call, meta: call.Meta, aim: call.Aim})
	}
	return nil
}
