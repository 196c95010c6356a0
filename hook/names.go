package hook

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// A model that garbles a call runs its arguments into a name, as in
// Bash(command="…") or Read/etc/passwd. The functions here cut such a name off
// where it stops being one, before anything is stored or hashed.

const (
	maxToolName  = 128 // MCP's own limit.
	maxNameWords = 5
)

// The hosts' own tools, in lower case. No real name goes on from one of these
// with a space, except from the one-word names of file tools, as in "Read File".
var (
	shellTools = []string{"bash", "sh", "zsh", "shell", "powershell", "terminal", "exec", "webfetch", "websearch"}
	fileTools  = []string{"read", "write", "edit", "multiedit", "glob", "grep", "ls", "cat", "view", "skill", "task", "agent",
		"read_file", "write_file", "edit_file", "apply_patch", "web_fetch", "exec_command", "run_shell_command"}
)

// pathStart finds where a path, an address or a key=value begins among the characters that a name may have.
var pathStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(https?|s?ftp|file|ssh|s3|gs|wss?|postgres(ql)?|mysql|redis|mongodb)?://|[.:]+/|/[./]|[a-z]:\\|` +
		`/(etc|home|root|tmp|var|usr|opt|srv|mnt|proc|private|workspaces?|(?-i:Users|Volumes))/|[.:/][\w-]*=`)
})

// isDoubtful reports whether such a call's name may be that of no tool at all.
func isDoubtful(how events.How) bool { return how == events.NotOffered || how == events.Error }

// AgentName returns a subagent's name without any arguments that were run into it.
func AgentName(name string) string { return toolName(name, false) }

// toolName returns the part of a tool's name that is a name. It is stricter with a doubtful one.
func toolName(name string, doubtful bool) string {
	if len(name) <= maxToolName && !strings.ContainsFunc(name, func(c rune) bool { return !isWordPart(c) }) {
		return name
	}
	name = strings.TrimSpace(name)
	if isTitle(name, doubtful) {
		return name
	}
	if len(name) > maxToolName {
		name = name[:maxToolName+1]
	}
	end := len(name)
	scope := len(name) - len(strings.TrimPrefix(name, "@")) // As in @scope/server/tool.
	if i := strings.IndexFunc(name[scope:], func(c rune) bool { return !isWordPart(c) && !isSeparator(c) }); i >= 0 {
		end = scope + i
	}
	if span := pathStart().FindStringIndex(name); span != nil {
		end = min(end, span[0])
	}
	if i := strings.IndexFunc(name[:end], isSeparator); i >= 0 && (end > maxToolName || isRunOn(name[:i], name[i:end], doubtful || end < len(name))) {
		end = i
	}
	if end > maxToolName { // One endless word: there is no telling where the name ends.
		return ""
	}
	if end < len(name) {
		return strings.TrimRightFunc(name[:end], isSeparator)
	}
	return name
}

func isWordPart(c rune) bool {
	return c == '_' || c == '-' || unicode.IsLetter(c) || unicode.IsDigit(c) || unicode.IsMark(c)
}

// isSeparator reports whether c can stand between a server's name and its tool's.
func isSeparator(c rune) bool { return c == '.' || c == ':' || c == '/' }

// isTitle reports whether a name is a few plain words, as some servers and people name things.
func isTitle(name string, doubtful bool) bool {
	words := strings.SplitN(name, " ", maxNameWords+1)
	if len(words) < 2 || len(words) > maxNameWords || len(name) > maxToolName || slices.Contains(shellTools, strings.ToLower(words[0])) {
		return false
	}
	return !slices.ContainsFunc(words, func(word string) bool {
		isWord := word != "" && !strings.ContainsFunc(word, func(c rune) bool { return !unicode.IsLetter(c) })
		isNumber := len(word) <= 2 && strings.Trim(word, digits) == ""
		return !isNumber && (!isWord || doubtful && unicode.IsLower([]rune(word)[0]))
	})
}

// isRunOn reports whether what follows a name's first word, from its separator
// on, is an argument and not the rest of a name such as github/issues.create.
func isRunOn(first, rest string, doubtful bool) bool {
	lower := strings.ToLower(first)
	hostsOwn := slices.Contains(shellTools, lower) || slices.Contains(fileTools, lower)
	// "shell" and "read" can be servers' names too; "Bash" and "read_file" cannot.
	if hostsOwn && (doubtful || first != lower || strings.Contains(first, "_")) {
		return true
	}
	slashes := strings.Count(rest, "/")
	extension := len(rest) - 1 - strings.LastIndexAny(rest, "./")
	isFile := slashes > 0 && extension <= 4 && rest[len(rest)-1-extension] == '.'
	return slashes > 3 || doubtful && (isFile || slashes > 2)
}

// StoredID returns the call's id as its row has it.
func (c *Call) StoredID() string { return events.Name(callID(c.ID)) }

// callID cuts an id that a back end built from the garbled name, as in functions.NAME:0.
func callID(id string) string {
	if name, ok := strings.CutPrefix(id, "functions."); ok {
		if i := strings.LastIndexByte(name, ':'); i >= 0 && strings.Trim(name[i+1:], digits) == "" {
			return "functions." + toolName(name[:i], true) + name[i:]
		}
		return "functions." + toolName(name, true)
	}
	return label(id)
}

// label cuts a name that a person or a program chose, and that must stay apart
// from its like, only if it plainly holds arguments: "run #7 (b)" is whole.
func label(name string) string {
	if events.IsName(name) {
		return name
	}
	if strings.ContainsAny(name, "\"`{<\r\n") || strings.Contains(name, "('") ||
		strings.Contains(name, "=") && strings.ContainsAny(name, " ([?") || strings.Contains(name, " -") && strings.Contains(name, "/") {
		return cmp.Or(toolName(name, true), "unknown")
	}
	return name
}

// SplitName takes a host's mcp__server__tool apart. Any other name has no server.
func SplitName(name string) (server, tool string) {
	rest, isMCP := strings.CutPrefix(name, "mcp__")
	if server, tool, ok := strings.Cut(rest, "__"); isMCP && ok {
		return server, tool
	}
	return "", name
}
