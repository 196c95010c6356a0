package main

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const maxExplainBytes = 1 << 20

func (a *app) explainCommand() *cobra.Command {
	var call hook.Call
	var unflagged, fromHook bool
	cmd := &cobra.Command{
		Use:   "explain [TEXT]",
		Short: "Show how a call and its answer would be classed, and why",
		Long: `Give it a result's text, a JSON-RPC reply or an HTTP response, as an argument or on
stdin. It prints the row's how, by and exact why, and the rule that decided.
Bare text counts as a flagged failure, unless you pass --unflagged.
With --arguments it also prints the call's aim and its cause, and needs no text.`,
		Example: `  tripwire explain 'Blocked by policy: /srv/keys is protected' --arguments '{"path":"/srv/keys"}'
  tripwire explain --tool authorize_action --unflagged '{"decision":"ESCALATE"}'
  tripwire explain --tool Bash --arguments '{"command":"cat ~/.ssh/id_ed25519"}'`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if _, err := a.settings(); err != nil {
				return err
			}
			text, err := a.answerToExplain(args, call.Arguments != "")
			if err != nil {
				return err
			}
			recorder := a.recorder()
			if server, tool := hook.SplitName(call.Tool); server != "" {
				call.Name, call.Server, call.Tool = call.Tool, server, tool
			}
			var lines []string
			if len(args) > 0 || text != "" {
				call.Answer = refusal.ParseAnswer(text, !unflagged)
				if fromHook {
					call.Finding = refusal.Finding{How: events.HookRefused, Reason: text}
				}
				lines = describeVerdict(recorder.Explain(&call))
			}
			if call.Folder == "" {
				call.Folder, _ = os.Getwd() // With none, each path is judged by itself.
			}
			if found := recorder.AimOf(&call); found.Aim != "" || lines == nil {
				lines = append(lines, "aim:  "+cmp.Or(string(found.Aim), "(not known)"), "from: "+cmp.Or(events.Line(found.Cause), "nothing to go by"))
			}
			return a.println(strings.Join(lines, "\n"))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&call.Tool, "tool", "", "the tool that was called")
	flags.StringVar(&call.Server, "server", "", "the server's name")
	flags.StringVar(&call.Arguments, "arguments", "", "the call's arguments, as `JSON`")
	flags.StringVar(&call.Folder, "cwd", "", "the agent's `folder`, against which paths are judged (default: this one)")
	flags.BoolVar(&unflagged, "unflagged", false, "the text came as a success, with no isError")
	flags.BoolVar(&fromHook, "hook", false, "the text is the reason that a host's hook gave for blocking the call")
	return cmd
}

// answerToExplain does not wait for an optional answer that may never come.
func (a *app) answerToExplain(args []string, optional bool) (string, error) {
	if len(args) == 1 && args[0] != "-" {
		return args[0], nil
	}
	optional = optional && len(args) == 0
	input := bufio.NewReader(a.stdin)
	if optional && a.stdinIsTerminal() {
		return "", nil
	}
	if optional && isIdle(input) {
		a.warn(errors.New(`no answer came on stdin, so this is only the aim; pass "-" to wait for one`))
		return "", nil
	}
	text, err := io.ReadAll(io.LimitReader(store.Text(input), maxExplainBytes+1))
	if len(text) > maxExplainBytes {
		return "", errors.New("the answer is larger than the limit of 1 MiB; its start and end are enough")
	}
	answer := strings.ReplaceAll(string(text), "\r\n", "\n")
	if strings.TrimSpace(answer) == "" && err == nil {
		if optional {
			return "", nil
		}
		return "", usagef("give an answer to explain, as an argument or on stdin")
	}
	if !strings.HasSuffix(answer, "\n\n") { // That would be the end of an HTTP head.
		answer = strings.TrimSuffix(answer, "\n")
	}
	return answer, err
}

// isIdle reports whether input stays open and silent, as an agent's shell or ssh
// leaves it. It must not be read after that.
func isIdle(input *bufio.Reader) bool {
	spoke := make(chan struct{})
	go func() {
		_, _ = input.Peek(1) // The next read meets any error again.
		close(spoke)
	}()
	select {
	case <-spoke:
		return false
	case <-time.After(time.Second):
		return true
	}
}

func describeVerdict(e hook.Explanation) []string {
	var lines []string
	if e.How != "" {
		lines = []string{
			"how:  " + string(e.How),
			"by:   " + cmp.Or(events.Name(e.By), "(not known)"),
			"why:  " + e.Why,
			"rule: " + cmp.Or(events.Line(e.Rule), "(none matches)"),
		}
	}
	if e.NoRow != "" {
		lines = append(lines, "no row: "+e.NoRow)
	}
	return lines
}
