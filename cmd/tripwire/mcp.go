package main

import (
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest/mcpserver"
	"github.com/agent-tripwire/tripwire/hook/host/all"
)

func (a *app) mcpCommand() *cobra.Command {
	server := mcpserver.Server{Inbox: a.caughtUpInbox}
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the tripwire_digest tool to a model, on stdio",
		Long: `Serve MCP on stdio: the tool tripwire_digest, the prompt tripwire, and the manual.
Each reader name has a mark of its own, so a model's reading hides nothing from
you, from a destination, or from another model.`,
		Example: "  tripwire mcp --reader scheduled",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilStopped(cmd.Context())
			defer stop()
			server.Version = versionOf()
			if h, ok := all.Named(server.Reader); ok {
				server.NoPrompt = h.PromptsAreCommands
			}
			if err := server.Serve(ctx, a.stdio()); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&server.Reader, "reader", "default", "the `name` of this model's mark")
	return cmd
}

func (a *app) stdio() *mcp.IOTransport {
	return &mcp.IOTransport{Reader: io.NopCloser(a.stdin), Writer: unclosable{a.stdout}}
}

type unclosable struct{ io.Writer }

func (unclosable) Close() error { return nil }
