package main

import (
	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/notify"
	"github.com/agent-tripwire/tripwire/digest/watch"
)

func (a *app) notifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "notify",
		Short: "Send each destination what is due, once",
		Long: `Make one pass, for system cron: send each destination its urgent rows and notices, and
the summary if its time has come, then ping the heartbeat if all is well. With no
destination it prints every unread row, or nothing, so that cron's own mail works.
Exits 1 if a destination failed; its rows stay due.`,
		Example: "  tripwire notify",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			inbox, err := a.inbox()
			if err != nil {
				return err
			}
			watch.RetractIfStopped(inbox.Settings)
			ctx, stop := untilStopped(cmd.Context())
			defer stop()
			failures := notify.Pass(ctx, inbox, a.reader(digest.Cron), a.stdout)
			for _, err := range failures {
				a.warn(err)
			}
			if len(failures) > 0 {
				return exitCode(1)
			}
			return nil
		},
	}
}
