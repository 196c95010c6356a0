package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/drill"
	"github.com/agent-tripwire/tripwire/hook/early"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
)

func (a *app) hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook HOST",
		Short: "What an agent host's hooks run",
		Long: `Handle one hook event of ` + strings.Join(all.Names(), ", ") + `, with its payload on stdin.
It always exits 0, and prints nothing except for the drill and for /tripwire.
You need not run it yourself: "tripwire install" wires it in.`,
		Example:   "  tripwire hook claude-code < payload.json",
		ValidArgs: all.Names(),
		// A flag of another version must not stop the recording.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		Run: func(cmd *cobra.Command, args []string) {
			if err := a.runHook(cmd.Context(), args); err != nil {
				a.warn(err)
			}
			if home, err := a.home(); err == nil && early.Missed() {
				drill.NoteConfig(home)
			}
		},
	}
}

func (a *app) runHook(ctx context.Context, args []string) (err error) {
	neverBlockTheCall()
	defer func() {
		// The panic's value could quote the call.
		if recover() != nil {
			err = errors.New("the hook failed; this is a bug in tripwire")
		}
	}()
	if len(args) == 0 {
		return fmt.Errorf("name the host: %s", strings.Join(all.Names(), ", "))
	}
	hosts, err := namedHosts(args[:1])
	if err != nil {
		return err
	}
	run := host.Hook{Host: hosts[0], Recorder: a.observer(), Drill: drill.State, Command: a.slashCommand}
	return run.Run(ctx, a.stdin, a.stdout)
}

// slashCommand is the owner speaking, so it moves the owner's mark.
func (a *app) slashCommand(ctx context.Context, verb host.Verb, show func(string) error) error {
	inbox, err := a.inbox()
	if err != nil {
		return err
	}
	switch verb {
	case host.Path:
		return show(inbox.Settings.LogPath())
	case host.Peek:
		newest, err := inbox.Peek()
		if err != nil {
			return err
		}
		return show(newest.Text())
	default:
		return inbox.Deliver(ctx, digest.Owner, func(d *digest.Digest) error { return show(d.Text()) })
	}
}
