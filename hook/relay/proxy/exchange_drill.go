package proxy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/agent-tripwire/tripwire/hook/relay"
)

// answerDrilled sends the drill's replies that need not wait for the server,
// and reports whether nothing is left for it.
func (x *exchange) answerDrilled() bool {
	d := x.drilled
	switch {
	case !d.Refused():
		return false
	case x.stream != nil:
		x.stream.inject(event(d.Reply()))
		x.drilled = relay.Drilled{}
		if d.Forward == nil {
			x.WriteHeader(http.StatusAccepted)
		}
	case d.Forward == nil:
		x.Header().Set("Content-Type", "application/json")
		_, _ = x.ResponseWriter.Write(d.Reply())
	}
	return d.Forward == nil
}

func event(message []byte) []byte { return fmt.Appendf(nil, "event: message\ndata: %s\n\n", message) }

// inject puts an event on a legacy stream, between two of the server's.
func (x *exchange) inject(event []byte) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.completed {
		x.injected = append(x.injected, event...)
		x.sendInjected()
	}
}

func (x *exchange) sendInjected() {
	if len(x.injected) > 0 && x.events.between() {
		_, _ = x.ResponseWriter.Write(x.injected)
		x.injected = nil
		x.flush()
	}
}

// addDrilled adds our replies to the server's answer to the rest of their batch.
func (x *exchange) addDrilled(response *http.Response) error {
	if !x.drilled.Refused() || response.StatusCode >= http.StatusMultipleChoices {
		return nil
	}
	var body io.Reader
	if isEventStream(response) {
		body = io.MultiReader(bytes.NewReader(event(x.drilled.Reply())), response.Body)
		response.ContentLength = -1
		response.Header.Del("Content-Length")
	} else {
		theirs, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		merged := x.drilled.Merge(theirs)
		body, response.StatusCode, response.ContentLength = bytes.NewReader(merged), http.StatusOK, int64(len(merged))
		response.Header.Set("Content-Length", strconv.Itoa(len(merged)))
		response.Header.Set("Content-Type", "application/json")
	}
	response.Body = readCloser{body, response.Body}
	return nil
}
