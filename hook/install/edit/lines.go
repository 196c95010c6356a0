package edit

import (
	"slices"
	"strings"
)

// lines is a text that is edited a line at a time. Each line has its ending.
type lines []string

func linesOf(text string) lines { return slices.Collect(strings.Lines(text)) }

func (l lines) String() string { return strings.Join(l, "") }

// splice returns the text with new lines, which have no endings, in place of l[from:to].
func (l lines) splice(from, to int, added ...string) string {
	eol, head := lineEnding(l.String()), l[:from].String()
	if len(added) > 0 {
		head = endLine(head) + strings.Join(added, eol) + eol
	}
	return head + l[to:].String()
}

// endLine ends the last line, if it is not ended.
func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + lineEnding(text)
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// lineEnding returns the one that the text uses.
func lineEnding(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
