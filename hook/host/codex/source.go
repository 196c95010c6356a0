package codex

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"
)

// source is the JavaScript of a script. It is searched, and not parsed, so what it computes stays unknown.
type source string

func (s source) has(text string) bool { return strings.Contains(string(s), text) }

// calls yields each tool that the script calls by name, with the text from there to the next such call.
func (s source) calls(yield func(tool, arguments string) bool) {
	for _, rest := range strings.Split(string(s), "tools.")[1:] {
		name := identifierAt(rest)
		if arguments, called := strings.CutPrefix(rest[len(name):], "("); called && !yield(name, arguments) {
			return
		}
	}
}

func identifierAt(text string) string {
	rest := strings.TrimLeftFunc(text, func(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) })
	return text[:len(text)-len(rest)]
}

func (s source) tools() []string {
	var tools []string
	for tool := range s.calls {
		tools = append(tools, tool)
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}

var literalField = sync.OnceValue(func() *regexp.Regexp {
	const literal = `"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\x60(?:\\.|[^\x60\\])*\x60|\d+`
	return regexp.MustCompile(`(\w+)["']?\s*:\s*(` + literal + `)\s*[,}]`)
})

// literalsIn returns the fields of a call's argument that are spelt out.
func literalsIn(arguments string) map[string]string {
	fields := map[string]string{}
	for _, match := range literalField().FindAllStringSubmatch(arguments, 16) {
		key, value := match[1], match[2]
		if _, known := fields[key]; known || value[0] == '`' && strings.Contains(value, "${") {
			continue
		}
		if fields[key] = value; !unicode.IsDigit(rune(value[0])) {
			fields[key] = unquote(value)
		}
	}
	return fields
}

// commands returns the script's calls of the shell, in order.
func (s source) commands() []command { return s.commandsAndPolls(nil) }

// commandsAndPolls has the commands that the script polls among them, unless polled is nil.
func (s source) commandsAndPolls(polled func(arguments string) command) []command {
	var commands []command
	mayEscalate := mentionsEscalation(string(s))
	for tool, arguments := range s.calls {
		if isShellTool(tool) {
			fields := literalsIn(arguments)
			line := fields["cmd"] + fields["command"]
			commands = append(commands, command{line, fields["workdir"], mentionsEscalation(arguments) || line == "" && mayEscalate})
		} else if tool == inputTool && polled != nil {
			commands = append(commands, polled(arguments))
		}
	}
	return commands
}

// complete adds to an item's command what only the script says of it.
func (s source) complete(ran command) command {
	if !mentionsEscalation(string(s)) {
		return ran
	}
	commands := s.commands()
	ran.escalates = !slices.ContainsFunc(commands, func(c command) bool { return c.line == ran.line && !c.escalates })
	return ran
}

// lastScript looks back for the script that is running.
func (d *decoder) lastScript() source {
	for line := range d.Back(`"name":"` + scriptTool + `"`) {
		if record := gjson.Get(line.Text, "payload"); record.Get("name").Str == scriptTool {
			return source(record.Get("input").Str)
		}
	}
	return ""
}

// polledBy returns the command that a script's call of inputTool is about.
func (d *decoder) polledBy(arguments string) command {
	id := literalsIn(arguments)["session_id"]
	if id == "" {
		return command{}
	}
	starter, _ := d.starterOf(`session_id\":`+id+",", func(r request) bool { return len(source(r.Arguments).commands()) > 0 })
	return joined(source(starter.Arguments).commands())
}

// joined returns one command that stands for any of several.
func joined(commands []command) command {
	var all command
	var lines []string
	for i, c := range commands {
		if i == 0 {
			all = c
		}
		all.escalates = all.escalates && c.escalates
		lines = append(lines, c.line)
	}
	all.line = strings.Join(lines, "\n")
	if slices.Contains(lines, "") {
		all.line = ""
	}
	return all
}
