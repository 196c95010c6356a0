package main

import (
	"context"
	"errors"
	"log"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest/schedule"
	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/host/wired"
	"github.com/agent-tripwire/tripwire/settings"
)

func (a *app) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "watch",
		Short: "Send digests on the schedule, and bursts at once",
		Long: `Run until stopped: send each destination what is new on the schedule, and at once
when a session has a burst. It retries what fails, pings the heartbeat, sweeps the
wired hosts' transcripts, verifies the log daily and follows changes to the settings.
"tripwire install service" keeps it running.`,
		Example: "  tripwire watch",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			home, err := a.home()
			if err != nil {
				return err
			}
			ctx, stop := untilStopped(cmd.Context())
			defer stop()
			// The watcher itself warns of a broken config.
			recorder := hook.NewRecorder(home.Live(func(error) {}), a.warn)
			scanner := host.NewScanner(recorder)
			journal := log.New(a.stderr, "tripwire: ", log.LstdFlags)
			return schedule.Watcher{
				Home: home, Inbox: a.inboxOf, Out: a.stdout,
				Say: func(line string) { journal.Print(line) },
				Sweep: func(ctx context.Context) error {
					s, _ := recorder.InForce()
					return errors.Join(wired.Warn(s, a.program()), scanner.All(ctx, wired.Hosts(s)))
				},
				Glance: func(ctx context.Context, _ *settings.Settings) {
					_ = scanner.Active(ctx, wired.InEveryProfile(home, all.Hosts())) // The next sweep names any fault.
				},
			}.Run(ctx)
		},
	}
}
