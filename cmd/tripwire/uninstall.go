package main

import (
	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/hook/host/wired"
	"github.com/agent-tripwire/tripwire/hook/install"
)

func (a *app) uninstallCommand() *cobra.Command {
	w := &wiring{app: a, hosts: wired.ToUninstall, plan: (*install.Target).Uninstall, done: "unwired", idle: "not wired"}
	cmd := w.hostsCommand(&cobra.Command{
		Use:   "uninstall [HOST...]",
		Short: "Take out what install put in",
		Long: `Unwire the named hosts, or else every host and every wrapped MCP config. Each file
gets its original bytes back, with the edits that you have made since. The log stays,
and so does the watcher until "uninstall service".`,
		Example: `  tripwire uninstall --dry-run
  tripwire uninstall codex`,
	})
	cmd.AddCommand(w.serversCommand(&cobra.Command{
		Short:   "Take `wrap` away from the servers in an MCP config",
		Example: "  tripwire uninstall mcp ~/.cursor/mcp.json",
	}))
	cmd.AddCommand(a.uninstallServiceCommand())
	return cmd
}
