package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// command is something to paste into a shell. Of a row it has only the seq.
type command struct {
	Text string
	// On is the machine on which to run it, unless that is the one that made the page.
	On string
}

func (p *page) command(verb string, seq uint64, machine string) command {
	c := command{Text: fmt.Sprintf("%s %s %d", p.programForSeqs(), verb, seq)}
	if p.Exported {
		c.On = machine
	}
	return c
}

// programForSeqs leaves out this machine's --home from a command for another.
func (p *page) programForSeqs() string {
	if p.Exported {
		return "tripwire"
	}
	return p.Program
}

// logCommand lists the same rows as the report read. It has FILE... where the files cannot be named.
func logCommand(program string, paths []string) string {
	const maxBytes = 4000
	words := []string{program, "log"}
	for _, path := range paths {
		if strings.HasPrefix(path, "-") {
			path = "./" + path
		}
		words = append(words, quote(path))
	}
	text := strings.Join(words, " ")
	if len(text) > maxBytes || slices.Contains(paths, listing.Stdin) || strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }) {
		return program + " log FILE..."
	}
	return text
}

func flagText(flags map[string]string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		words = append(words, "--"+name+"="+quote(flags[name]))
	}
	return strings.Join(words, " ")
}

// quote makes text one word for a POSIX shell.
func quote(text string) string {
	if events.IsName(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
