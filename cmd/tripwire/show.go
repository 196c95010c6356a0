package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/host/wired"
	"github.com/agent-tripwire/tripwire/hook/show"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show SEQ",
		Short: "Go from a row to its call, in the host's own transcript",
		Long: `Print the transcript and the line that hold a row's call, and how to resume the
session. On a terminal, and not under an agent, add the call itself, all that the
guard said, and the calls just before. It stores nothing.`,
		Example: "  tripwire show 118",
		Args:    oneArgument("the seq of a row, as an alert or `log` gives it"),
		RunE: func(cmd *cobra.Command, args []string) error {
			seq, err := strconv.ParseUint(args[0], 10, 64)
			if err != nil {
				return usagef("%q is not a row's seq", args[0])
			}
			inbox, err := a.inbox()
			if err != nil {
				return err
			}
			row, err := inbox.Row(seq)
			if err != nil {
				return err
			}
			_, underAgent := all.AgentAbove()
			text, err := show.Page{
				Recorder: a.recorder(), Hosts: wired.InEveryProfile(inbox.Settings.Home, all.Hosts()), Program: inbox.Program,
				Private: listing.IsTerminal(a.stdout) && !underAgent,
			}.Text(cmd.Context(), &row)
			if err != nil {
				return err
			}
			return a.println(text)
		},
	}
}
