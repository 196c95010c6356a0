package aim

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// run follows one command that reads in, and returns what it prints.
func (t *trace) run(words []value, in value) value {
	for len(words) > 0 { // As after env or sudo.
		name, text, assigns := strings.Cut(words[0].text, "=")
		if !assigns || !syntax.ValidName(name) {
			break
		}
		t.set(name, value{text, words[0].marks})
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
	if ruled.has(concealed) || in.has(environment) && t.soughtBy(inv) == soughtOther {
		takeBack()
		out = value{unknown, out.marks&^(secret|environment) | concealed | ruled.marks&login}
	}
	if len(inv.Operands) != 1 || role(inv.Operands[0]) != dir { // Only cd moves the shell.
		t.scope = outer
	}
	return out
}

// applyRules notes the rules that match, and returns what they say of the output.
func (t *trace) applyRules(inv *invocation) (ruled value) {
	if inv.has("--help", "--version", "--dry-run", "--dry-run=client", "--dryrun", "-whatif") && inv.restRole == "" {
		return value{}
	}
	for _, p := range slices.Concat(t.commands[inv.name], t.commands["*"]) {
		if p.match(inv) {
			t.note(p.Aim, p.Cause)
			ruled = value{cmp.Or(p.Prints, ruled.text), ruled.marks | p.marks()}
			t.outsideText = t.outsideText || p.Aim == events.Network && p.marks() == foreign
		}
	}
	return ruled
}

func (t *trace) perform(inv *invocation, in, ruled value) value {
	var outs []value
	var copied []string
	var sending transfer
	what, showsHidden := t.soughtBy(inv), inv.showsHidden()
	t.input = in.marks
	for _, a := range inv.args {
		switch {
		case a.role == host || (a.role == copyFrom || a.role == into) && inv.Elsewhere && isRemote(a.text):
			outs = append(outs, t.address(a, copied, &sending))
		case a.role == data || a.role == send:
			t.attach(a, in, &sending)
		case a.role == search && a.text == "" && in != value{}: // It searches its input.
		case a.role == search:
			outs = append(outs, t.follow(t.searchRole(a.text, what, showsHidden), value{text: cmp.Or(a.text, ".")}))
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
	out = value{cmp.Or(ruled.text, out.text), out.marks | ruled.marks}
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
	case inv.name == "grep" && in.text == unknown && len(inv.operands) == 1:
		return value{unknown + inv.operands[0], in.marks} // As in ps | grep NAME | xargs kill.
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
		words, in = fill(words, t.split(cmp.Or(in.text, unknown)), in.marks&foreign), value{}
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
