package main

import (
	"fmt"
	"net"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/hook/relay/proxy"
)

func (a *app) proxyCommand() *cobra.Command {
	var p proxy.Proxy
	var listen, to, name string
	cmd := &cobra.Command{
		Use:   "proxy --listen ADDR --to URL",
		Short: "Relay an MCP server on streamable HTTP or SSE",
		Long: `Pass HTTP to an MCP server or gateway, and write a row for each tool call that it
refuses. Point the client at the proxy's address, with the server's own path.`,
		Example: `  tripwire proxy --listen 8718 --to http://127.0.0.1:8717
  tripwire proxy --listen 8718 --to unix:/run/user/1000/wraptool.sock`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			p.Upstream, err = proxy.ParseUpstream(to)
			if err != nil {
				return usagef("--to %w", err)
			}
			ctx, stop := untilStopped(cmd.Context())
			defer stop()
			listener, err := proxy.Listen(listen)
			if err != nil {
				return err
			}
			if host, _, err := net.SplitHostPort(listen); err == nil {
				p.AllowedHosts = append(p.AllowedHosts, host)
			}
			p.Options = a.relayOptions(name)
			if os.Getenv("GOMAXPROCS") == "" {
				// Each request passes between three goroutines. On one thread that wakes no other core.
				runtime.GOMAXPROCS(1)
			}
			fmt.Fprintf(a.stdout, "relaying http://%s to %s\n", listener.Addr(), p.Upstream)
			return p.Serve(ctx, listener)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", "", "HOST:PORT, or a port alone for loopback")
	flags.StringVar(&to, "to", "", "the server's URL, or unix:PATH")
	flags.StringVar(&name, "name", "", "the rows' `source` (default: the name that the server gives itself)")
	flags.StringSliceVar(&p.AllowedHosts, "allow-host", nil, "another `name` to accept in Host and Origin headers")
	_, _ = cmd.MarkFlagRequired("listen"), cmd.MarkFlagRequired("to")
	return cmd
}
