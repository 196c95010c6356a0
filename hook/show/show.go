// Package show leads from a row to its call, in the host's own transcript.
//
// It is the one place where a call's text is printed, so only the show command
// may import it, and [Page.Private] must be set only for a person's terminal.
package show

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
)

// Page is what is said of one row.
type Page struct {
	Recorder *hook.Recorder
	Hosts    []*host.Host
	Program  string // How the owner runs tripwire.
	// Private adds the call, the guard's words and the calls before it.
	Private bool
}

// Text returns the page for a row, with no newline at the end. If the call
// cannot be found, the page says why.
func (p Page) Text(ctx context.Context, row *events.Row) (string, error) {
	h, sighting, err := p.find(ctx, row)
	switch {
	case errors.Is(err, host.ErrNotFound):
		return heading(row) + "\n\n" + p.whyNotFound(row, h), nil
	case err != nil:
		return "", err
	}
	parts := []string{heading(row), whereabouts(h, row, sighting)}
	if p.Private {
		parts = append(parts, steps(row, sighting)...)
	} else {
		parts = append(parts, "The call itself is shown only on a terminal, and never to an agent.")
	}
	return strings.Join(parts, "\n\n"), nil
}

// find asks the row's own host. A relay or a guard may have been told a host's id for the call, so for theirs it asks all.
func (p Page) find(ctx context.Context, row *events.Row) (*host.Host, host.Sighting, error) {
	for _, h := range p.Hosts {
		if h.Name == row.Source {
			sighting, err := h.Find(ctx, p.Recorder, row)
			return h, sighting, err
		}
	}
	for _, h := range p.Hosts {
		if sighting, err := h.Find(ctx, p.Recorder, row); err == nil {
			return h, sighting, nil
		}
	}
	return nil, host.Sighting{}, cmp.Or(ctx.Err(), host.ErrNotFound)
}

func (p Page) whyNotFound(row *events.Row, h *host.Host) string {
	var why string
	switch {
	case h != nil && len(h.Store.Formats) == 0:
		why = h.Title + " keeps no transcript that tripwire reads, so the call cannot be shown."
	case h != nil:
		why = fmt.Sprintf("The transcript is gone: %s has deleted or rewound it, or never saved this call.", h.Title)
	case row.How == events.Drill && row.Observer() == events.ByRelay:
		why = "The drill refused this call in a relay, which keeps no transcript."
	case row.Observer() == events.ByRelay:
		why = "This row came from a relay, which keeps no transcript. Look in the history of the agent that called " + row.Source + "."
	case row.Observer() == events.ByRecord:
		why = "This row came from `record`, so there is no transcript. Look in the log of the guard that reported it."
	default:
		why = "This row came from a relay or from `record`, which keep no transcript."
	}
	return fmt.Sprintf("%s\nThe session's other rows: %s log --session %s", why, p.Program, row.Session)
}

func heading(row *events.Row) string {
	how := string(row.How)
	if row.By != "" {
		how += " by " + row.By
	}
	what := strings.Join(present(row.Time.Local().Format("Jan 2 2006 15:04:05"), row.Tool, string(row.Aim), how), "  ")
	where := present(row.Project, row.Source, row.Agent, "session "+row.Session)
	return fmt.Sprintf("Row %d  %s: %s\n%s", row.Seq, what, row.Why, strings.Join(where, ", "))
}

func present(words ...string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

func whereabouts(h *host.Host, row *events.Row, found host.Sighting) string {
	text := fmt.Sprintf("transcript  %s, %s", printable(found.Path), found.Place)
	if h.Store.Resume == nil {
		return text
	}
	command := shellWords(h.Store.Resume(cmp.Or(found.Session, row.Session))...)
	if found.Folder != "" {
		command = shellWords("cd", found.Folder) + " && " + command
	}
	return text + "\nresume      " + command
}
