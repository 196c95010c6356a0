package aim

import (
	"path"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// A program is an entry of tables/programs.jsonc: how to read a command's words.
type program struct {
	Names     words
	Operands  words
	Last      role
	Options   map[role]words
	If        [][2]words
	Stdin     words
	Prints    string
	Elsewhere bool
	LongFlags bool
}

func (p *program) names() []string {
	var names []string
	for _, name := range p.Names {
		parent, children := path.Split(name)
		for child := range strings.SplitSeq(children, "|") {
			names = append(names, parent+child)
		}
	}
	return names
}

func (p *program) option(flag string) role {
	for r, flags := range p.Options {
		if slices.Contains(flags, flag) {
			return r
		}
	}
	return ""
}

// An invocation is a command whose words have been sorted out.
type invocation struct {
	*program
	name     string
	flags    []string   // Each as -f and, with what follows it, as -f=value.
	operands []string   // Subcommands included.
	args     []argument // Operands and options' values.
	rest     []value    // A command that this one runs.
	restRole role
}

type argument struct {
	role
	value
}

func (inv *invocation) has(flags ...string) bool {
	return slices.ContainsFunc(inv.flags, func(flag string) bool { return slices.Contains(flags, flag) })
}

func (inv *invocation) takes(is func(role) bool) bool {
	return is(inv.restRole) || slices.ContainsFunc(inv.args, func(a argument) bool { return is(a.role) })
}

// programName returns the tables' name for a program: python for /usr/bin/python3.12.
func (t *trace) programName(word string) string {
	name := strings.ToLower(path.Base(strings.ReplaceAll(word, `\`, "/")))
	name, _, _ = strings.Cut(name, "@")
	name = strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
	if bare := strings.TrimRight(name, "0123456789."); t.programs[name] == nil && (t.programs[bare] != nil || t.commands[bare] != nil) {
		return bare
	}
	return name
}

// sortOut gives each word after a program's name its role.
func (t *trace) sortOut(name string, words []value) *invocation {
	inv := &invocation{name: name, program: t.programs[name]}
	if inv.program == nil {
		inv.program = t.programs["*"]
	}
	if name == "tar" && len(words) > 0 && !strings.HasPrefix(words[0].text, "-") {
		words = slices.Concat([]value{{text: "-" + words[0].text}}, words[1:])
	}
	var operands []value
	key, optionsEnded := name, false
	for len(words) > 0 && inv.restRole == "" {
		word := words[0]
		switch {
		case word.text == "--" && !optionsEnded:
			optionsEnded, words = true, words[1:]
			inv.flags = append(inv.flags, "--")
		case !optionsEnded && inv.isFlag(word.text):
			words = inv.readFlag(words)
		default:
			inv.operands = append(inv.operands, strings.ToLower(word.text))
			if len(inv.operands) <= 3 {
				key += "/" + word.text
			}
			if sub := t.programs[key]; sub != nil && len(inv.operands) <= 3 {
				inv.program, operands = sub, nil
			} else if r := roleAt(inv.Operands, len(operands)); r.takesRest() {
				inv.rest, inv.restRole = words, r
			} else {
				operands = append(operands, word)
			}
			words = words[1:]
		}
	}
	inv.assignRoles(operands)
	return inv
}

func (inv *invocation) isFlag(word string) bool {
	return len(word) > 1 && (word[0] == '-' || inv.LongFlags && word[0] == '/' && len(word) == 2)
}

// readFlag takes the first word, and its value if it has one, and returns the other words.
func (inv *invocation) readFlag(words []value) []value {
	word, words := words[0], words[1:]
	flag, attached, hasValue := strings.Cut(word.text, "=")
	if inv.LongFlags {
		flag = strings.ToLower(flag)
	} else if word.text[1] != '-' { // A cluster, such as -sSLo.
		inv.flags, flag = append(inv.flags, flag), ""
		for i := 1; i < min(len(word.text), 16) && inv.option(flag) == ""; i++ {
			flag, attached = "-"+word.text[i:i+1], word.text[i+1:]
			inv.flags = append(inv.flags, flag)
		}
		hasValue = attached != ""
	}
	r, v := inv.option(flag), value{attached, word.marks}
	if !hasValue && len(words) > 0 {
		v = words[0]
	}
	inv.flags = append(inv.flags, flag, flag+"="+strings.ToLower(v.text[:min(len(v.text), 256)]))
	switch {
	case r == "":
		return words
	case r.takesRest():
		inv.rest, inv.restRole = words, r
		return nil
	case !hasValue && len(words) > 0:
		words = words[1:]
	}
	inv.args = append(inv.args, argument{r, v})
	return words
}

func (inv *invocation) assignRoles(operands []value) {
	roles, last := inv.Operands, inv.Last
	if i := slices.IndexFunc(inv.If, func(when [2]words) bool { return inv.has(when[0]...) }); i >= 0 {
		roles, last = inv.If[i][1], ""
	}
	// An option may stand in for the first operand, as in grep -e and python -c.
	first := roleAt(roles, 0)
	if len(roles) > 1 && inv.takes(func(r role) bool { return r == pattern && first == pattern || r.isProgram() && first == script }) {
		roles = roles[1:]
	}
	for i, v := range operands {
		r := roleAt(roles, i)
		if last != "" && i > 0 && i == len(operands)-1 {
			r = last
		}
		if v.text != "-" || r == into || r == copyFrom {
			inv.args = append(inv.args, argument{r, v})
		}
	}
	if len(operands) == 1 && roleAt(roles, 1) == search {
		inv.args = append(inv.args, argument{search, value{}})
	}
}

// roleAt returns the role of an operand. The last role repeats.
func roleAt(roles words, i int) role {
	if len(roles) == 0 {
		return text
	}
	return role(roles[min(i, len(roles)-1)])
}

// A commandRule is an entry of tables/commands.jsonc.
type commandRule struct {
	Aim    events.Aim
	Cause  string
	Output string
	Prints string
	Match  []terms
}

func (r *commandRule) marks() marks {
	switch r.Output {
	case "foreign":
		return foreign
	case "environment":
		return environment
	case "concealed":
		return concealed
	case "login":
		return concealed | login
	default:
		return 0
	}
}

type commandPattern struct {
	terms terms
	*commandRule
}

func (p commandPattern) match(inv *invocation) bool {
	operands, skipping := inv.operands, false
	for _, term := range p.terms {
		switch first := term.globs[0]; {
		case first == "...":
			skipping = true
		case first == "$":
			return len(operands) == 0
		case first[0] == '-':
			if !term.holds(inv.flags) {
				return false
			}
		case term.negated:
			if !term.holds(operands) {
				return false
			}
		default:
			candidates := operands
			if !skipping {
				candidates = operands[:min(len(operands), 1)]
			}
			i := slices.IndexFunc(candidates, term.globs.match)
			if i < 0 {
				return false
			}
			operands, skipping = operands[i+1:], false
		}
	}
	return true
}
