package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/drill"
)

func (a *app) drillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drill",
		Short: "Prove the whole alarm now, or refuse one real tool for a while",
		Long: `Prove the whole alarm now: a real MCP call through the real relay is refused, the
row is in the log, the digest shows it, and each destination accepts a message
marked as a drill, from the watcher if one runs. It touches no agent, no mark and
no switch. Exits 1 if a stage broke.`,
		Example: "  tripwire drill",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			inbox, err := a.inbox()
			if err != nil {
				return err
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			ctx, stop := untilStopped(cmd.Context())
			defer stop()
			return drill.Rehearse(ctx, self, inbox, a.stdout)
		},
	}
	cmd.AddCommand(a.drillOnCommand(), a.drillOffCommand())
	return cmd
}

func (a *app) drillOnCommand() *cobra.Command {
	var term string
	cmd := &cobra.Command{
		Use:   "on TOOL",
		Short: "Refuse one tool, in every relay and host, until the time is up",
		Long: `Refuse every call of one tool, in any letter case, so that you can see a real
agent's refusal reach you. It takes effect in relays and hosts that are running.`,
		Example: "  tripwire drill on WebFetch --for 5m",
		Args:    oneArgument("the tool to refuse"),
		RunE: func(_ *cobra.Command, args []string) error {
			length, isLength := listing.ParseLength(term)
			if !isLength || strings.TrimSpace(args[0]) == "" {
				return usagef("name a tool, and a length such as --for 15m")
			}
			s, err := a.settings()
			if err != nil {
				return err
			}
			if err := drill.On(s.Home, args[0], length); err != nil {
				return err
			}
			return a.println(drill.State(s).Notice)
		},
	}
	cmd.Flags().StringVar(&term, "for", "15m", "end it after this `length` of time")
	return cmd
}

func (a *app) drillOffCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "off",
		Short:   "End the drill",
		Example: "  tripwire drill off",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			// A broken config must not keep the drill on.
			s, _ := a.recorder().InForce()
			if err := drill.Off(s.Home); err != nil {
				return err
			}
			if drill.State(s).On() {
				return fmt.Errorf("the drill is still on: clear drill_tool in %s", s.Home.ConfigPath())
			}
			return a.println("The drill is off.")
		},
	}
}
