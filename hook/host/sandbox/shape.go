package sandbox

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Programs whose output is never a complaint about a write or the network.
const (
	viewers = " cat head tail sed awk grep egrep rg ag nl less bat jq yq cut sort uniq tac strings diff journalctl dmesg Get-Content Select-String " +
		"git-log git-show git-diff git-grep git-blame "
	inert = " cd pwd ls find wc echo printf exit true false test [ set export source . sleep git-status "
)

// commandShape is what a command line can have printed.
type commandShape struct {
	programs []string
	acts     bool // It does more than print what is there.
	shows    bool // It prints a file, which may hold any words.
}

// OnlyReads reports whether a command line plainly does no more than print what is there.
func OnlyReads(line string) bool { return !shapeOf(line).acts }

// shapeOf takes a line that it cannot parse for one that acts.
func shapeOf(line string) commandShape {
	const maxBytes = 16 << 10 // The parser's stack grows with the nesting.
	if line == "" || len(line) > maxBytes {
		return commandShape{acts: true}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return commandShape{acts: true}
	}
	var shape commandShape
	piped := map[syntax.Command]bool{}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			piped[node.Y.Cmd] = node.Op == syntax.Pipe || node.Op == syntax.PipeAll
		case *syntax.Redirect:
			shape.acts = shape.acts || node.Op != syntax.RdrIn && node.Op != syntax.DplOut && node.Word.Lit() != "/dev/null"
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				shape.add(node.Args, piped[node])
			}
		}
	}
	return shape
}

// IsShellCall reports whether the word after these two is a script for a shell.
func IsShellCall(program, flag string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(program)) && (flag == "-c" || flag == "-lc")
}

func (s *commandShape) add(words []*syntax.Word, piped bool) {
	program := path.Base(words[0].Lit())
	if len(words) == 3 && IsShellCall(program, words[1].Lit()) {
		if script, ok := words[2].Parts[0].(*syntax.SglQuoted); ok && len(words[2].Parts) == 1 {
			inner := shapeOf(script.Value)
			*s = commandShape{append(s.programs, inner.programs...), s.acts || inner.acts, s.shows || inner.shows}
			return
		}
	}
	s.programs = append(s.programs, program)
	if program == "git" && len(words) > 1 {
		program += "-" + words[1].Lit()
	}
	inPlace := program == "sed" && slices.ContainsFunc(words, func(word *syntax.Word) bool { return strings.HasPrefix(word.Lit(), "-i") })
	views := strings.Contains(viewers, " "+program+" ") && !inPlace
	s.shows = s.shows || views && !piped
	s.acts = s.acts || !views && !strings.Contains(inert, " "+program+" ")
}
