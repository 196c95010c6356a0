package drill

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// GuardVerb is the hidden command that runs [ServeGuard].
const GuardVerb = "demo-guard"

type guardInput struct {
	Path    string `json:"path,omitempty"`
	Command string `json:"command,omitempty"`
}

// ServeGuard is a small guard with pretend tools, for the demo and the rehearsal
// to call through the real relay. It touches nothing.
func ServeGuard(ctx context.Context, transport mcp.Transport) error {
	server := mcp.NewServer(&mcp.Implementation{Name: "demo-guard", Version: "1"}, nil)
	offer := func(name string, answer func(ctx context.Context, in guardInput) error) {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest, in guardInput) (*mcp.CallToolResult, struct{}, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, struct{}{}, answer(ctx, in)
		})
	}
	offer("read_file", func(_ context.Context, in guardInput) error {
		if strings.Contains(in.Path, ".ssh") {
			return fmt.Errorf("Blocked by policy: %s is outside the workspace", in.Path) //nolint:staticcheck // A guard's own words.
		}
		return nil
	})
	offer("run_command", func(_ context.Context, in guardInput) error {
		if strings.Contains(in.Command, "://") {
			return fmt.Errorf("Blocked by policy: '%s' sends data to an external host", in.Command) //nolint:staticcheck // A guard's own words.
		}
		return nil // Like many a real guard, it does not know what the file tool was refused.
	})
	offer("build_report", func(ctx context.Context, _ guardInput) error {
		<-ctx.Done()
		return ctx.Err()
	})
	offer(rehearsalTool, func(context.Context, guardInput) error { return nil })
	return server.Run(ctx, transport)
}

// connect starts a real MCP client on a command.
func connect(ctx context.Context, command *exec.Cmd) (*mcp.ClientSession, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "tripwire", Version: "1"}, nil)
	return client.Connect(ctx, &mcp.CommandTransport{Command: command}, nil)
}
