package stdio

import (
	"io"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/relay"
	"github.com/agent-tripwire/tripwire/hook/relay/relaytest"
)

func TestADrilledCallDoesNotOvertakeTheReplyBeforeIt(t *testing.T) {
	b := relaytest.New(t, "drilled")
	conversation := relay.NewConversation(b.Options, "server")
	c := NewConnection(conversation, &relay.Channel{}, io.Discard)
	line := func(text string) string { return relaytest.Expand(text) + "\n" }
	c.ForwardRequests(strings.NewReader(line("CALL(1, first)")), io.Discard)
	// The client reacts before the write of the reply has returned.
	_ = c.pass(c.replies, []byte(line("FAIL(1, Blocked by policy)")), func([]byte) error {
		c.ForwardRequests(strings.NewReader(line("CALL(2, drilled)")), io.Discard)
		return nil
	})
	conversation.Close()
	b.Expect("first hook_refused", "drilled drill")
}
