package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the release build.
var version string

func versionOf() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func (a *app) rootCommand(args []string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   programName(),
		Short: "Hear about every tool call that your AI agents were refused",
		Long: `Tripwire writes one row, with no arguments in it, for every tool call that an
AI agent was refused, and makes sure that you hear. It watches and never decides.`,
		Example: `  tripwire demo
  tripwire scan && tripwire digest
  tripwire install`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVar(&a.homeFlag, "home", "", "tripwire's `folder` (default $TRIPWIRE_HOME, or ~/.tripwire)")

	// A hook runs before every tool call, and has no use for the other verbs.
	if len(args) > 0 && args[0] == "hook" || len(args) > 2 && args[0] == "--home" && args[2] == "hook" {
		root.AddCommand(a.hookCommand())
		return root
	}

	root.Version = versionOf()
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Attach",
		a.installCommand(),
		a.uninstallCommand(),

		a.scanCommand(),
		a.hookCommand(),

		a.runCommand(),
		a.wrapCommand(),
		a.proxyCommand(),
		a.recordCommand(),
	)
	group("Read",
		a.digestCommand(),
		a.peekCommand(),
		a.pathCommand(),
		a.showCommand(),
		a.logCommand(),
		a.reportCommand(),

		a.mcpCommand(),
	)
	group("Alert and prove",
		a.alertsCommand(),
		a.muteCommand(),
		a.unmuteCommand(),

		a.notifyCommand(),
		withServiceVariables(a.watchCommand()),
		a.drillCommand(),
		a.statusCommand(),
		a.verifyCommand(),
		a.explainCommand(),
		a.settingsCommand(),
		a.demoCommand(),
	)
	root.AddCommand(a.manCommand(), a.demoGuardCommand())
	return root
}
