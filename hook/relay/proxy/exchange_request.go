package proxy

import (
	"bytes"
	"io"
	"net/http"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/relay"
)

// A request up to this size is read whole, and goes on in one write with its head.
const smallBodyBytes = 64 << 10

// readRequest has the request read on its way to the server. It reports false
// if the drill has answered all of it.
func (x *exchange) readRequest(r *http.Request) bool {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		x.relay.LoseSight()
		return true
	}
	drill := x.relay.Drill()
	// Where the client asks first, only the server may invite the body.
	small := r.ContentLength >= 0 && r.ContentLength <= smallBodyBytes && r.Header.Get("Expect") == ""
	if drill.On() || small {
		body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), smallBodyBytes)+bytes.MinRead))
		if _, err := body.ReadFrom(io.LimitReader(r.Body, relay.MaxHeldBytes)); err == nil && body.Len() < relay.MaxHeldBytes {
			return x.readWhole(r, drill, body.Bytes())
		}
		r.Body = readCloser{io.MultiReader(body, r.Body), r.Body}
	}
	// A server may answer before it has read all of a request.
	_ = http.NewResponseController(x.ResponseWriter).EnableFullDuplex()
	r.Body = &requestBody{ReadCloser: r.Body, requests: x.relay.FromClient(&x.channel)}
	return true
}

func (x *exchange) readWhole(r *http.Request, drill hook.Drill, body []byte) bool {
	if drill.On() {
		x.drilled = x.relay.ApplyDrill(&x.channel, drill, body)
		body = x.drilled.Forward
		if x.answerDrilled() {
			return false
		}
		if x.drilled.Refused() {
			r.Header.Del("Accept-Encoding") // We must be able to add to the answer.
		}
	}
	requests := x.relay.FromClient(&x.channel)
	defer requests.Release()
	requests.Feed(body)
	x.request = body
	if r.ContentLength >= 0 {
		r.ContentLength = int64(len(body))
	}
	return true
}

type readCloser struct {
	io.Reader
	io.Closer
}

// requestBody has a request read as the transport sends it.
type requestBody struct {
	io.ReadCloser
	requests *relay.Reader
	err      error
}

// Read does not touch the body after its end. The server may have closed it by
// then, and an error here would cut the response short.
func (b *requestBody) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.ReadCloser.Read(p)
	b.requests.Feed(p[:n])
	if err != nil {
		b.err = err
		b.requests.Release()
	}
	return n, err
}
