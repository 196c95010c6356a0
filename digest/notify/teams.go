package notify

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/digest"
)

// workflowURL returns the address of the Teams workflow that a URL names, or "".
// It follows "teams+", or is the host parameter, as later releases of shoutrrr have it.
func workflowURL(address *url.URL) string {
	if pasted, ok := strings.CutPrefix(address.String(), "teams+"); ok && !strings.HasSuffix(address.Hostname(), ".webhook.office.com") {
		return pasted
	}
	if host := address.Query().Get("host"); strings.Contains(host, "://") {
		return host
	}
	return ""
}

// openWorkflow sends an Adaptive Card. shoutrrr knows only the retired connectors.
func openWorkflow(text string) (transport, error) {
	if _, err := parseWebAddress(text); err != nil {
		return transport{}, err
	}
	return transport{dialect: plain, send: func(ctx context.Context, _ string, m Message) error {
		_, err := postJSON(ctx, text, nil, newTeamsMessage(m))
		return err
	}}, nil
}

type teamsMessage struct {
	Type        string            `json:"type"`
	Summary     string            `json:"summary"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string       `json:"contentType"`
	Content     adaptiveCard `json:"content"`
}

type adaptiveCard struct {
	Type    string        `json:"type"`
	Version string        `json:"version"`
	Body    []cardElement `json:"body"`
	Teams   struct {
		Width string `json:"width"`
	} `json:"msteams"`
}

type cardElement struct {
	Type     string        `json:"type"`
	Text     string        `json:"text,omitempty"`
	Inlines  []cardElement `json:"inlines,omitempty"`
	Wrap     bool          `json:"wrap,omitempty"`
	Weight   string        `json:"weight,omitempty"`
	Color    string        `json:"color,omitempty"`
	FontType string        `json:"fontType,omitempty"`
	Spacing  string        `json:"spacing,omitempty"`
}

func newTeamsMessage(m Message) teamsMessage {
	title := cardElement{Type: "TextBlock", Text: m.Title, Wrap: true, Weight: "Bolder"}
	if m.Level == digest.UrgentMessage {
		title.Color = "Attention"
	}
	card := adaptiveCard{Type: "AdaptiveCard", Version: "1.2", Body: []cardElement{title}}
	card.Teams.Width = "Full"
	for line := range strings.FieldsFuncSeq(m.Body, func(c rune) bool { return c == '\n' }) {
		// Unlike a TextBlock, a TextRun is not read as Markdown.
		run := cardElement{Type: "TextRun", Text: line, FontType: "Monospace"}
		card.Body = append(card.Body, cardElement{Type: "RichTextBlock", Spacing: "None", Inlines: []cardElement{run}})
	}
	return teamsMessage{"message", m.Title, []teamsAttachment{{"application/vnd.microsoft.card.adaptive", card}}}
}

// judgeConnector is for the webhook.office.com URLs, which report some failures with a 200.
func judgeConnector(reply []byte, err error) error {
	status, answered := errors.AsType[*StatusError](err)
	if answered && slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusGone}, status.Code) {
		status.meaning = "Teams has retired these URLs; make a workflow, and put teams+ before its URL"
	}
	if err == nil && bytes.Contains(reply, []byte("delivery failed")) {
		return errUnstated
	}
	return err
}
