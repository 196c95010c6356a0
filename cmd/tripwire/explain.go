package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const maxExplainBytes = 1 << 20

func (a *app) explainCommand() *cobra.Command {
	var sample settings.Sample
	cmd := &cobra.Command{
		Use:   "explain [TEXT]",
		Short: "Show how an answer would be classed, and by which rule",
		Long: `Give it a result's text, a JSON-RPC reply or an HTTP response, as an argument or on
stdin. It prints the row's how, by and exact why, and the rule that decided.
Bare text counts as a flagged failure, unless you pass --unflagged.`,
		Example: `  tripwire explain 'Blocked by policy: /srv/keys is protected' --arguments '{"path":"/srv/keys"}'
  tripwire explain --tool authorize_action --unflagged '{"decision":"ESCALATE"}'`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.settings()
			if err != nil {
				return err
			}
			if sample.Answer, err = a.answerToExplain(args); err != nil {
				return err
			}
			verdict, _ := refusal.New(s.Recording).Try(sample)
			return a.println(describeVerdict(s, sample.Tool, verdict))
		},
	}
	cmd.Flags().StringVar(&sample.Tool, "tool", "", "the tool that was called")
	cmd.Flags().StringVar(&sample.Server, "server", "", "the server's name")
	cmd.Flags().StringVar(&sample.Arguments, "arguments", "", "the call's arguments, as `JSON`")
	cmd.Flags().BoolVar(&sample.Unflagged, "unflagged", false, "the text came as a success, with no isError")
	return cmd
}

func (a *app) answerToExplain(args []string) (string, error) {
	if len(args) == 1 && args[0] != "-" {
		return args[0], nil
	}
	text, err := io.ReadAll(io.LimitReader(store.Text(a.stdin), maxExplainBytes+1))
	if len(text) > maxExplainBytes {
		return "", errors.New("the answer is larger than the limit of 1 MiB; its start and end are enough")
	}
	answer := strings.ReplaceAll(string(text), "\r\n", "\n")
	if strings.TrimSpace(answer) == "" && err == nil {
		return "", usagef("give an answer to explain, as an argument or on stdin")
	}
	if !strings.HasSuffix(answer, "\n\n") { // That would be the end of an HTTP head.
		answer = strings.TrimSuffix(answer, "\n")
	}
	return answer, err
}

func describeVerdict(s *settings.Settings, tool string, verdict refusal.Verdict) string {
	if verdict.How == "" {
		return "no row: this is a success, and no rule for unflagged results matches it"
	}
	text := fmt.Sprintf("how:  %s\nby:   %s\nwhy:  %s\nrule: %s", verdict.How,
		cmp.Or(events.Name(verdict.By), "(not known)"), verdict.Why, cmp.Or(events.Line(verdict.Rule), "(none matches)"))
	switch {
	case s.Ignore.Match(tool):
		return text + "\nno row: the tool is in the ignore setting"
	case verdict.How == events.Error && !s.RecordErrors:
		return text + "\nno row: an ordinary failure is recorded only with record_errors"
	default:
		return text
	}
}
