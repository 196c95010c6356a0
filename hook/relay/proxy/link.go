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

// passHalfClose returns the context for a request whose server is to see the
// end of input once client ends. Nothing tells a client that has left from one
// that has only closed its sending side; a server may answer, or take it as a cancel.
func passHalfClose(request, client context.Context) context.Context {
	var mu sync.Mutex
	var latest net.Conn // The transport may try again on another.
	return httptrace.WithClientTrace(request, &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) {
			mu.Lock()
			defer mu.Unlock()
			latest = info.Conn
		},
		WroteRequest: func(httptrace.WroteRequestInfo) {
			mu.Lock()
			defer mu.Unlock()
			server := latest
			// Client also ends when the exchange does, but then request has ended first.
			context.AfterFunc(client, func() {
				select {
				case <-request.Done():
				case <-time.After(flushDelay):
					_, _ = server.Write(nil) // It waits for a write that is under way.
					_ = closeWrite(server)
				}
			})
		},
	})
}

func closeWrite(conn net.Conn) error {
	if conn, ok := conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}
