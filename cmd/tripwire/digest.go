package main

import (
	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest"
)

func (a *app) digestCommand() *cobra.Command {
	var asJSON, quiet, signalNews bool
	cmd := &cobra.Command{
		Use:   "digest",
		Short: "Show what was refused since you last looked, and mark it read",
		Long: `Show what is new to you: urgent rows first, then notices, then routine rows, folded.
It moves your own mark, and nobody else's. Run by an agent, it moves that host's.`,
		Example: "  tripwire digest --quiet --exit-code",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			inbox, err := a.caughtUpInbox()
			if err != nil {
				return err
			}
			news := false
			err = inbox.Deliver(cmd.Context(), a.reader(digest.Owner), func(d *digest.Digest) error {
				if news = !d.Quiet(); quiet && !news {
					return nil
				}
				return a.printDigest(d, asJSON)
			})
			if err == nil && news && signalNews {
				return exitCode(3)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the count in \"unread\"")
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print nothing when nothing is new")
	cmd.Flags().BoolVar(&signalNews, "exit-code", false, "exit 3 when something is new")
	return cmd
}

func (a *app) printDigest(d *digest.Digest, asJSON bool) error {
	if asJSON {
		return printJSON(a.stdout, d.Summary())
	}
	return a.println(d.Text())
}
