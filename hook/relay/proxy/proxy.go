// Package proxy relays an MCP server on streamable HTTP or legacy SSE.
package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/relay"
)

const (
	// finishTimeout is how long calls in flight have, once the proxy is told to stop.
	finishTimeout = 5 * time.Second
	// lateCancel is how long a stateless call is kept after its exchange. A
	// client that times out closes the exchange first, and says why afterwards.
	lateCancel = 5 * time.Second
)

// Proxy relays streamable HTTP and legacy SSE to one server.
type Proxy struct {
	relay.Options
	Upstream Upstream
	// AllowedHosts are names, besides loopback's, by which clients and pages may reach it.
	AllowedHosts []string
}

// httpRelay is a Proxy that is running.
type httpRelay struct {
	*relay.Conversation
	upstream Upstream
	gate     gate
	forward  *httputil.ReverseProxy
	salt     string // Keeps a session id from confirming a guessed token.

	stopping context.Context // Ends when the proxy is told to stop.
	stopped  context.Context // Ends when calls in flight have had their time.

	exchanges  sync.WaitGroup
	serial     atomic.Uint64
	redirected atomic.Pointer[string] // The path that the server last sent a client to.
	endpoints  sync.Map               // Of the legacy SSE streams that are open: request URI to *exchange.
}

type exchangeKey struct{}

// Serve relays until ctx ends, and returns once the rows are stored.
func (p Proxy) Serve(ctx context.Context, listener net.Listener) error {
	stopped, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	h := &httpRelay{
		Conversation: relay.NewConversation(p.Options, p.Upstream.name()),
		upstream:     p.Upstream,
		gate:         newGate(listener.Addr(), p.AllowedHosts),
		salt:         hook.NewSession(),
		stopping:     ctx,
		stopped:      stopped,
	}
	defer h.Close()
	links := &links{template: p.Upstream.transport()}
	silent := log.New(io.Discard, "", 0) // Their messages quote URLs and headers.
	h.forward = &httputil.ReverseProxy{
		Rewrite:        h.rewrite,
		Transport:      links,
		ModifyResponse: func(response *http.Response) error { return exchangeOf(response.Request).prepare(response) },
		ErrorHandler:   h.badGateway,
		ErrorLog:       silent,
		BufferPool:     buffers{},
	}
	server := &http.Server{Handler: h, ErrorLog: silent, ReadHeaderTimeout: time.Minute, ConnContext: links.open, ConnState: links.follow}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	finishing, cancel := context.WithTimeout(stopped, finishTimeout)
	defer cancel()
	if server.Shutdown(finishing) != nil {
		_ = server.Close()
	}
	stop()
	h.exchanges.Wait()
	return nil
}

func exchangeOf(r *http.Request) *exchange { return r.Context().Value(exchangeKey{}).(*exchange) }

func (h *httpRelay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.gate.admit(r); err != nil {
		http.Error(w, "tripwire: "+err.Error(), http.StatusForbidden)
		return
	}
	h.exchanges.Add(1)
	defer h.exchanges.Done()
	x := h.newExchange(w, r)
	defer x.finish()

	// The client's end of input must not cancel the request: the server decides what it means.
	ctx, cancel := context.WithCancel(context.WithValue(h.stopped, exchangeKey{}, x))
	defer cancel()
	if r.Method == http.MethodGet {
		defer context.AfterFunc(h.stopping, func() { h.awaitReplies(ctx); cancel() })()
	}
	closing := &halfClose{client: x.client}
	defer closing.end()
	r = r.WithContext(closing.watch(ctx))
	if r.Method != http.MethodPost || x.readRequest(r) {
		h.forward.ServeHTTP(x, r)
	}
}

// awaitReplies lets a stream that would never end deliver what it still owes.
func (h *httpRelay) awaitReplies(ctx context.Context) {
	for h.Busy() && ctx.Err() == nil {
		time.Sleep(50 * time.Millisecond)
	}
}

// newExchange works out within which scope the request's ids are unique, and whose session it is.
func (h *httpRelay) newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	x := &exchange{ResponseWriter: w, relay: h, client: r.Context(), method: r.Method, stream: h.streamFor(r.URL)}
	switch id := r.Header.Get("Mcp-Session-Id"); {
	case x.stream != nil:
		x.channel = relay.Channel{Scope: x.stream.channel.Scope, Session: relay.SessionFor(h.salt, x.stream.channel.Scope)}
	case id != "":
		x.channel = relay.Channel{Scope: "session " + id, Session: relay.SessionFor(id)}
	default:
		x.channel = relay.Channel{Scope: strconv.FormatUint(h.serial.Add(1), 10), Session: h.statelessSession(r), Stateless: true}
	}
	x.channel.Exchange = true
	return x
}

// statelessSession is the same for all of a client's requests, on whichever
// connection they come: it goes by the client's address, program and credentials.
func (h *httpRelay) statelessSession(r *http.Request) string {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	return relay.SessionFor(h.salt, address, r.Header.Get("X-Forwarded-For"), r.UserAgent(), r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"))
}

func (h *httpRelay) rewrite(r *httputil.ProxyRequest) {
	x := exchangeOf(r.In)
	redirected := h.redirected.Load()
	r.Out.URL, r.Out.Host = h.upstream.resolve(r.In.URL, x.stream != nil || redirected != nil && *redirected == r.In.URL.Path), ""
	if len(x.request) > 0 {
		// GetBody lets the transport start again if an idle connection turns out to be closed.
		r.Out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.request)), nil }
		r.Out.Body, _ = r.Out.GetBody()
	}
	r.Out.Trailer = r.In.Trailer // Its values come after the body, too late for ReverseProxy's copy.
	if strings.EqualFold(r.Out.Header.Get("Upgrade"), "h2c") {
		// Any server may decline this offer, and calls would pass unread if it did not.
		r.Out.Header.Del("Upgrade")
		r.Out.Header.Del("Connection")
	}
	// ReverseProxy has removed these, but they are the client's to send.
	for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
}

func (h *httpRelay) badGateway(w http.ResponseWriter, r *http.Request, err error) {
	x := exchangeOf(r)
	if r.Context().Err() != nil || x.client.Err() != nil {
		panic(http.ErrAbortHandler) // To return would be to answer 200.
	}
	// Only a failure to connect is sure to quote nothing of the request.
	cause := "it closed the connection, or did not answer in HTTP"
	if dial, ok := errors.AsType[*net.OpError](err); ok {
		cause = dial.Err.Error()
	} else if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		cause = certificate.Error()
	}
	h.SetResponse(&x.channel, &http.Response{StatusCode: http.StatusBadGateway})
	http.Error(w, fmt.Sprintf("tripwire: cannot reach the MCP server at %s: %s", h.upstream, cause), http.StatusBadGateway)
}

// buffers saves ReverseProxy a new buffer for each response.
type buffers struct{}

type buffer [128 << 10]byte

var bufferPool = sync.Pool{New: func() any { return new(buffer) }}

func (buffers) Get() []byte  { return bufferPool.Get().(*buffer)[:] }
func (buffers) Put(b []byte) { bufferPool.Put((*buffer)(b)) }
