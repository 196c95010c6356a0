package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/drill"
	"github.com/agent-tripwire/tripwire/hook/relay"
	"github.com/agent-tripwire/tripwire/hook/relay/stdio"
)

const resumeFlag = "resume"

func (a *app) wrapCommand() *cobra.Command {
	var name string
	var rehearsal, resume bool
	cmd := &cobra.Command{
		Use:   "wrap [--name NAME] -- COMMAND [ARG...]",
		Short: "Relay a stdio MCP server or guard, byte for byte",
		Long: `Run a stdio MCP server or guard, pass every byte to and from it unchanged, and
write a row for each tool call that it refuses. Exits as the server did.`,
		Example: "  tripwire wrap -- npx @modelcontextprotocol/server-filesystem ~/project",
		RunE: func(_ *cobra.Command, command []string) error {
			if len(command) == 0 {
				return usagef("name the server's command after --")
			}
			w := stdio.Wrap{Options: a.relayOptions(name), Command: command, Warn: a.warn}
			w.Folder = relay.HostFolder()
			if rehearsal {
				w.Drill = drill.RehearsalState
			}
			debug.SetGCPercent(50) // There is one of us for each server of each session.
			// With none to spare, the scheduler wakes threads to take over from each stream that waits in a read.
			runtime.GOMAXPROCS(4)
			if resume {
				return w.Resume()
			}
			self, _ := os.Executable() // Without it, only a hand-over fails, and says so.
			w.Successor = []string{self, "--home", a.homeFlag, "wrap", "--" + resumeFlag, "--name", name, "--", command[0]}
			return a.runServer(w)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&name, "name", "", "the rows' `source` (default: the name that the server gives itself)")
	cmd.Flags().BoolVar(&rehearsal, drill.RehearsalFlag, false, "refuse the rehearsal's tool, in this relay alone")
	cmd.Flags().Lookup(drill.RehearsalFlag).Hidden = true
	cmd.Flags().BoolVar(&resume, resumeFlag, false, "take over the streams of a wrap whose server has exited")
	cmd.Flags().Lookup(resumeFlag).Hidden = true
	return cmd
}

// runServer ends as the server did.
func (a *app) runServer(w stdio.Wrap) error {
	exit, err := w.Run()
	if err == nil {
		exit.Raise()
		return exitCode(exit.Code)
	}
	return a.cannotStart("the server", err)
}

// cannotStart ends as a shell would.
func (a *app) cannotStart(what string, err error) error {
	a.warn(fmt.Errorf("cannot start %s: %w", what, err))
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitCode(127)
	}
	return exitCode(126)
}
