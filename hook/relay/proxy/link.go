package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"
)

// links gives each client connection a transport, and so a connection to the
// server, of its own. What the client does to the one can then be done to the other.
type links struct {
	template   *http.Transport
	transports sync.Map // The client's net.Conn to its *http.Transport.
}

type transportKey struct{}

// open is the server's ConnContext.
func (l *links) open(ctx context.Context, client net.Conn) context.Context {
	transport := l.template.Clone()
	l.transports.Store(client, transport)
	return context.WithValue(ctx, transportKey{}, transport)
}

// follow is the server's ConnState.
func (l *links) follow(client net.Conn, state http.ConnState) {
	if state != http.StateClosed && state != http.StateHijacked {
		return
	}
	if transport, ok := l.transports.LoadAndDelete(client); ok {
		transport.(*http.Transport).CloseIdleConnections()
	}
}

func (*links) RoundTrip(r *http.Request) (*http.Response, error) {
	return exchangeOf(r).client.Value(transportKey{}).(*http.Transport).RoundTrip(r)
}

// flushDelay lets the transport send its buffer, which it does just after it reports a request as written.
const flushDelay = 50 * time.Millisecond

// halfClose lets the server see the end of its input once the client has closed
// its side. Nothing tells a client that has left from one that has only stopped
// sending, so the server decides: it may answer, or take it as a cancel.
type halfClose struct {
	client context.Context

	mu     sync.Mutex
	server net.Conn    // The latest, since the transport may try again on another.
	disarm func() bool // Nil until the request is written.
	over   bool
}

// watch returns the context for the request to the server. Call end when the exchange is over.
func (h *halfClose) watch(request context.Context) context.Context {
	return httptrace.WithClientTrace(request, &httptrace.ClientTrace{GotConn: h.connected, WroteRequest: h.arm})
}

func (h *halfClose) connected(info httptrace.GotConnInfo) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.server = info.Conn
}

func (h *halfClose) arm(httptrace.WroteRequestInfo) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if server := h.server; !h.over {
		h.disarm = context.AfterFunc(h.client, func() { h.pass(server) })
	}
}

func (h *halfClose) pass(server net.Conn) {
	time.Sleep(flushDelay)
	h.mu.Lock()
	over := h.over
	h.mu.Unlock()
	if !over {
		_, _ = server.Write(nil) // It waits for a write that is under way.
		_ = closeWrite(server)
	}
}

func (h *halfClose) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.over = true
	if h.disarm != nil {
		h.disarm()
	}
}

func closeWrite(conn net.Conn) error {
	if conn, ok := conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}
