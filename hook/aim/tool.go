package aim

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// Roles that only a tool's argument has.
const (
	file   role = "file"   // A file, to which the tool does what its name says.
	filter role = "filter" // Picks the files that a search reads.
	inner  role = "inner"  // More arguments, as JSON or as a command's words.
	prompt role = "prompt" // Words that may hold addresses.
	action role = "action" // A part of the tool's name.
)

// A toolRule is an entry of tables/tools.jsonc.
type toolRule struct {
	Match []terms
	Aim   events.Aim
	Cause string
	Files role
	Text  role
}

func (r toolRule) match(name []string) bool {
	fails := func(t term) bool { return !t.holds(name) }
	return slices.ContainsFunc(r.Match, func(pattern terms) bool { return !slices.ContainsFunc(pattern, fails) })
}

// nameWords splits a name such as mcp__github__createPullRequest, in lower case.
func nameWords(name string) []string {
	var spaced strings.Builder
	before := ' '
	for _, r := range name[:min(len(name), 256)] {
		if unicode.IsUpper(r) && unicode.IsLower(before) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		before = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func (t *tables) roleOfKey(key string) role {
	letters := make([]byte, 0, maxKey)
	for _, c := range []byte(key) {
		if inWord(c) {
			letters = append(letters, c|0x20)
		}
	}
	if r, ok := t.keys[string(letters)]; ok {
		return r
	}
	for _, ending := range t.KeyEndings {
		if start := len(letters) - len(ending[0]); start >= 0 && string(letters[start:]) == ending[0] {
			return role(ending[1])
		}
	}
	return ""
}

// ruleFor returns the first rule that matches. A server's words are marked with @.
func (t *trace) ruleFor(server, name string, fields []field) toolRule {
	if before, after, found := strings.Cut(strings.TrimPrefix(name, "mcp__"), "__"); found {
		server, name = before, after
	}
	t.noteOwn(ownTools, name, server+"/"+name, server+"__"+name, "mcp__"+server+"__"+name)
	words := nameWords(name)
	for _, f := range fields {
		r := t.roleOfKey(f.key)
		if len(words) < 64 && (r == action || r == shell && slices.Contains(words, "replace")) && !strings.Contains(f.text, " ") {
			words = append(words, nameWords(f.text)...)
		}
	}
	for _, word := range slices.Concat(nameWords(server), words) {
		words = append(words, "@"+word)
	}
	words = append(words, "="+strings.ToLower(name))
	if i := slices.IndexFunc(t.Tools, func(r toolRule) bool { return r.match(words) }); i >= 0 {
		return t.Tools[i]
	}
	return toolRule{}
}

// tool follows a call by the words of its name and the keys of its arguments.
func (t *trace) tool(server, name string, fields []field) {
	rule := t.ruleFor(server, name, fields)
	if rule.Aim != "" || len(fields) > 0 {
		defer t.note(cmp.Or(rule.Aim, events.Run), cmp.Or(rule.Cause, "calls a tool"))
	}
	t.outsideText = t.outsideText || rule.Aim == events.Network
	byRole := map[role][]value{}
	var argv []value
	for _, f := range fields {
		r := t.roleOfKey(f.key)
		switch {
		case f.listed && (r == shell || r == inner || f.key == "") && f.key != "commands":
			argv = append(argv, f.value)
			continue
		case f.key == "":
			r = plainRole(f.text, rule)
		}
		byRole[r] = append(byRole[r], f.value)
	}
	for _, folder := range byRole[dir] {
		t.cwd = t.resolve(folder.text)
	}
	if rule.Files != text {
		t.toolFiles(rule, byRole)
	}
	t.toolText(rule, byRole, argv)
}

// plainRole says what arguments are that are not JSON.
func plainRole(arguments string, rule toolRule) role {
	switch {
	case isPatch(arguments):
		return patch
	case strings.Contains(arguments, "await ") && strings.Contains(arguments, "tools."):
		return code
	case rule.Text != "":
		return rule.Text
	case rule.Files != "":
		return file
	default:
		return shell
	}
}

func (t *trace) toolFiles(rule toolRule, byRole map[role][]value) {
	how := rule.Files
	if how == "" && len(byRole[text]) > 0 {
		how = write // It is given content.
	}
	how = cmp.Or(how, read)
	files := byRole[file]
	switch how {
	case search:
		files, how = t.searched(byRole)
	case read:
		files = append(files, byRole[filter]...)
	}
	var sending transfer
	for _, url := range byRole[host] {
		if isURL(url.text) || rule.Aim == events.Network {
			t.address(argument{host, url}, nil, &sending)
		}
	}
	for _, f := range files {
		switch {
		case isURL(f.text):
			t.connect(f.text)
		case how == send:
			t.attach(argument{send, f}, value{}, &sending)
		default:
			t.follow(how, f)
		}
	}
	for _, f := range byRole[send] {
		t.attach(argument{send, f}, value{}, &sending)
	}
	for _, f := range byRole[into] {
		if how != send && rule.Aim != events.Publish {
			t.touch(f.text, write)
		}
	}
	t.finish(sending)
}

// searched returns the files that a search tool looks in, and how.
func (t *trace) searched(byRole map[role][]value) ([]value, role) {
	files := byRole[file]
	if len(files) == 0 {
		files = []value{{text: "."}}
	}
	if slices.ContainsFunc(byRole[action], func(mode value) bool { return mode.text == "count" || mode.text == "files_with_matches" }) {
		return files, list
	}
	how := t.searchRole(files[0].text, t.soughtWith(byRole[pattern]), false)
	for _, glob := range byRole[filter] {
		how = read
		if !strings.HasPrefix(glob.text, "!") {
			files = append(files, value{text: files[0].text + "/" + glob.text})
		}
	}
	return files, how
}

// toolText follows the commands, scripts, queries and patches among the arguments.
func (t *trace) toolText(rule toolRule, byRole map[role][]value, argv []value) {
	commands := byRole[shell]
	if len(argv) > 0 && len(commands) == 1 && !strings.Contains(commands[0].text, " ") {
		argv, commands = slices.Concat(commands, argv), nil
	}
	t.nested(0, func() { t.print(t.run(argv, value{})) })
	for _, v := range slices.Concat(commands, byRole[powershell]) {
		r := shell
		if isPatch(v.text) {
			r = patch
		} else if rule.Text == powershell || rule.Text == sql || rule.Text == code {
			r = rule.Text
		}
		t.print(t.follow(r, v))
	}
	for _, v := range byRole[inner] {
		switch {
		case rule.Text != "":
			t.print(t.follow(rule.Text, v))
		case isPatch(v.text):
			t.patch(v.text)
		case strings.HasPrefix(v.text, "{"):
			t.nested(len(v.text), func() { t.tool("", "", fieldsOf(v.text)) })
		}
	}
	for _, r := range []role{code, sql, patch} {
		for _, v := range byRole[r] {
			if r == code && rule.Text == shell {
				t.print(t.follow(shell, v))
			}
			if r == patch || rule.Files == "" && rule.Aim != events.Network {
				t.follow(r, v)
			}
		}
	}
	if rule.Text == host { // The addresses are within a prompt.
		for _, v := range byRole[prompt] {
			for word := range strings.FieldsSeq(v.text) {
				if isURL(word) && len(byRole[host]) == 0 {
					t.connect(strings.TrimRight(word, ".,)"))
				}
			}
		}
	}
}
