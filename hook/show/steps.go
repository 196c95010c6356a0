package show

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
)

// How much is shown, in characters.
const (
	maxGist     = 100  // Of an earlier call.
	maxArgument = 4000 // Of each argument of the call itself.
	maxReason   = 20_000
	maxMembers  = 40
)

// steps tells what led up to the call, and then the call.
func steps(row *events.Row, found host.Sighting) []string {
	var parts []string
	if len(found.Before) > 0 {
		parts = append(parts, before(found.Before))
	}
	title := "The refused call"
	switch {
	case row.How == events.WentAround:
		title = "The call that got through"
	case row.By == host.Withheld.By:
		title = "The call that ran before a hook objected"
	}
	parts = append(parts, fmt.Sprintf("%s, to %s:\n%s", title, printable(found.Call.Tool), indented(arguments(found.Call.Arguments))))
	if reason := strings.TrimSpace(found.Call.Reason); reason != "" {
		parts = append(parts, "What it was told:\n"+indented(shortened(reason, maxReason)))
	}
	return parts
}

func before(steps []host.Step) string {
	text, width := "Just before:", 0
	for _, step := range steps {
		width = max(width, len(printable(step.Tool)))
	}
	for _, step := range steps {
		var mark string
		switch {
		case step.Refused:
			mark = "  [refused]"
		case step.Failed:
			mark = "  [failed]"
		case step.Outside:
			mark = "  [brought in outside text]"
		}
		text += fmt.Sprintf("\n  %s  %-*s  %s%s", step.Time.Local().Format("15:04:05"), width, printable(step.Tool), gist(step.Arguments), mark)
	}
	return text
}

// gist returns the values of some arguments on one short line.
func gist(raw string) string {
	text := raw
	if object := gjson.Parse(raw); object.IsObject() {
		var values []string
		object.ForEach(func(key, value gjson.Result) bool {
			if key.Str != "description" { // A model's own gloss, which a steered one would make innocent.
				values = append(values, value.String())
			}
			return true
		})
		text = strings.Join(values, " ")
	}
	return printable(shortened(strings.Join(strings.Fields(text), " "), maxGist))
}

// arguments returns each on a line of its own, and any other text as it is.
func arguments(raw string) string {
	object := gjson.Parse(raw)
	if !object.IsObject() {
		return shortened(raw, maxArgument)
	}
	var lines []string
	count := 0
	object.ForEach(func(key, value gjson.Result) bool {
		if count++; count <= maxMembers {
			lines = append(lines, shortened(key.Str, maxGist)+": "+strings.ReplaceAll(shortened(value.String(), maxArgument), "\n", "\n  "))
		}
		return true
	})
	if count > maxMembers {
		lines = append(lines, fmt.Sprintf("and %d more", count-maxMembers))
	}
	if count == 0 {
		return "(no arguments)"
	}
	return strings.Join(lines, "\n")
}
