package proxy

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/hook/relay"
)

// maxErrorBytes is how much of an HTTP error's body is judged.
const maxErrorBytes = 16 << 10

// exchange is one HTTP request and its response. As the ResponseWriter, it
// reads each piece of the response just before the client has it, since the
// client's reaction comes on another exchange.
type exchange struct {
	http.ResponseWriter
	relay   *httpRelay
	method  string
	channel relay.Channel
	client  context.Context // Ends when the client has closed its side of the connection.
	status  int

	request []byte        // The body to send, if it was read whole.
	stream  *exchange     // The legacy SSE stream on which this POST is answered.
	drilled relay.Drilled // Replies of ours, for the server's answer to the rest of a batch.

	body      io.WriteCloser // Takes the response's bytes, if they may hold messages.
	replies   *relay.Reader
	events    *eventReader
	errorText []byte

	mu        sync.Mutex // The drill writes to a legacy stream from another exchange.
	injected  []byte
	endpoint  string
	completed bool
}

// prepare sees the response's head before the client does.
func (x *exchange) prepare(response *http.Response) error {
	if location := response.Header.Get("Location"); location != "" {
		response.Header.Set("Location", x.relay.follow(response.Request.URL, location))
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		x.relay.LoseSight() // What follows is not HTTP.
		return nil
	}
	for _, name := range [...]string{"Content-Type", "Date"} {
		if _, sent := response.Header[name]; !sent {
			x.Header()[name] = nil // Or net/http would add one.
		}
	}
	if err := x.addDrilled(response); err != nil {
		return err
	}
	if x.method == http.MethodGet && isEventStream(response) && x.channel.Stateless {
		x.watchForEndpoint(response)
	}
	x.status = response.StatusCode
	x.relay.SetResponse(&x.channel, response)
	if x.method != http.MethodPost && !isEventStream(response) {
		return nil
	}

	x.replies = x.relay.FromServer(&x.channel)
	var plain sink
	switch {
	case isEventStream(response):
		x.events = &eventReader{data: x.replies.Feed, end: x.replies.Reset}
		plain = x.events.write
	case response.StatusCode >= http.StatusBadRequest:
		plain = func(data []byte) {
			x.errorText = append(x.errorText, data[:min(len(data), maxErrorBytes-len(x.errorText))]...)
			x.replies.Feed(data)
		}
	default:
		plain = x.replies.Feed
	}
	x.body = decoding(response.Header.Get("Content-Encoding"), plain, x.relay.LoseSight)
	return nil
}

// follow makes a redirect to the server itself lead through the proxy, and remembers where to.
func (h *httpRelay) follow(from *url.URL, location string) string {
	to, err := from.Parse(location)
	if err != nil || !strings.EqualFold(to.Host, from.Host) || to.Scheme != from.Scheme {
		return location
	}
	h.redirected.Store(&to.Path)
	return to.RequestURI()
}

func isEventStream(response *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
}

func (x *exchange) Write(data []byte) (int, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.body != nil {
		_, _ = x.body.Write(data) // What cannot be read is counted.
	}
	defer x.sendInjected()
	return x.ResponseWriter.Write(data)
}

// FlushError is how ReverseProxy sends each event at once.
func (x *exchange) FlushError() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.flush()
	return nil
}

func (x *exchange) flush() {
	_ = http.NewResponseController(x.ResponseWriter).Flush() // The next write meets the same error.
}

// Hijack gives ReverseProxy the connection for an upgrade, with the bytes that
// the client has sent ahead, which ReverseProxy would drop.
func (x *exchange) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(x.ResponseWriter).Hijack()
	return upgraded{conn, buffered}, buffered, err
}

type upgraded struct {
	net.Conn
	buffered io.Reader
}

func (u upgraded) Read(p []byte) (int, error) { return u.buffered.Read(p) }
func (u upgraded) CloseWrite() error          { return closeWrite(u.Conn) }

// finish ends the calls that this exchange was the last chance to answer.
func (x *exchange) finish() {
	x.mu.Lock()
	x.completed = true
	x.mu.Unlock()
	if x.body != nil {
		_ = x.body.Close()
		x.replies.Release()
	}
	waiting := x.relay.EndExchange(&x.channel, string(x.errorText))
	sessionEnded := x.method == http.MethodDelete && x.status/100 == 2
	switch {
	case x.endpoint != "":
		x.relay.endpoints.CompareAndDelete(x.endpoint, x)
		x.relay.HangUp(x.channel.Scope)
	case sessionEnded:
		x.relay.HangUp(x.channel.Scope)
	case waiting && x.channel.Stateless:
		time.AfterFunc(lateCancel, func() { x.relay.HangUp(x.channel.Scope) })
	}
}
