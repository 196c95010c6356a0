package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/settings"
)

func (a *app) logCommand() *cobra.Command {
	var readFilter func() (listing.Filter, error)
	var asJSON, follow bool
	cmd := &cobra.Command{
		Use:   "log [FILE]...",
		Short: "Print every stored row, oldest first",
		Long: `Print the stored rows as a table, in local time. It marks nothing as read.
A time is an age (90m, 2h, 3d), a day (today, yesterday, monday, 2027-01-02),
a time of day (14:30), or a day and a time. Both ends are included.
With files that log --json or run -o wrote (- is stdin), it prints their rows instead,
each once, machine by machine.`,
		Example: `  tripwire log --since yesterday
  tripwire log --level urgent,notice --project payments
  tripwire log --session 3f9c2a71
  tripwire log --tool 'mcp__github__*' --how hook_refused,approval_denied
  tripwire log --since now --follow --json
  tripwire log --level urgent laptop.jsonl build-3.jsonl`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, names []string) error {
			if follow && len(names) > 0 {
				return usagef("--follow is for the log, and takes no files")
			}
			filter, err := readFilter()
			if err != nil {
				return err
			}
			s, err := a.settings()
			if err != nil {
				return err
			}
			list := listing.Listing{Filter: filter, Output: a.logOutput(asJSON, len(names) > 0), Warn: a.warn, Program: a.program()}
			if follow {
				ctx, stop := untilStopped(cmd.Context())
				defer stop()
				return list.Follow(ctx, s.Home.Live(a.warn).Current)
			}
			err = a.printRows(cmd.Context(), &list, s, names)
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

// printRows prints the log, or the files if any are named.
func (a *app) printRows(ctx context.Context, list *listing.Listing, s *settings.Settings, names []string) error {
	if len(names) == 0 {
		return list.Print(ctx, s)
	}
	files, err := listing.ReadFiles(names, a.stdin)
	if err != nil {
		return err
	}
	defer files.Close()
	return list.PrintFiles(ctx, s, files)
}

func (a *app) logOutput(asJSON, machines bool) listing.Output {
	if asJSON {
		return listing.NewJSON(a.stdout)
	}
	return listing.NewTable(a.stdout, time.Local, listing.WantsColour(a.stdout), machines)
}
