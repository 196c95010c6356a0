package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/hook/install/service"
)

func (a *app) installServiceCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Keep `watch` running, as a user service",
		Long: `Start "tripwire watch" now and at each login, under systemd, launchd or the Task
Scheduler. It needs no administrator. Run it again after an upgrade to restart the watcher.`,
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
			if err := watcher.Install(cmd.Context()); err != nil {
				return err
			}
			return a.println(strings.TrimSpace("service: installed and started\n  wrote   " + watcher.Path + "\n  " + watcher.Advice))
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the definition and the commands, and change nothing")
	return cmd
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
	job := service.Job{Binary: program.Path, Home: home}
	// Commands are found on PATH, and transcripts by the hosts' variables.
	for _, name := range append([]string{"PATH"}, host.FolderVariables()...) {
		if value := os.Getenv(name); value != "" {
			job.Env = append(job.Env, name+"="+value)
		}
	}
	watcher, err := service.For(runtime.GOOS, job)
	return watcher, program, err
}
