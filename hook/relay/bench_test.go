package relay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/relay"
	"github.com/agent-tripwire/tripwire/hook/relay/relaytest"
)

// BenchmarkSuccess is what a relay adds to a call that nobody refuses.
func BenchmarkSuccess(b *testing.B) {
	for _, size := range []int{100, 64 << 10} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			c, channel := relay.NewConversation(relaytest.New(b).Options, "server"), &relay.Channel{}
			defer c.Close()
			requests, replies := c.FromClient(channel), c.FromServer(channel)
			call := []byte(expand("CALL(1, read)"))
			reply := []byte(strings.Replace(expand("OK(1)"), "done", strings.Repeat(`Some text of a file, with escapes in it, as code has.\n`, size/55), 1))
			for b.Loop() {
				requests.Feed(call)
				replies.Feed(reply)
			}
		})
	}
}
