package main

import (
	"context"
	"log"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest/schedule"
	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/install"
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
			program, err := install.Running(home)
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
					return scanner.All(ctx, hostsToSweep(program))
				},
				Glance: func(ctx context.Context, _ *settings.Settings) {
					_ = scanner.Active(ctx, all.Hosts()) // The next sweep names any fault.
				},
			}.Run(ctx)
		},
	}
}

// hostsToSweep includes a host whose hooks were broken or removed behind our
// back, since then only the sweep can see its refusals.
func hostsToSweep(program install.Program) []*host.Host {
	var hosts []*host.Host
	for _, h := range all.Hosts() {
		var wired []host.Profile
		for _, in := range install.Folders(program.Home, h) {
			state, _ := install.Inspect(program, in) // `status` names a file that cannot be read.
			if state.Installed || slices.ContainsFunc(state.Programs, func(p install.Program) bool { return p.Home == program.Home }) {
				wired = append(wired, in.Profile())
			}
		}
		if len(wired) > 0 {
			hosts = append(hosts, h.In(wired...))
		}
	}
	return hosts
}
