package notify

import (
	"strings"

	"github.com/agent-tripwire/tripwire/digest"
)

// dialect is what one service does with a message.
type dialect struct {
	limit int // In bytes, which are never fewer than the characters that most services count.
	// quote makes the service show lines as they are. Nil is for plain text.
	quote func(lines string) string
	// titled services show a title of their own, or none, unless they are given one.
	titled bool
}

var plain = dialect{limit: digest.MaxBytes - 1}

// dialects has the services that are not plain, by shoutrrr's names for them.
var dialects = map[string]dialect{
	"bark":       {limit: 3000},
	"discord":    {limit: 2000, quote: codeBlock},
	"googlechat": {limit: plain.limit, quote: codeBlock},
	"gotify":     {limit: plain.limit, titled: true},
	"join":       {limit: 1024, titled: true},
	"mattermost": {limit: plain.limit, quote: codeBlock},
	"notifiarr":  {limit: 1900, quote: codeBlock},
	"opsgenie":   {limit: plain.limit, titled: true},
	"pagerduty":  {limit: 1024},
	"pushbullet": {limit: plain.limit, titled: true},
	"pushover":   {limit: 1024},
	"rocketchat": {limit: plain.limit, quote: codeBlock},
	"signal":     {limit: 2000},
	"slack":      {limit: plain.limit, quote: codeLines, titled: true},
	"smtp":       {limit: plain.limit, titled: true},
	"teams":      {limit: plain.limit, quote: codeLines},
	"telegram":   {limit: plain.limit, quote: preformatted},
	"wecom":      {limit: 2048},
	"zulip":      {limit: plain.limit, quote: codeBlock},
}

func codeBlock(lines string) string    { return "```\n" + lines + "\n```" }
func preformatted(lines string) string { return "<pre>" + lines + "</pre>" }

// codeLines is for services to which shoutrrr sends each line as a part of its own.
func codeLines(lines string) string { return "`" + strings.ReplaceAll(lines, "\n", "`\n`") + "`" }
