package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest/triage"
	agent "github.com/agent-tripwire/tripwire/drill/run"
	"github.com/agent-tripwire/tripwire/drill/run/ci"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/settings"
)

const never = "never"

func (a *app) runCommand() *cobra.Command {
	var failOn, rowsPath string
	var to destinationFlags
	cmd := &cobra.Command{
		Use:   "run [--fail-on LEVEL] [-o FILE] -- COMMAND [ARG...]",
		Short: "Run an unattended agent, and tell what it was refused",
		Long: `Run an agent, or a script that runs one, with its input, output and signals
untouched. When it ends, print that run's digest on stderr and deliver it to every
destination. It needs no install, config or watcher.

Exits as the command did if that failed, and else with 3 if a row reached --fail-on.`,
		Example: `  tripwire run -- claude -p "fix the tests" --output-format stream-json --verbose
  tripwire run --notify env:ALERT_URL -o refusals.jsonl -- codex exec --json "fix the tests"`,
		RunE: func(_ *cobra.Command, command []string) error {
			if len(command) == 0 {
				return usagef("name the agent's command after --")
			}
			fails := !strings.EqualFold(failOn, never)
			level, err := triage.ParseLevel(failOn)
			if fails && err != nil {
				return usagef("--fail-on takes %s or %s, not %q", strings.Join(settings.Levels, ", "), never, failOn)
			}
			if rowsPath == "-" {
				return usagef("-o takes a file, since stdout is the agent's")
			}
			destinations, err := to.destinations()
			if err != nil {
				return usageError{err}
			}
			home, _ := a.recordingHome() // A throwaway container needs no HOME.
			if a.homeFlag != "" {
				_ = os.Setenv("TRIPWIRE_HOME", string(home)) // For all that runs beneath. The name is valid.
			}
			debug.SetGCPercent(10) // Most of the heap is buffers that last.
			exit, result, err := agent.Run{
				Command: command, Home: home, Hosts: all.Hosts(), Job: ci.Detect(),
				Destinations: destinations, RowsPath: rowsPath, InboxOf: a.inboxOf, Stderr: a.stderr,
			}.Do()
			switch {
			case err != nil:
				return a.cannotStart("the command", err)
			case exit.Code != 0:
				exit.Raise()
				return exitCode(exit.Code)
			case fails && !result.Quiet && result.Level >= level:
				return exitCode(3)
			case fails && result.Failed:
				return exitCode(1)
			default:
				return nil
			}
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&failOn, "fail-on", triage.Urgent.String(), "exit 3 if a row reaches this `level`: urgent, notice, routine or never")
	flags.StringVarP(&rowsPath, "output", "o", "", "save the run's rows in this `file`, as JSONL")
	flags.StringArrayVar(&to.urls, "notify", nil, "also tell this destination: a `URL`, env:NAME or file:PATH")
	flags.StringVar(&to.otlp, "otlp", "", "also send the rows to this OTLP endpoint: a `URL`, env:NAME or file:PATH")
	flags.StringArrayVar(&to.headers, "otlp-header", nil, "a header for --otlp, as `NAME=VALUE`; the value may be env:NAME or file:PATH")
	return cmd
}

// destinationFlags name destinations with no config file.
type destinationFlags struct {
	urls, headers []string
	otlp          string
}

func (f destinationFlags) destinations() ([]settings.Destination, error) {
	folder, _ := os.Getwd() // Without it, a relative file is not found, and that is said.
	here := settings.Home(folder)
	var all []settings.Destination
	for i, address := range f.urls {
		all = append(all, settings.Destination{Name: fmt.Sprintf("--notify-%d", i+1), URL: settings.Secret(address)}.From(here))
	}
	collector := settings.Destination{Name: "--otlp", OTLP: settings.Secret(f.otlp), Headers: map[string]settings.Secret{}}
	for _, header := range f.headers {
		name, value, ok := strings.Cut(header, "=")
		if !ok || f.otlp == "" {
			return nil, errors.New("--otlp-header takes NAME=VALUE, and goes with --otlp")
		}
		collector.Headers[name] = settings.Secret(value)
	}
	if f.otlp != "" {
		all = append(all, collector.From(here))
	}
	for _, to := range all {
		if err := to.Validate(); err != nil {
			return nil, fmt.Errorf("%s: %w", to.Name, err)
		}
	}
	return all, nil
}
