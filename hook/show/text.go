package show

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// printable spells out whatever a terminal would obey or hide: controls, escapes, and marks of no width.
func printable(text string) string {
	var out strings.Builder
	for _, c := range text {
		if unicode.IsPrint(c) {
			out.WriteRune(c)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		}
	}
	return out.String()
}

// indented sets a session's text apart, so that none of its lines can pass for one of ours.
func indented(text string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text), "\n")
	for i, line := range lines {
		lines[i] = "  | " + printable(line)
	}
	return strings.Join(lines, "\n")
}

// shortened keeps both ends of a long text, and says how much is left out.
func shortened(text string, limit int) string {
	length := utf8.RuneCountInString(text)
	if length <= limit {
		return text
	}
	start, end := 0, len(text)
	for range limit / 2 {
		_, first := utf8.DecodeRuneInString(text[start:])
		_, last := utf8.DecodeLastRuneInString(text[:end])
		start, end = start+first, end-last
	}
	return fmt.Sprintf("%s…[%d more]…%s", text[:start], length-limit, text[end:])
}

// shellWords returns a command that is safe to paste, whatever a transcript put in its words.
func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = printable(word); !events.IsName(word) {
			quoted[i] = "'" + strings.ReplaceAll(quoted[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
