package mcpserver

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const replyTimeout = 10 * time.Second

var errNotWritten = errors.New("the reply was not written")

// connection follows each call until its reply has left. The SDK writes a reply
// after its handler has returned, and drops it if the client's input has ended.
// It is also its own [mcp.Transport].
type connection struct {
	mcp.Connection
	streams *mcp.IOTransport

	writeMu sync.Mutex
	out     notingWriter
	held    []*call // Answered, but the SDK keeps a batch's replies until it has them all.

	mu     sync.Mutex
	open   map[jsonrpc.ID]*call
	broken bool // A write has failed, so the SDK tries no other.
}

// call is a request that is owed a reply.
type call struct {
	// extra is the one thing that reaches a handler as it is, so it identifies the call there.
	extra   mcp.RequestExtra
	written chan error
}

// notingWriter notes that it was written to.
type notingWriter struct {
	io.WriteCloser
	used bool
}

func (w *notingWriter) Write(data []byte) (int, error) {
	w.used = true
	return w.WriteCloser.Write(data)
}

func (c *connection) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	c.out.WriteCloser, c.open = c.streams.Writer, map[jsonrpc.ID]*call{}
	c.Connection, err = (&mcp.IOTransport{Reader: c.streams.Reader, Writer: &c.out}).Connect(ctx)
	return c, err
}

// Read holds back the end of the input until the replies are out, for a client
// that closes its end after its last request, as a shell pipe does.
func (c *connection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
		opened := &call{written: make(chan error, 1)}
		request.Extra = &opened.extra
		c.mu.Lock()
		c.open[request.ID] = opened
		c.mu.Unlock()
	}
	for deadline := time.Now().Add(replyTimeout); err != nil && ctx.Err() == nil && c.owesReplies() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	return message, err
}

func (c *connection) Write(ctx context.Context, message jsonrpc.Message) error {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	c.out.used = false
	err := c.Connection.Write(ctx, message)
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	answered := c.open[response.ID]
	delete(c.open, response.ID)
	switch {
	case answered == nil:
	case err != nil || response.Error != nil:
		answered.written <- errNotWritten
	case c.out.used:
		answered.written <- nil
	default:
		c.held = append(c.held, answered)
	}
	c.broken = c.broken || err != nil
	if len(c.open) == 0 {
		for _, held := range c.held {
			held.written <- err
		}
		c.held = nil
	}
	return err
}

func (c *connection) owesReplies() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open) > 0 && !c.broken
}

// outcome returns a channel that says whether the reply to a handler's request was written.
func (c *connection) outcome(extra *mcp.RequestExtra) <-chan error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, open := range c.open {
		if &open.extra == extra {
			return open.written
		}
	}
	return nil
}
