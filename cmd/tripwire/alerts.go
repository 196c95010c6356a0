package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/hook/events"
)

func (a *app) alertsCommand() *cobra.Command {
	var since, to string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "alerts",
		Short: "Print the messages that a destination would have got",
		Long: `Replay the stored rows, each as if it had been stored at its own time, and print the
messages that a destination would have got under today's settings and mutes. Use it
to try a mute or a min_level on your own history. It sends and marks nothing.`,
		Example: "  tripwire alerts --since 7d",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := rejectEmpty(cmd.LocalNonPersistentFlags()); err != nil {
				return err
			}
			period, err := listing.ParsePeriod(since, "", time.Now())
			if err != nil {
				return usageError{err}
			}
			inbox, err := a.inbox()
			if err != nil {
				return err
			}
			policy, err := digest.PolicyNamed(inbox.Settings, to)
			if err != nil {
				return usageError{err}
			}
			return a.printAlerts(inbox, policy, period.From, asJSON)
		},
	}
	cmd.Flags().StringVar(&since, "since", "", "only messages from this `time` on, written as for log")
	cmd.Flags().StringVar(&to, "to", "", "go by the min_level of the destination with this `name` (default: the first)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one message a line, with ts, level, seqs and text")
	return cmd
}

func (a *app) printAlerts(inbox digest.Inbox, policy digest.Policy, since time.Time, asJSON bool) error {
	out, counts := bufio.NewWriter(a.stdout), map[digest.Class]int{}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	total := 0
	waiting, reading, err := inbox.Replay(policy, since, func(m digest.Replayed) error {
		total++
		counts[m.Class]++
		if asJSON {
			return encoder.Encode(m)
		}
		_, err := fmt.Fprintf(out, "--- %s, %s\n%s\n\n", m.Time.Local().Format(time.DateTime), m.Class, m.Text)
		return err
	})
	if err == nil && !asJSON {
		fmt.Fprintf(out, "%s, %d of them urgent; %s still waiting.\n", events.Plural(total, "message"), counts[digest.UrgentMessage], events.Plural(waiting, "row"))
	}
	err = errors.Join(err, out.Flush())
	notes, _ := digest.Caveats(reading)
	for _, note := range notes {
		a.warn(errors.New("warning: " + note.Text))
	}
	return err
}
