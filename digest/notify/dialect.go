package notify

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/digest"
)

// dialect is what one service does with a message.
type dialect struct {
	limit int // In bytes, which are never fewer than the characters that most services count.
	// quote makes the service show lines as they are. Nil is for plain text.
	quote func(lines string) string
	title titling
	// judge has the last word on a send, for a service whose status code does not say it all.
	judge func(reply []byte, err error) error
}

// titling says which messages shoutrrr is given a title for.
type titling int

const (
	noTitle      titling = iota // The first line is what a phone shows.
	urgentTitled                // The title is optional.
	alwaysTitled                // Given none, the service shows a title of its own, or nothing.
)

const longest = digest.MaxBytes - 1

var plain = dialect{limit: longest}

// dialects has the services that are not plain, by shoutrrr's names for them.
var dialects = map[string]dialect{
	"bark":       {limit: 3000},
	"discord":    {limit: 2000, quote: codeBlock},
	"googlechat": {limit: longest, quote: codeBlock},
	"gotify":     {limit: longest, title: alwaysTitled},
	"join":       {limit: 1024, title: alwaysTitled, judge: judgeSuccessField},
	"mattermost": {limit: longest, quote: codeBlock},
	"notifiarr":  {limit: 1900, quote: codeBlock},
	"ntfy":       {limit: longest, title: urgentTitled},
	"opsgenie":   {limit: longest, title: alwaysTitled},
	"pagerduty":  {limit: 1024},
	"pushbullet": {limit: longest, title: alwaysTitled},
	"pushover":   {limit: 1024, title: urgentTitled},
	"rocketchat": {limit: longest, quote: codeBlock, judge: judgeSuccessField},
	"signal":     {limit: 2000},
	"slack":      {limit: longest, quote: slackLines, title: alwaysTitled},
	"teams":      {limit: longest, quote: codeLines, judge: judgeConnector},
	"telegram":   {limit: longest, quote: preformatted},
	"wecom":      {limit: 2048},
	"zulip":      {limit: longest, quote: codeBlock},
}

func dialectOf(name string) dialect {
	if special, ok := dialects[name]; ok {
		return special
	}
	return plain
}

func codeBlock(lines string) string    { return "```\n" + lines + "\n```" }
func preformatted(lines string) string { return "<pre>" + escapeTags(lines) + "</pre>" }
func slackLines(lines string) string   { return codeLines(escapeTags(lines)) }

// codeLines is for services to which shoutrrr sends each line as a part of its own.
func codeLines(lines string) string { return "`" + strings.ReplaceAll(lines, "\n", "`\n`") + "`" }

// escapeTags is for the owner's own words, which are not defanged. Slack knows only these three entities.
func escapeTags(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}

// judgeSuccessField is for services that answer 200 and {"success": false}.
func judgeSuccessField(reply []byte, err error) error {
	if err == nil && gjson.GetBytes(reply, "success").Type == gjson.False {
		return errUnstated
	}
	return err
}
