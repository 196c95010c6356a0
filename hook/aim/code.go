package aim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// Roles that only a function has.
const (
	open     role = "open"     // Reads its first argument, or writes it if the mode says so.
	evaluate role = "evaluate" // Runs code.
	decode   role = "decode"   // Decodes text.
	attach   role = "attach"   // Ties a shell to a connection.
	keep     role = "keep"     // Returns its arguments in another form.
	keychain role = "keychain" // Returns a stored login.
	dotenv   role = "dotenv"   // Returns the values in .env.
	home     role = "home"     // Returns the home folder.
	environ  role = "environ"  // Holds the environment.
)

// A frame is an open bracket in a script, and the call that it belongs to.
type frame struct {
	function string
	receiver value
	args     []field
	key      string // Of the argument being read, or the variable being set.
	current  value
	tested   bool // The argument only asks whether something is so.
	isList   bool // A list or an object, as against a group.
}

// A scriptReader follows an inline script in Python, JavaScript, Ruby, Perl or
// PHP. It knows only what they share: strings, names, brackets and assignment.
// That is enough to tell which strings reach which function.
type scriptReader struct {
	*trace
	stack    []frame
	names    map[string]value
	seen     marks    // Of all that the script fetched or decoded.
	machines []string // Those that it connected to.

	prints, listsEnvironment bool
}

func (t *trace) code(source string) {
	t.note(events.Run, "runs a script")
	s := scriptReader{trace: t, stack: []frame{{}}, names: map[string]value{}}
	for _, name := range []string{"stdin", "STDIN"} {
		s.names[name] = value{unknown, t.input}
	}
	for source != "" {
		source = s.token(source)
	}
	for len(s.stack) > 1 {
		s.closeBracket()
	}
	if s.prints && s.listsEnvironment {
		t.print(value{marks: secret})
	}
}

func (s *scriptReader) top() *frame { return &s.stack[len(s.stack)-1] }

// token reads the start of source, and returns the rest.
func (s *scriptReader) token(source string) string {
	top := s.top()
	switch c := source[0]; {
	case c == '#' || strings.HasPrefix(source, "//"):
		return source[indexOrEnd(source, "\n"):]
	case strings.HasPrefix(source, "/* "), strings.HasPrefix(source, "/**"):
		return source[indexOrEnd(source, "*/"):]
	case c == '"' || c == '\'' || c == '`':
		literal, rest := cutString(source)
		if strings.HasPrefix(rest, ":") && len(s.stack) > 1 {
			top.key = literal
		} else {
			s.add(value{text: s.interpolate(literal)})
		}
		return rest
	case c == '\\' && len(source) > 1:
		return source[2:]
	case isNamePart(c):
		return s.name(source)
	case c == '(' || c == '[' || c == '{':
		s.stack = append(s.stack, frame{isList: c != '('})
	case (c == ')' || c == ']' || c == '}') && len(s.stack) > 1:
		s.closeBracket()
	case c == '!' || c == '?':
		top.tested = true
	case c == '/' && top.current.text != "":
		s.add(value{text: "/"}) // Python's Path("a") / "b".
	case c == ',' || c == ';' || c == '\n' && (top.current != value{} || len(s.stack) == 1):
		s.endArgument()
	}
	return source[1:]
}

func isNamePart(c byte) bool {
	return isLetter(c) || '0' <= c && c <= '9' || c == '_' || c == '.' || c == '$'
}

func indexOrEnd(source, end string) int {
	if i := strings.Index(source, end); i >= 0 {
		return i
	}
	return len(source)
}

func indexAnyOrEnd(source, ends string) int {
	if i := strings.IndexAny(source, ends); i >= 0 {
		return i
	}
	return len(source)
}

// cutString splits source after the string that it starts with.
func cutString(source string) (literal, rest string) {
	quote := source[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(source, triple) {
		quote = triple
	}
	var plain strings.Builder
	for i := len(quote); i < len(source); i++ {
		c := source[i]
		switch {
		case strings.HasPrefix(source[i:], quote):
			return plain.String(), source[i+len(quote):]
		case c == '\\' && i+1 < len(source) && !hasDrive(source[len(quote):]):
			i++
			if c = source[i]; c == 'n' {
				c = '\n'
			} else if isLetter(c) || c == '.' {
				plain.WriteByte('\\')
			}
		}
		plain.WriteByte(c)
	}
	return "", source[1:] // An apostrophe in a pattern, or a string that was cut short.
}

// interpolate fills in a {name} or ${name} that starts a string, as in f"{home}/.ssh".
func (s *scriptReader) interpolate(literal string) string {
	inner, opens := strings.CutPrefix(strings.TrimLeft(literal, "$#"), "{")
	name, rest, closes := strings.Cut(inner, "}")
	if !opens || !closes || !strings.HasPrefix(rest, "/") {
		return literal
	}
	if strings.Contains(strings.ToLower(name), "home") {
		return "~" + rest
	}
	return cmp.Or(s.names[name].text, unknown) + rest
}

func (s *scriptReader) add(v value) {
	top := s.top()
	top.current.marks |= v.marks
	if top.current.text == "" || s.mayRepeat(len(top.current.text)) {
		top.current.text += v.text
	} else {
		top.current.text = v.text
	}
}

// name reads a dotted name: a function, a key, or a variable that is set or used.
func (s *scriptReader) name(source string) string {
	end := 0
	for end < len(source) && isNamePart(source[end]) {
		end++
	}
	name, rest, top := source[:end], strings.TrimLeft(source[end:], " "), s.top()
	first, _, _ := strings.Cut(name, ".")
	if strings.Contains(name, ".stdin") {
		first = "stdin"
	}
	switch {
	case strings.HasPrefix(rest, "(") || strings.HasPrefix(rest, "[") || strings.HasPrefix(rest, "{") && name == "$ENV":
		receiver := s.names[first]
		if first == "" { // A method of what came before.
			receiver, top.current = top.current, value{}
		}
		s.stack = append(s.stack, frame{function: name, receiver: receiver})
		return rest[1:]
	case strings.HasPrefix(rest, ":") && !strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, "=="):
		top.key, top.current = name, value{}
	case name == "in" || name == "is" || name == "if":
		top.tested = true
	case s.roleOf(name) == environ:
		s.add(value{unknown, secret | local})
	case s.roleOf(name[:max(strings.LastIndex(name, "."), 0)]) == environ:
		s.add(s.variable(name[strings.LastIndex(name, ".")+1:]))
	case s.roleOf(name) == home:
		s.add(value{text: "~"})
	default:
		s.add(s.names[first])
	}
	return rest
}

