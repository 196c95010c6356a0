package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/digest/report"
)

func (a *app) reportCommand() *cobra.Command {
	const usualName = "tripwire-report.html"
	var path string
	var readFilter func() (listing.Filter, error)
	cmd := &cobra.Command{
		Use:   "report [-o FILE]",
		Short: "Write the log as one HTML page",
		Long: `Write one self-contained page: refusals over time, a timeline for each session,
the top tools, guards and rules, and a table to filter. It takes the filters of log,
and marks nothing as read. Without -o the page goes to stdout or, if that is a terminal, to ` + usualName + `.`,
		Example: "  tripwire report -o report.html",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			filter, err := readFilter()
			if err != nil {
				return err
			}
			inbox, err := a.inbox()
			if err != nil {
				return err
			}
			page, err := report.Render(inbox, filter, time.Now())
			if err != nil {
				return err
			}
			if path == "" && listing.IsTerminal(a.stdout) {
				path = usualName
			}
			if path == "" || path == "-" {
				_, err = a.stdout.Write(page)
				return err
			}
			if err := report.Save(inbox.Settings, path, page); err != nil {
				return err
			}
			return a.println("wrote " + path)
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write the page to this `file`")
	readFilter = addFilterFlags(cmd)
	return cmd
}
