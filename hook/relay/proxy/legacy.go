package proxy

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A legacy SSE stream has an "endpoint" event, which names where the client
// must POST its calls. Their replies then come on the stream.

// maxEventBytes bounds an event that is held back in case it names the endpoint.
const maxEventBytes = 16 << 10

// watchForEndpoint passes a stream on event by event until that one, and
// uncompressed, since the endpoint may have to change.
func (x *exchange) watchForEndpoint(response *http.Response) {
	var body io.Reader = response.Body
	if open := decoders[strings.ToLower(response.Header.Get("Content-Encoding"))]; open != nil {
		encoded := response.Body
		body = &lazyReader{open: func() (io.Reader, error) { return open(encoded) }}
		response.Header.Del("Content-Encoding")
	}
	response.Header.Del("Content-Length")
	response.ContentLength = -1
	response.Body = readCloser{&endpointFinder{x: x, from: response.Request.URL, body: body}, response.Body}
}

// streamFor returns the stream whose endpoint this is, if any. A client may have added to the query.
func (h *httpRelay) streamFor(posted *url.URL) *exchange {
	for uri, more := posted.RequestURI(), true; more; {
		if stream, ok := h.endpoints.Load(uri); ok {
			return stream.(*exchange)
		}
		cut := strings.LastIndexAny(uri, "?&")
		uri, more = uri[:max(cut, 0)], cut >= 0
	}
	return nil
}

type endpointFinder struct {
	x    *exchange
	from *url.URL
	body io.Reader

	held  []byte // The start of an event, which no client can use yet.
	ready []byte
	err   error
}

var (
	// wholeEvent ends at a blank line. A comment alone need wait for none.
	wholeEvent   = lazyPattern(`\A:[^\r\n]*[\r\n]|\A[\r\n]|(?s)\A.*?(?:\n\n|\n\r|\r\r)`)
	endpointName = lazyPattern(`(?:\A\x{FEFF}?|[\r\n])event: ?endpoint[\r\n]`)
	eventData    = lazyPattern(`(?:\A\x{FEFF}?|[\r\n])data: *([^\r\n]+)`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func (o *endpointFinder) Read(p []byte) (int, error) {
	if len(o.ready) == 0 && o.err == nil {
		n, err := o.body.Read(p)
		if o.x.endpoint != "" {
			return n, err
		}
		o.held, o.err = append(o.held, p[:n]...), err
		o.release()
	}
	if len(o.ready) == 0 {
		return 0, o.err
	}
	n := copy(p, o.ready)
	o.ready = o.ready[n:]
	return n, nil
}

func (o *endpointFinder) release() {
	for o.x.endpoint == "" && len(o.held) <= maxEventBytes {
		event := wholeEvent().Find(o.held)
		if event == nil && o.err == nil {
			return
		} else if event == nil {
			break
		}
		o.ready, o.held = append(o.ready, o.rewrite(event)...), o.held[len(event):]
	}
	o.ready, o.held = append(o.ready, o.held...), nil
}

// rewrite makes an absolute endpoint lead through the proxy: clients refuse
// one on another origin, and any that did not would go round us.
func (o *endpointFinder) rewrite(event []byte) []byte {
	at := eventData().FindSubmatchIndex(event)
	if at == nil || !endpointName().Match(event) {
		return event
	}
	address, err := url.Parse(string(bytes.TrimSpace(event[at[2]:at[3]])))
	if err != nil {
		return event
	}
	o.x.endpoint = o.from.ResolveReference(address).RequestURI()
	o.x.relay.endpoints.Store(o.x.endpoint, o.x)
	return slices.Concat(event[:at[2]], []byte(o.x.endpoint), event[at[3]:])
}

// lazyReader keeps a decoder from waiting for the body before the head has gone on.
type lazyReader struct {
	open   func() (io.Reader, error)
	reader io.Reader
}

func (l *lazyReader) Read(p []byte) (int, error) {
	if l.reader == nil {
		reader, err := l.open()
		if err != nil {
			return 0, err
		}
		l.reader = reader
	}
	return l.reader.Read(p)
}
