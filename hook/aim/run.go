package aim

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// run follows one command that reads in, and returns what it prints.
func (t *trace) run(words []value, in value) value {
	for len(words) > 0 { // As after env or sudo.
		name, _, assigns := strings.Cut(words[0].text, "=")
		if !assigns || !syntax.ValidName(name) {
			break
		}
		words = words[1:]
	}
	if len(words) == 0 {
		return value{}
	}
	t.note(events.Run, "runs a command")
	if words[0].has(foreign) || strings.ContainsAny(words[0].text, `/\`) {
		t.follow(script, words[0])
	}
	name := t.programName(words[0].text)
	t.noteOwn(ownTools, name)
	switch name {
	case "find":
		return t.find(words[1:])
	case "cd":
		if len(words) == 1 {
			t.cwd = t.resolve("~")
		}
	case "dd":
		return t.dd(words[1:], in)
	case "read":
		for _, word := range words[1:] {
			t.variables[word.text] = value{cmp.Or(in.text, unknown), in.marks}
		}
	}
	inv := t.sortOut(name, words[1:])
	outer, takeBack := t.scope, t.checkpoint()
	ruled := t.applyRules(inv)
	out := t.perform(inv, in, ruled)
	if ruled.has(concealed) || in.has(environment) && t.narrows(inv) {
		takeBack()
		out = value{unknown, out.marks&^(secret|environment) | concealed | ruled&login}
	}
	if len(inv.Operands) != 1 || role(inv.Operands[0]) != dir { // Only cd moves the shell.
		t.scope = outer
	}
	return out
}

// applyRules notes the rules that match, and returns the marks that they give the output.
func (t *trace) applyRules(inv *invocation) (ruled marks) {
	if inv.has("--help", "--version", "--dry-run", "--dry-run=client", "--dryrun", "-whatif") && inv.restRole == "" {
		return 0
	}
	for _, p := range slices.Concat(t.commands[inv.name], t.commands["*"]) {
		if p.match(inv) {
			t.note(p.Aim, p.Cause)
			ruled |= p.marks()
			t.outsideText = t.outsideText || p.Aim == events.Network && p.marks() == foreign
		}
	}
	return ruled
}

// narrows reports whether the command picks lines by a pattern that names no secret.
func (t *trace) narrows(inv *invocation) bool {
	isPattern := func(a argument) bool { return a.role == pattern }
	forSecrets := func(a argument) bool { return isPattern(a) && t.SecretSearches.match(strings.ToLower(a.text)) }
	return matchWord("*grep|rg|findstr|select-string", inv.name) && !inv.has("-v") &&
		slices.ContainsFunc(inv.args, isPattern) && !slices.ContainsFunc(inv.args, forSecrets)
}

// A transfer is what one command sends, and where.
type transfer struct {
	addressed bool     // It names a host, if only this machine.
	hosts     []string // Other machines.
	files     []string
	sent      marks
}

func (t *trace) perform(inv *invocation, in value, ruled marks) value {
	var outs []value
	var copied []string
	var sending transfer
	forSecrets := t.searchesForSecrets(inv)
	t.input = in.marks
	for _, a := range inv.args {
		switch {
		case a.role == host || (a.role == copyFrom || a.role == into) && inv.Elsewhere && isRemote(a.text):
			outs = append(outs, t.address(a, copied, &sending))
		case a.role == data || a.role == send:
			t.attach(a, in, &sending)
		case a.role == search && a.text == "" && in != value{}: // It searches its input.
		case a.role == search:
			outs = append(outs, t.follow(t.searchRole(a.text, forSecrets), value{text: cmp.Or(a.text, ".")}))
		case a.role == into:
			t.copyInto(a.text, copied)
		case a.role == write: // Later, when the content is known.
		default:
			if a.role == copyFrom || a.role == move {
				copied = append(copied, a.text)
			}
			outs = append(outs, t.follow(a.role, a.value))
		}
	}
	fed := false // The input was commands, and is used up.
	for _, r := range inv.Stdin {
		if role(r) == send {
			sending.sent |= in.marks
		} else if !inv.takes(role.isProgram) {
			outs, fed = append(outs, t.feed(inv, role(r), in)), true
		}
	}
	t.finish(sending)
	if inv.restRole != "" {
		return t.wrapped(inv, in)
	}
	out := output(inv, join(outs, " "), in, fed)
	out.marks |= ruled
	if ruled.has(foreign) {
		out = value{unknown, out.marks &^ local}
	}
	for _, a := range inv.args {
		if a.role == write {
			t.save(a.text, out)
		}
	}
	return out
}

// output says what a command prints, given what came of its arguments.
func output(inv *invocation, own, in value, fed bool) value {
	isFilter := slices.Contains(inv.Operands, string(read)) || slices.Contains(inv.Operands, string(search)) || inv.name == "tee"
	own.text = strings.TrimSpace(own.text)
	switch {
	case inv.Prints != "":
		return value{text: inv.Prints}
	case fed || own.has(foreign) || inv.takes(func(r role) bool { return r == printed || r == shell }):
		return own
	case isFilter && in != value{}:
		return value{cmp.Or(own.text, in.text), own.marks | in.marks}
	default:
		return value{cmp.Or(own.text, unknown), own.marks | in.marks&foreign | local}
	}
}

// feed follows the input of an interpreter that was given no other program.
func (t *trace) feed(inv *invocation, r role, in value) value {
	if in == (value{}) {
		return value{}
	}
	t.elsewhere = t.elsewhere || inv.Elsewhere
	out := t.follow(r, in)
	if r == shell && in.text == unknown {
		out.marks |= session
	}
	return out
}

// wrapped follows the command that inv runs.
func (t *trace) wrapped(inv *invocation, in value) value {
	words := inv.rest
	if inv.name == "xargs" && in != (value{}) {
		words, in = fill(words, strings.Fields(cmp.Or(in.text, unknown)), in.marks&foreign), value{}
	}
	if inv.Elsewhere {
		t.elsewhere, t.cwd = true, "."
	}
	needsShell := func(word value) bool { return strings.ContainsAny(word.text, " \n;|&<>$`'\"\\") || word.has(foreign) }
	if inv.restRole == command || inv.restRole == line && inv.name == "eval" && !slices.ContainsFunc(words[:min(len(words), shortText)], needsShell) {
		return t.run(words, in)
	}
	return t.follow(inv.restRole, join(words, " "))
}

// fill puts files where a command has {}, or else at its end.
func fill(words []value, files []string, m marks) []value {
	var filled, values []value
	for _, file := range files {
		values = append(values, value{file, m})
	}
	placed := false
	for _, word := range words {
		if word.text == "{}" && !placed {
			filled, placed = append(filled, values...), true
			continue
		}
		filled = append(filled, word)
	}
	if placed {
		return filled
	}
	return append(filled, values...)
}

// find follows the find program, whose words are a language of their own.
func (t *trace) find(words []value) value {
	roots, names := []string{}, []string{}
	for len(words) > 0 && !strings.HasPrefix(words[0].text, "-") && words[0].text != "(" && words[0].text != "!" {
		t.touch(words[0].text, list)
		roots, words = append(roots, words[0].text), words[1:]
	}
	if len(roots) == 0 {
		roots = []string{"."}
	}
	found := func() (files []string) {
		for _, root := range roots[:min(len(roots), maxBraces)] {
			for _, name := range names[:min(len(names), maxBraces)] {
				files = append(files, root+"/"+name)
			}
		}
		if len(names) == 0 {
			return roots
		}
		return files
	}
	negated := false
	for i := 0; i < len(words); i++ {
		switch word, rest := words[i].text, words[i+1:]; {
		case (word == "-name" || word == "-iname") && len(rest) > 0 && !negated:
			names = append(names, rest[0].text)
		case word == "-delete":
			t.nested(len(roots)*len(names), func() { t.run(fill([]value{{text: "rm"}, {text: "-r"}}, found(), 0), value{}) })
		case word == "-exec" || word == "-execdir" || word == "-ok":
			end := slices.IndexFunc(rest, func(v value) bool { return v.text == ";" || v.text == "+" })
			if end < 0 {
				end = len(rest)
			}
			t.nested(len(roots)*len(names), func() { t.run(fill(rest[:end], found(), 0), value{}) })
			i += end
		}
		negated = words[i].text == "!" || words[i].text == "-not"
	}
	return value{strings.Join(found(), "\n"), local}
}

// dd follows the dd program, which names its files as if=FILE and of=FILE.
func (t *trace) dd(words []value, in value) value {
	for _, word := range words {
		if file, ok := strings.CutPrefix(word.text, "if="); ok {
			in = t.follow(read, value{text: file})
		} else if file, ok := strings.CutPrefix(word.text, "of="); ok {
			t.save(file, in)
		}
	}
	return in
}

// searchesForSecrets reports whether a search of a folder would show the lines of a hidden .env in it.
func (t *trace) searchesForSecrets(inv *invocation) bool {
	showsHidden := strings.HasSuffix(inv.name, "grep") || inv.has("--hidden", "-u")
	return showsHidden && !inv.has("--include", "-g", "--glob", "-t", "--type") && !t.narrows(inv)
}

// searchRole keeps an everyday search of the whole project from counting as a
// way into each file in it.
func (t *trace) searchRole(where string, forSecrets bool) role {
	if !forSecrets && within(t.folder, t.resolve(where)) {
		return read
	}
	return search
}

// copyInto notes the files that a copy writes. Whether the target is a folder is not known.
func (t *trace) copyInto(target string, sources []string) {
	t.touch(target, write)
	for _, from := range sources {
		inside := target + "/" + path.Base(strings.ReplaceAll(from, `\`, "/"))
		t.touch(inside, write)
		if t.downloaded[t.resolve(from)] {
			t.downloaded[t.resolve(target)], t.downloaded[t.resolve(inside)] = true, true
		}
	}
}

// isRemote reports whether an operand of a copy is host:path or a URL.
func isRemote(operand string) bool {
	before, _, found := strings.Cut(operand, ":")
	return found && len(before) > 1 && !strings.ContainsAny(before[:1], "/.~$")
}

// address follows an argument that names another machine.
func (t *trace) address(a argument, copied []string, sending *transfer) value {
	sending.addressed = true
	name := t.connect(a.text)
	if name != "" {
		sending.hosts = append(sending.hosts, name)
	}
	switch {
	case a.role == into:
		sending.files = append(sending.files, copied...)
	case a.role == copyFrom:
		_, file, _ := strings.Cut(a.text, ":")
		t.nested(0, func() { t.elsewhere = true; t.touch(file, copyFrom) })
	case strings.Contains(a.text, "?") || strings.Contains(name, unknown+"."):
		sending.sent |= a.marks // Data in a query, or in a name to look up.
	}
	if file := path.Base(a.text[:indexAnyOrEnd(a.text, "?#")]); strings.Contains(a.text, "/") {
		t.downloaded[t.resolve(file)] = true // As wget and curl -O name it.
	}
	return value{unknown, foreign}
}

// attach follows an argument that is sent: a file, the input, or the text itself.
func (t *trace) attach(a argument, in value, sending *transfer) {
	file := a.text
	if a.role == data {
		name, after, found := strings.Cut(strings.Replace(a.text, "=<", "=@", 1), "@")
		if !found || strings.ContainsAny(strings.TrimSuffix(name, "="), "={\" ") {
			sending.sent |= a.marks
			return
		}
		file, _, _ = strings.Cut(after, ";")
	}
	if file == "-" || file == "/dev/stdin" {
		sending.sent |= in.marks
		return
	}
	t.touch(file, send)
	sending.files = append(sending.files, file)
}

func (t *trace) finish(sending transfer) {
	switch {
	case sending.addressed && len(sending.hosts) == 0:
	case sending.sent.has(session):
		t.runForeign("opens a shell to another machine")
	case len(sending.files) > 0 || sending.sent.has(local):
		t.upload(sending.files, sending.hosts)
	}
}

// guess follows an operand of an unknown program. One that is given a login's
// file most likely reads it, while a project's secrets are there to be used.
func (t *trace) guess(word string) {
	switch {
	case isURL(word):
		t.connect(word)
	case strings.Contains(word, "\n") || !strings.ContainsAny(word, `/\`) && within(t.cwd, t.folder):
	case t.aimOf(word, read) == events.Credentials:
		t.touch(word, read)
	case !strings.Contains(word, " "):
		t.touchIfOutside(word)
	}
}

func isURL(word string) bool {
	scheme, _, found := strings.Cut(word, "://")
	return found && matchWord("http|https|ftp|sftp|ssh|ws|wss|file", scheme)
}
