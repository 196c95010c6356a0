package main

import (
	"context"
	"errors"
	"log"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/watch"
	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/host/wired"
)

func (a *app) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "watch",
		Short: "Send urgent alerts at once, notices on the schedule, and the summary",
		Long: `Run until stopped: send each destination urgent rows at once, notices on the schedule
and the rest in the summary. It retries what fails, pings the heartbeat, sweeps the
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
			var everyHost atomic.Pointer[[]*host.Host] // As of the last sweep, since finding the profiles reads files.
			journal := log.New(a.stderr, "tripwire: ", log.LstdFlags)
			return watch.Watcher{
				Home: home, Inbox: a.inboxOf, Printer: a.reader(digest.Cron), Out: a.stdout,
				Say: func(line string) { journal.Print(line) },
				ScanAll: func(ctx context.Context, progress func()) error {
					s, _ := recorder.InForce()
					everyHost.Store(new(wired.InEveryProfile(home, all.Hosts())))
					scanner.Progress = func(host.Progress) { progress() }
					return errors.Join(wired.Warn(s, a.program()), scanner.All(ctx, wired.Hosts(s)))
				},
				ScanActive: func(ctx context.Context) bool {
					if hosts := everyHost.Load(); hosts != nil {
						_ = scanner.Active(ctx, *hosts) // The next sweep names any fault.
					}
					return scanner.AtWork()
				},
			}.Run(ctx)
		},
	}
}
