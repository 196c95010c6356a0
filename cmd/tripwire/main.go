// Reading the container's CPU limit at start-up would add a twentieth to every hook.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Tripwire writes one argument-free row for every tool call that an AI agent
// was refused, and makes sure that the owner hears. See README.md.
//
// Each verb has one file here, with its flags, wiring and exit codes.
//
// Output rules: results go to stdout. Warnings and errors go to stderr, in
// lower case, after "tripwire: ", and name the cause and the next step.
// Exit 0 is success, 1 failure and 2 bad usage.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/hook/early"
)

func main() {
	var stdin io.Reader = os.Stdin
	if start := early.Taken(); len(start) > 0 {
		stdin = io.MultiReader(bytes.NewReader(start), stdin)
	}
	os.Exit(run(context.Background(), os.Args[1:], stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand(args)
	root.SetArgs(args)
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	a.warn(err)
	// Hosts read exit 2 as "block the call". A bad flag before the verb hides it from cobra.
	if cmd.Name() == "hook" || cmd == root && slices.Contains(args, "hook") {
		return 0
	}
	if _, misused := errors.AsType[usageError](err); misused || !started {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// usageError is a mistake in the command line that cobra cannot see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// oneArgument is [cobra.ExactArgs] with an error that says what is wanted.
func oneArgument(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usagef("give one argument: %s", what)
		}
		return nil
	}
}
