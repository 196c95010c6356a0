package main

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/host/wired"
)

func (a *app) scanCommand() *cobra.Command {
	var again bool
	cmd := &cobra.Command{
		Use:   "scan [HOST...]",
		Short: "Record the refusals in the hosts' transcripts, past ones included",
		Long: `Read the transcripts that the hosts have kept, and record each refusal with the
time at which it happened. It needs no hooks, reads only what is new, and never
records a call twice.`,
		Example:   "  tripwire scan && tripwire digest",
		ValidArgs: all.Names(),
		RunE: func(cmd *cobra.Command, names []string) error {
			hosts, err := namedHosts(names)
			if err != nil {
				return usageError{err}
			}
			inbox, err := a.inbox()
			if err != nil {
				return err
			}
			debug.SetGCPercent(200) // Little stays alive, so the default would collect every few transcripts.
			hosts = wired.InEveryProfile(inbox.Settings.Home, hosts)
			before := inbox.Log().Last(0)
			ctx, stop := untilStopped(cmd.Context())
			defer stop()
			show, erase := a.scanProgress()
			done, err := host.Scan{Recorder: a.recorder(), Hosts: hosts, Again: again, Progress: show}.Run(ctx)
			erase()
			fmt.Fprintln(a.stdout, a.scanSummary(done, hosts))
			if ctx.Err() != nil {
				return errors.New("the scan was stopped; the next one goes on from here")
			}
			if done.Rows == 0 {
				return err
			}
			highlights, unread := inbox.Highlights(before)
			return errors.Join(err, unread, a.println("\n"+highlights))
		},
	}
	cmd.Flags().BoolVar(&again, "again", false, "also read what was read before, as after a new rule")
	return cmd
}

// namedHosts returns every host if none is named.
func namedHosts(names []string) ([]*host.Host, error) {
	if len(names) == 0 {
		return all.Hosts(), nil
	}
	var hosts []*host.Host
	for _, name := range names {
		h, ok := all.Named(name)
		if !ok {
			return nil, fmt.Errorf("unknown host %q; the hosts are %s", events.Line(name), strings.Join(all.Names(), ", "))
		}
		if !slices.Contains(hosts, h) {
			hosts = append(hosts, h)
		}
	}
	return hosts, nil
}

// scanProgress keeps one line up to date, on a terminal only.
func (a *app) scanProgress() (show func(host.Progress), erase func()) {
	if !listing.IsTerminal(a.stderr) {
		return nil, func() {}
	}
	shown := ""
	show = func(p host.Progress) {
		if line := fmt.Sprintf("Reading transcripts: %d%% of %d MB", 100*p.Bytes/max(p.TotalBytes, 1), p.TotalBytes/1e6+1); line != shown {
			shown = line
			fmt.Fprint(a.stderr, "\r", line)
		}
	}
	return show, func() { fmt.Fprint(a.stderr, "\r", strings.Repeat(" ", len(shown)), "\r") }
}

func (a *app) scanSummary(done host.Progress, hosts []*host.Host) string {
	read := slices.DeleteFunc(slices.Clone(hosts), func(h *host.Host) bool { return len(h.Store.Formats) == 0 })
	switch {
	case len(read) == 0:
		return fmt.Sprintf("%s keeps no transcripts that tripwire reads. Only its hooks record, after `%s install`.", hosts[0].Title, a.program())
	case done.Transcripts == 0:
		return "No transcripts found. If a host's folder is elsewhere, set its variable: " + strings.Join(all.FolderVariables(read), ", ") + "."
	case done.Rows == 0:
		return fmt.Sprintf("No new refusals in %s.", events.Plural(done.Transcripts, "transcript"))
	default:
		return fmt.Sprintf("Recorded %s from %s. Read on with: %s digest",
			events.Plural(done.Rows, "new refusal"), events.Plural(done.Transcripts, "transcript"), a.program())
	}
}
