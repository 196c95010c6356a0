package main

import (
	"errors"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/ingest"
)

func (a *app) recordCommand() *cobra.Command {
	refusal := ingest.Refusal{Row: events.Row{Source: "record"}}
	cmd := &cobra.Command{
		Use:   "record [--tool TOOL --how HOW --why REASON]",
		Short: "Record a refusal for any other guard",
		Long: `Record one refusal from flags or, without --tool, one per JSON line on stdin.
A line has the flags' names as its keys, and the flags fill in what it leaves out.
The reason is masked like any other. Exit 0 means that every row is on disk.`,
		Example: `  tripwire record --tool deploy --how approval_denied --by release-gate --session run-17
  echo '{"tool":"sql","how":"hook_refused","why":"writes are not allowed"}' | tripwire record`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if refusal.Row.Session == "" {
				refusal.Row.Session = hook.NewSession()
			}
			if cmd.Flags().Changed("tool") {
				return a.recordOne(refusal)
			}
			if a.stdinIsTerminal() {
				return usagef("pass --tool and --how, or pipe in JSON lines")
			}
			return a.recordLines(refusal)
		},
	}
	for _, key := range ingest.Keys() {
		text := key.Text(&refusal)
		cmd.Flags().StringVar(text, key.Name, *text, key.Usage)
	}
	return cmd
}

func (a *app) recordOne(refusal ingest.Refusal) error {
	call, err := refusal.Call()
	if err != nil {
		return usageError{err}
	}
	recorder := a.observer()
	if verdict := recorder.Explain(&call); verdict.How == events.Error && verdict.NoRow != "" {
		a.warn(errors.New("not recorded: " + verdict.NoRow))
	}
	if _, ok := recorder.Record(call); !ok {
		return exitCode(1)
	}
	return nil
}

func (a *app) recordLines(defaults ingest.Refusal) error {
	debug.SetGCPercent(200) // Little stays alive, so the default would collect every few hundred rows.
	failed := false
	err := ingest.Lines(a.observer(), a.stdin, defaults, func(err error) {
		a.warn(err)
		failed = true
	})
	if errors.Is(err, ingest.ErrLost) || err == nil && failed {
		return exitCode(1)
	}
	return err
}

func (a *app) stdinIsTerminal() bool {
	file, ok := a.stdin.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