// roleOf looks a function up by its last two names, then by its last.
func (s *scriptReader) roleOf(function string) role {
	dot := strings.LastIndex(function, ".")
	owner := strings.LastIndex(function[:max(dot, 0)], ".")
	return cmp.Or(s.functions[function[owner+1:]], s.functions["."+function[dot+1:]])
}

func (s *scriptReader) endArgument() {
	top := s.top()
	if top.tested {
		top.current.marks &^= secret
	}
	if top.key != "" {
		s.names[top.key] = top.current
	}
	if len(s.stack) > 1 && top.current != (value{}) {
		top.args = append(top.args, field{key: top.key, value: top.current})
	}
	top.key, top.current, top.tested = "", value{}, false
}

func (s *scriptReader) closeBracket() {
	s.endArgument()
	closed := *s.top()
	s.stack = s.stack[:len(s.stack)-1]
	if top := s.top(); closed.isList && top.function != "" && top.key == "" && top.current == (value{}) {
		top.args = append(top.args, closed.args...) // A list or an object stands for its members.
		return
	}
	s.add(s.apply(closed))
}

// apply follows one call, and returns its result.
func (s *scriptReader) apply(call frame) value {
	if name, ok := strings.CutPrefix(call.function, "tools."); ok { // A host's code mode.
		s.nested(0, func() { s.tool("", name, call.args) })
		return value{}
	}
	var args []value
	if call.receiver.text != "" && call.receiver.text != unknown {
		args = append(args, call.receiver)
	}
	for _, arg := range call.args {
		args = append(args, arg.value)
	}
	r, all := s.roleOf(call.function), value{marks: call.receiver.marks}
	for _, arg := range args {
		all.marks |= arg.marks
	}
	switch {
	case r == home:
		return value{text: "~"}
	case len(s.machines) > 0 && (r == attach || (r == shell || r == evaluate) && len(args) > 0 && matchWord("*/sh|*/bash|*sh -i*", args[0].text)):
		s.runForeign("opens a shell to another machine")
	case r == evaluate && (all.has(foreign) || s.seen.has(foreign) && len(args) == 0):
		s.runForeign("runs code that it downloads or decodes")
	case r == keychain:
		s.note(events.Credentials, "reads a keychain or a password manager")
	case r == dotenv:
		return value{unknown, secret}
	case r == decode:
		s.seen |= foreign
		return value{unknown, foreign}
	case r == printed:
		s.prints = true
		s.print(all)
	case r == environ && len(args) == 0:
		s.listsEnvironment = s.listsEnvironment || strings.HasSuffix(call.function, ".items")
		return value{unknown, secret | local}
	case r == host || r == send:
		return s.request(r, args, all.marks)
	case r == "" || r == keep:
		if r != keep {
			all.marks &^= secret // It is there to be used.
		}
		if len(args) > 0 && s.mayRepeat(len(args[0].text)) { // Most functions that build a path join its parts.
			all.text = join(args, "/").text
		}
	case len(args) > 0:
		return s.applyRole(r, args)
	}
	return all
}

func (s *scriptReader) applyRole(r role, args []value) value {
	switch r {
	case environ:
		return s.variable(args[0].text)
	case open:
		r = read
		if slices.ContainsFunc(args, func(mode value) bool { return matchWord("[wax]|[wax][bt+]|r+|>*", mode.text) }) {
			r = write
		}
		if len(args) > 1 && matchWord("<|>|>>", args[0].text) { // Perl gives the mode first.
			args = args[1:]
		}
		args[0].text = strings.TrimLeft(args[0].text, "<> ")
	case copyFrom, move:
		if len(args) > 1 {
			s.copyInto(args[1].text, []string{args[0].text})
		}
	case shell:
		if len(args) > 1 && !strings.Contains(args[0].text, " ") {
			return s.run(args, value{})
		}
	case evaluate:
		r = shell // JavaScript's exec.
	}
	return s.follow(r, args[0])
}

// request follows a call that connects to another machine, or writes to a connection.
func (s *scriptReader) request(r role, args []value, sent marks) value {
	if i := slices.IndexFunc(args, func(v value) bool { return isURL(v.text) }); i >= 0 {
		args = args[i:]
	} else if r == send {
		args = nil
	}
	if len(args) > 0 {
		if name := s.connect(args[0].text); name != "" {
			s.machines = append(s.machines, name)
		}
	}
	if sent.has(local) && len(s.machines) > 0 {
		s.upload(nil, s.machines[len(s.machines)-1:])
	}
	s.seen |= foreign
	return value{unknown, foreign}
}
