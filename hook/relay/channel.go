package relay

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// Channel is where messages are seen: a stdio connection, or one HTTP exchange.
// Its exported fields must not change once a [Reader] uses it.
type Channel struct {
	// Scope is the space within which request ids are unique.
	Scope   string
	Session string
	// Exchange marks one HTTP request and its response, which knows its own calls.
	Exchange bool
	// Stateless marks HTTP with a scope for each exchange, so that a cancellation
	// or an answer arrives in another scope than its request.
	Stateless bool

	// The conversation's mutex guards these.
	calls    []key          // Those that the exchange carried.
	response *http.Response // The head of its response.
}

// SessionFor makes a session id of values that may be secret.
func SessionFor(values ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(values, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// status is 0 on stdio, and before the response has come.
func (ch *Channel) status() int {
	if ch.response == nil {
		return 0
	}
	return ch.response.StatusCode
}

// SetResponse takes the head of an exchange's response, before its body is read.
func (c *Conversation) SetResponse(ch *Channel, response *http.Response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ch.response = &http.Response{StatusCode: response.StatusCode}
	if response.StatusCode >= http.StatusBadRequest {
		ch.response.Header = response.Header
	}
}

// EndExchange gives an HTTP error, with its body, to the calls that no reply has
// ended. It reports whether any call still waits, as it may for a resumed stream.
func (c *Conversation) EndExchange(ch *Channel, errorBody string) (waiting bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, k := range ch.calls {
		switch r := c.pending.byKey[k]; {
		case r == nil || r.channel != ch:
		case ch.status() < http.StatusMultipleChoices:
			waiting = true
		case !r.isCall || ch.status() < http.StatusBadRequest || ch.status() == http.StatusUnauthorized:
			c.pending.take(k) // A redirect or a login is a step: the call will come again.
		default:
			c.end(c.pending.take(k), refusal.Answer{Text: errorBody})
		}
	}
	return waiting
}

// HangUp forgets the requests of a scope that has ended.
func (c *Conversation) HangUp(scope string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for r := range c.pending.all {
		if r.key.scope == scope && r.key.kind != runningTask {
			c.drop(c.pending.take(r.key))
		}
	}
}
