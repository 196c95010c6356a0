package relay

import (
	"io"
	"sync"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

// Reader hands the conversation the messages in one direction of a channel, as
// their bytes pass. One goroutine may use it at a time.
type Reader struct {
	conversation *Conversation
	channel      *Channel
	message      message
	handle       func(*Conversation, *Channel, message)
}

var scanners = sync.Pool{New: func() any { return shape.NewScanner() }}

func borrowScanner() message {
	m := message{scanners.Get().(*skim.Scanner)}
	m.Reset()
	m.Landmarks, m.NewSpill = nil, nil
	return m
}

// borrowRequestScanner returns a scanner that defers the work on huge arguments.
func (c *Conversation) borrowRequestScanner() message {
	m := borrowScanner()
	m.NewSpill = func() io.Writer {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.newDeferred()
	}
	return m
}

// FromClient returns a Reader for what the client sends.
func (c *Conversation) FromClient(ch *Channel) *Reader {
	return &Reader{c, ch, c.borrowRequestScanner(), (*Conversation).clientSent}
}

// FromServer returns a Reader for what the server sends.
func (c *Conversation) FromServer(ch *Channel) *Reader {
	r := &Reader{c, ch, borrowScanner(), (*Conversation).serverSent}
	r.message.Landmarks = c.landmarks
	return r
}

// Feed takes the next bytes, and keeps no hold of them. A bug in reading them
// is counted as a loss, and cannot stop the relay.
func (r *Reader) Feed(data []byte) {
	defer func() {
		if recover() != nil {
			r.Reset()
			r.conversation.LoseSight()
		}
	}()
	for len(data) > 0 {
		var done bool
		data, done = r.message.Feed(data)
		if done {
			r.handle(r.conversation, r.channel, r.message)
		}
	}
}

// Reset starts afresh, as at the end of a line or an event, so that junk spoils only its own.
func (r *Reader) Reset() { r.message.Reset() }

// InMessage reports whether a message has begun and not ended.
func (r *Reader) InMessage() bool { return r.message.InMessage() }

// Release lets another Reader have this one's memory. It must not be used again.
func (r *Reader) Release() { scanners.Put(r.message.Scanner) }

// LoseSight counts traffic that passed unread, and may have held a refusal.
func (c *Conversation) LoseSight() { c.queue.Lose(events.Uninspected) }
