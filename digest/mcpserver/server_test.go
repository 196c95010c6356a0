package mcpserver

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// breakingPipe fails to take a write that holds a certain text.
type breakingPipe struct{ at string }

func (p breakingPipe) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte(p.at)) {
		return 0, io.ErrClosedPipe
	}
	return len(data), nil
}

func (breakingPipe) Close() error { return nil }

func TestAMarkMovesOnlyWithItsOwnReply(t *testing.T) {
	const (
		hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}` + "\n" +
			`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"
		read = `{"jsonrpc":"2.0","id":"read","method":"tools/call","params":{"name":"tripwire_digest"}}`
		peek = `{"jsonrpc":"2.0","id":"peek","method":"tools/call","params":{"name":"tripwire_digest","arguments":{"verb":"peek"}}}`
	)
	for name, requests := range map[string]string{"alone": read, "beside a peek": peek + "\n" + read, "in a batch": "[" + read + "," + peek + "]"} {
		for breaksAt, reached := range map[string]uint64{`"id":"read"`: 0, "no such text": 1} {
			inbox := digest.Inbox{Settings: settings.Home(t.TempDir()).Defaults()}
			if _, err := inbox.Log().Append(events.Entry{Row: events.Row{ID: "a", Time: time.Now(), Tool: "Bash", How: events.HookRefused}}); err != nil {
				t.Fatal(err)
			}
			server := Server{Reader: "model", Inbox: func() (digest.Inbox, error) { return inbox, nil }}
			_ = server.Serve(t.Context(), &mcp.IOTransport{Reader: io.NopCloser(strings.NewReader(hello + requests + "\n")), Writer: breakingPipe{breaksAt}})
			if got := inbox.Reached(digest.Model("model")); got != reached {
				t.Errorf("%s, with the pipe breaking at %s: the mark is at %d", name, breaksAt, got)
			}
		}
	}
}
