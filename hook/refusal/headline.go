package refusal

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"
)

const (
	headlineLines = 4
	lineEndBytes  = 1 << 10 // How much of each end of a long line is read.
)

// headline returns the first lines of an answer that say something. JSON is
// read out as a sentence.
func headline(a Answer, args *arguments) []string {
	text := strings.TrimPrefix(a.Text, "Error: ")
	if strings.HasPrefix(text, "{'") { // A Python dict, whose last value is most often the message.
		value := text[strings.LastIndex(text, "': ")+len("':"):]
		text = strings.Trim(value, ` '"}`)
	} else if strings.HasPrefix(text, "{") {
		text = sentenceOf(gjson.Parse(text), 0)
	}
	if strings.HasPrefix(a.Data, "{") {
		text += "\n" + sentenceOf(gjson.Parse(a.Data), 0)
	}
	var lines []string
	for line := range strings.Lines(args.blanked(text)) {
		line = strings.TrimPrefix(strings.TrimSpace(line), "Error: ")
		bare := strings.TrimFunc(line, func(c rune) bool { return !unicode.IsLetter(c) })
		if bare == "" || strings.EqualFold(bare, "error") {
			continue
		}
		if lines = append(lines, line); len(lines) == headlineLines {
			break
		}
	}
	return lines
}

// sentenceOf reads the members in which guards put a verdict and its reason.
// Others, such as stdout, hold results.
func sentenceOf(object gjson.Result, depth int) string {
	var verdicts, reasons []string
	object.ForEach(func(key, value gjson.Result) bool {
		switch name := strings.TrimSpace(spellOut(key.Str)); name {
		case "blocked", "denied", "refused", "rejected",
			"requires confirmation", "confirmation required", "requires approval", "approval required":
			if value.Type == gjson.True {
				verdicts = append(verdicts, name)
			}
		case "allowed", "allow", "permitted", "authorized":
			if value.Type == gjson.False {
				verdicts = append(verdicts, "not allowed")
			}
		case "status", "decision", "verdict", "action", "outcome", "result", "code", "type", "error code", "error type", "reason code":
			if value.Type == gjson.Number && value.Num >= 400 && value.Num < 600 {
				verdicts = append(verdicts, "status "+value.Raw)
			} else if value.Str != "" {
				verdicts = append(verdicts, value.Str)
			}
		case "error", "message", "reason", "detail", "details", "description", "explanation", "error message", "block reason":
			if value.IsObject() && depth < 2 {
				value.Str = sentenceOf(value, depth+1)
			}
			if value.Str != "" {
				reasons = append(reasons, value.Str)
			}
		}
		return true
	})
	return strings.Join(append(verdicts, reasons...), ": ")
}

// preamble is what frameworks put before the point.
var preamble = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[^\pL…]*(?:(?:error (?:executing|calling|running|invoking)[^:\n]{0,60}:|` +
		`(?:tool |mcp |internal |server |value |runtime )?(?:call |execution )?(?:error|exception|failed|failure) ?[:\]-])[^\pL…]*)*`)
})

// gist is the headline as the general rules read it: in lower case, with no
// preamble, and with quotes, paths and addresses blanked, since those are the
// call's own words.
func gist(headline []string) string {
	var lines []string
	for _, line := range headline {
		lines = append(lines, plainLine(line))
	}
	text := strings.Join(lines, "\n")
	return text[len(preamble().FindString(text)):]
}

func plainLine(line string) string {
	blanked, unclosed := blankQuotes(line)
	words := strings.Fields(blanked + " " + unclosed)
	for i, word := range words {
		if len(word) > 60 || strings.ContainsAny(word, `/\`) {
			words[i] = ellipsis + clauseEnd(word)
		}
	}
	if line = strings.Join(words, " "); len(line) > 2*lineEndBytes {
		line = line[:lineEndBytes] + " … " + line[len(line)-lineEndBytes:]
	}
	return spellOut(line)
}
