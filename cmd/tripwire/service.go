package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest/watch"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/hook/install/service"
	"github.com/agent-tripwire/tripwire/settings"
)

func (a *app) installServiceCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Keep `watch` running, as a user service",
		Long: `Start "tripwire watch" now and at each login, under systemd, launchd or the Task
Scheduler. It needs no administrator, and keeps this shell's PATH, proxy and certificate
settings. Run it again when those change, and after an upgrade, to restart the watcher.`,
		Example: "  tripwire install service --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.settings()
			if err != nil {
				return err
			}
			watcher, program, err := a.service()
			if err = errors.Join(err, program.Lasting()); err != nil {
				return err
			}
			if unseen := service.UnseenSecrets(s); len(unseen) > 0 {
				a.warn(fmt.Errorf(`a service does not get this shell's variables; put %s in a file, and write "file:PATH" in its place`, strings.Join(unseen, ", ")))
			}
			if dryRun {
				return a.println(watcher.InstallPlan())
			}
			state, err := startService(cmd.Context(), watcher, s.Home)
			if err != nil {
				return err
			}
			return a.println("service: " + state + "\n  wrote   " + watcher.Path + "\n  " + watcher.Advice)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the definition and the commands, and change nothing")
	return cmd
}

// serviceStartTimeout is how long `install service` waits to see the watcher run.
const serviceStartTimeout = 3 * time.Second

// startService installs the service, and says how it stands. A manager reports
// success once it has made a process, so only a new watcher in the folder counts.
func startService(ctx context.Context, watcher service.Service, home settings.Home) (state string, err error) {
	before := watch.StateOf(home).Started
	if err := watcher.Install(ctx); err != nil {
		return "", err
	}
	for deadline := time.Now().Add(serviceStartTimeout); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		if !watch.StateOf(home).Started.Equal(before) && watch.Running(home) {
			return "installed and started", nil
		}
	}
	if watch.Running(home) {
		return fmt.Sprintf("installed, but waiting: another watcher (process %d) has this folder. End it, and the service takes over",
			watch.StateOf(home).PID), nil
	}
	if err := watcher.Check(ctx); err != nil {
		return "", fmt.Errorf("the service is installed, but is not running: %w\n%s", err, watcher.Advice)
	}
	return "installed, but the watcher is not running yet; see `" + programName() + " status`", nil
}

// withServiceVariables lets a service give `watch` the variables that its definition cannot hold.
func withServiceVariables(watch *cobra.Command) *cobra.Command {
	path := watch.Flags().String(service.VariablesFlag, "", "")
	watch.Flag(service.VariablesFlag).Hidden = true
	watch.PreRunE = func(*cobra.Command, []string) error {
		if *path == "" {
			return nil
		}
		if err := service.LoadVariables(*path); err != nil {
			return fmt.Errorf("%w; run `%s install service` again", err, programName())
		}
		return nil
	}
	return watch
}

func (a *app) uninstallServiceCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "service",
		Short:   "Stop the watcher's user service, and remove it",
		Example: "  tripwire uninstall service",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			watcher, _, err := a.service()
			switch {
			case err != nil:
				return err
			case !watcher.Installed():
				return a.println("service: not installed")
			case dryRun:
				return a.println(watcher.UninstallPlan())
			}
			if err := watcher.Uninstall(cmd.Context()); err != nil {
				return err
			}
			return a.println("service: stopped and uninstalled\n  removed " + watcher.Path)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the commands, and change nothing")
	return cmd
}

func (a *app) service() (service.Service, install.Program, error) {
	home, err := a.home()
	if err != nil {
		return service.Service{}, install.Program{}, err
	}
	program, err := install.Running(home)
	if err != nil {
		return service.Service{}, program, err
	}
	watcher, err := service.For(runtime.GOOS, service.NewJob(program.Path, home, all.FolderVariables(all.Hosts())))
	return watcher, program, err
}
