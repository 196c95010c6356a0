package stdio

import (
	"bytes"
	"io"
	"sync"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/relay"
	"github.com/agent-tripwire/tripwire/hook/relay/process"
)

// Connection relays newline-delimited messages. Each direction runs on its own goroutine.
type Connection struct {
	conversation      *relay.Conversation
	channel           *relay.Channel
	client            clientOutput
	requests, replies *relay.Reader

	unread  chan chunk // In the order in which they came; at most one of each direction.
	reading sync.Mutex
}

type chunk struct {
	reader *relay.Reader
	data   []byte
}

// NewConnection returns a Connection that writes replies to client.
func NewConnection(c *relay.Conversation, ch *relay.Channel, client io.Writer) *Connection {
	return &Connection{
		conversation: c, channel: ch, client: clientOutput{to: client},
		requests: c.FromClient(ch), replies: c.FromServer(ch), unread: make(chan chunk, 2),
	}
}

// pass registers a chunk, writes it, and only then reads it, so that it waits
// for nothing. The other end can react before the write has returned, but chunks
// are read in the order of registering, so a reply never overtakes its request.
func (c *Connection) pass(reader *relay.Reader, data []byte, write func([]byte) error) error {
	c.unread <- chunk{reader, data}
	defer c.catchUp()
	return write(data)
}

func (c *Connection) catchUp() {
	c.reading.Lock()
	defer c.reading.Unlock()
	for len(c.unread) > 0 {
		next := <-c.unread
		for piece := range bytes.Lines(next.data) {
			next.reader.Feed(piece)
			if endsLine(piece) {
				next.reader.Reset()
			}
		}
	}
}

// snapshot returns the state for a successor, which cannot read the rest of a message that is under way.
func (c *Connection) snapshot() ([]byte, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	if c.requests.InMessage() || c.replies.InMessage() {
		c.conversation.LoseSight()
	}
	return c.conversation.Snapshot(c.channel)
}

func endsLine(data []byte) bool { return len(data) > 0 && data[len(data)-1] == '\n' }

// ForwardRequests runs until the client's stream ends, or the server stops reading.
func (c *Connection) ForwardRequests(client io.Reader, server io.Writer) {
	midLine := false
	write := func(data []byte) error {
		midLine = !endsLine(data)
		_, err := server.Write(data)
		return err
	}
	forward := func(data []byte) error {
		if len(data) == 0 {
			return nil
		}
		return c.pass(c.requests, data, write)
	}

	var held []byte // The start of a line, while the drill is on.
	err := process.Pump(client, func(data []byte) error {
		drill := c.conversation.Drill()
		if !drill.On() && held == nil {
			return forward(data)
		}
		for piece := range bytes.Lines(data) {
			if !midLine {
				held = append(held, piece...)
				if !endsLine(held) && len(held) < relay.MaxHeldBytes {
					continue
				}
				piece, held = c.withoutDrilled(drill, held), nil
			}
			if err := forward(piece); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && held != nil {
		_ = forward(c.withoutDrilled(c.conversation.Drill(), held)) // Nothing follows either way.
	}
}

func (c *Connection) withoutDrilled(drill hook.Drill, request []byte) []byte {
	if len(request) >= relay.MaxHeldBytes {
		return request
	}
	c.catchUp() // The reply that the client has just had comes first.
	d := c.conversation.ApplyDrill(c.channel, drill, request)
	if d.Refused() {
		c.client.owe(d)
	}
	return d.Forward
}

// ForwardReplies runs until the server's stream ends, or the client stops reading.
func (c *Connection) ForwardReplies(server io.Reader) {
	defer c.client.flush()
	_ = process.Pump(server, func(data []byte) error { return c.pass(c.replies, data, c.client.write) })
}
