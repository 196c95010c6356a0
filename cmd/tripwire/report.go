package main

import (
	"errors"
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
		Use:   "report [FILE]...",
		Short: "Write the weekly review as one HTML page",
		Long: `Write one self-contained page: what needs a look, what changed since the period
before, the noise, and the rows to filter. It takes the filters of log, and marks
nothing as read. With files that log --json or run -o wrote (- is stdin), it reads
those instead of the log, and counts each row once.
Without -o the page goes to stdout or, if that is a terminal, to ` + usualName + `.`,
		Example: `  tripwire report --since 7d -o report.html
  tripwire report -o team.html laptop.jsonl build-3.jsonl`,
		Args: cobra.ArbitraryArgs,
		RunE: func(_ *cobra.Command, names []string) error {
			filter, err := readFilter()
			if err != nil {
				return err
			}
			inbox, err := a.inbox()
			if err != nil {
				return err
			}
			from := listing.Source{Inbox: inbox}
			if len(names) > 0 {
				if from.Files, err = listing.ReadFiles(names, a.stdin); err != nil {
					return err
				}
				defer from.Files.Close()
				for _, note := range from.Files.Notes {
					a.warn(errors.New("warning: " + note.Text))
				}
			}
			page, err := report.Render(from, filter, time.Now())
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
			if err := report.Save(from, path, page); err != nil {
				return err
			}
			return a.println("wrote " + path)
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write the page to this `file`")
	readFilter = addFilterFlags(cmd)
	return cmd
}
