package relay

import (
	"cmp"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// fetchTimeout is how long a client has to fetch a failed task's result, before
// its status message may stand for it. Many clients never fetch it.
const fetchTimeout = 2 * time.Second

// task looks in the channel's own scope first, and then in all, since a task outlives its connection.
func (c *Conversation) task(ch *Channel, id string) *request {
	if task := c.pending.byKey[key{runningTask, ch.Scope, id}]; task != nil || id == "" {
		return task
	}
	for r := range c.pending.all {
		if r.key.kind == runningTask && r.key.id == id {
			return r
		}
	}
	return nil
}

// becameTask keeps a call open under its task's id, if its reply is a handle.
func (c *Conversation) becameTask(call *request, m message) bool {
	id := m.text(newTaskField)
	if m.text(resultTypeField) == "task" {
		id = cmp.Or(m.text(polledTask.id), id)
	}
	if id == "" {
		return false
	}
	call.key.kind, call.key.id = runningTask, id
	c.await(call)
	c.readTaskState(call, m, polledTask)
	return true
}

func (c *Conversation) askAboutTask(ch *Channel, m message, method string) {
	poll := newRequest(ch, m)
	poll.polls, poll.awaits = c.task(ch, m.text(notifiedTask.id)), method == "tasks/result"
	c.noteResponses(poll.polls, m)
	c.await(poll)
}

func (c *Conversation) readPoll(poll *request, m message) {
	if !poll.awaits {
		c.readTaskState(poll.polls, m, polledTask)
	} else if c.pending.has(poll.polls) {
		c.finish(c.pending.take(poll.polls.key), m, reply)
	}
}

func (c *Conversation) readTaskState(task *request, m message, state taskState) {
	switch status := m.text(state.status); {
	case !c.pending.has(task): // It has ended, so polling adds nothing.
	case m.has(state.outcome):
		c.finish(c.pending.take(task.key), m, state.outcome)
	case m.Has(state.requests):
		task.confirmations = confirmationsIn(m.Get(state.requests))
	case status == "cancelled":
		c.drop(c.pending.take(task.key))
	case status == "failed" && task.failure == nil:
		task.failure = &refusal.Answer{Failed: true, Text: m.text(state.note)}
		time.AfterFunc(fetchTimeout, func() { c.endIfRefused(task) })
	}
}

// endIfRefused leaves a task whose status message shows no refusal, since its result still may.
func (c *Conversation) endIfRefused(task *request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending.has(task) && (c.howOf(task, *task.failure) != events.Error || task.question.refused()) {
		c.endUnfetched(c.pending.take(task.key))
	}
}

// endUnfetched ends a request whose reply will not be seen.
func (c *Conversation) endUnfetched(r *request) {
	if r.failure != nil {
		c.end(r, *r.failure)
	} else {
		c.drop(r)
	}
}
