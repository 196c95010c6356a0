package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest/listing"
)

func (a *app) logCommand() *cobra.Command {
	var readFilter func() (listing.Filter, error)
	var asJSON, follow bool
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Print every stored row, oldest first",
		Long: `Print the stored rows as a table, in local time. It marks nothing as read.
A time is an age (90m, 2h, 3d), a day (today, yesterday, monday, 2027-01-02),
a time of day (14:30), or a day and a time. Both ends are included.`,
		Example: `  tripwire log --since yesterday
  tripwire log --level urgent,notice --project payments
  tripwire log --session 3f9c2a71
  tripwire log --tool 'mcp__github__*' --how hook_refused,approval_denied
  tripwire log --since now --follow --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter, err := readFilter()
			if err != nil {
				return err
			}
			s, err := a.settings()
			if err != nil {
				return err
			}
			list := listing.Listing{Filter: filter, Output: a.logOutput(asJSON), Warn: a.warn, Program: a.program()}
			if follow {
				ctx, stop := untilStopped(cmd.Context())
				defer stop()
				return list.Follow(ctx, s.Home.Live(a.warn).Current)
			}
			err = list.Print(cmd.Context(), s)
			if why := list.WhyEmpty(); err == nil && why != "" && !asJSON {
				a.warn(errors.New(why))
			}
			return err
		},
	}
	flags := cmd.Flags()
	readFilter = addFilterFlags(cmd)
	flags.BoolVarP(&follow, "follow", "f", false, "go on printing rows as they come")
	flags.BoolVar(&asJSON, "json", false, "print the rows as they are stored, one a line")
	return cmd
}

func (a *app) logOutput(asJSON bool) listing.Output {
	if asJSON {
		return listing.NewJSON(a.stdout)
	}
	return listing.NewTable(a.stdout, time.Local, listing.WantsColour(a.stdout))
}
