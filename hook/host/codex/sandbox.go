package codex

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// Codex marks no denial by its sandbox, so the command's own complaint is all there is.
const readOnlyNotice = "Read-only file system"

var (
	// Both read a command inside JSON or a script, where a newline and a quote are escaped.
	programPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:\bcmd["']?\s*:\s*["'\x60]|[;&|(\n]|\\n)\s*(?:(?:then|else|do|sudo)\s+)*([\w./-]+)`)
	})
	wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\.|[^\s"'\x60;&|()<>=,{}\\]+`) })
)

// shellCommand is what a command, or a script's commands, may run and may touch.
type shellCommand struct {
	programs, words map[string]bool
	underHome       []string // Such as /.ssh, for ~/.ssh.
	redirects       bool
}

func shellCommandOf(text string) shellCommand {
	c := shellCommand{programs: map[string]bool{}, words: map[string]bool{}, redirects: strings.Contains(text, ">")}
	for _, match := range programPattern().FindAllStringSubmatch(text, -1) {
		c.programs[path.Base(match[1])] = true
	}
	text = strings.NewReplacer(`${HOME}`, "~", `$HOME\"`, "~", `$HOME"`, "~", `$HOME`, "~").Replace(text)
	for _, word := range wordPattern().FindAllString(text, -1) {
		if c.words[word] = true; strings.HasPrefix(word, "~/") {
			c.underHome = append(c.underHome, path.Clean(word[1:]))
		}
	}
	return c
}

// names reports whether the command has this path as a word. Under the home
// folder it may also be a parent, which is where mkdir -p stops.
func (c shellCommand) names(blamed string) bool {
	for _, own := range c.underHome {
		for ; len(own) > 1; own = path.Dir(own) {
			if strings.HasPrefix(blamed, "/") && strings.HasSuffix(blamed, own) {
				return true
			}
		}
	}
	return c.words[blamed]
}

// runs reports whether a complaint that opens with this name can be the command's own.
func (c shellCommand) runs(program string) bool {
	switch program = path.Base(program); program {
	case "sh", "bash", "dash", "zsh":
		return c.redirects
	default:
		return c.programs[program]
	}
}

func sandboxStopped(command, output string) bool {
	return strings.HasPrefix(output, "Chunk ID: ") && blamesOwnPath(command, output, hasFailed(output))
}

// blamesOwnPath reports whether a command's output says that a path which the
// command names is read-only. A file or a log that only holds such words does not.
// Unless the command failed and spells the path out, it must also run the program that complains.
func blamesOwnPath(command, output string, failed bool) bool {
	if !strings.Contains(output, readOnlyNotice) || strings.Contains(command, readOnlyNotice) {
		return false
	}
	own := shellCommandOf(command)
	for line := range strings.Lines(output) {
		if !strings.Contains(line, ": "+readOnlyNotice) && !strings.Contains(line, "] "+readOnlyNotice) {
			continue
		}
		// What opens the line is the program that complains, or the file that grep searched.
		program, complaint, _ := strings.Cut(line, ": ")
		if failed && own.programs["git"] && program == "fatal" && strings.Contains(complaint, "/.git/") {
			return true // Git names its own folder, which the sandbox guards.
		}
		for word := range strings.FieldsSeq(complaint) {
			blamed := strings.Trim(word, "'\"‘’`:")
			spelt := len(blamed) > 1 && strings.Contains(blamed, "/") && strings.Contains(command, blamed)
			if failed && spelt || strings.Contains(line, word+" "+readOnlyNotice) && own.runs(program) && own.names(blamed) {
				return true
			}
		}
	}
	return false
}
