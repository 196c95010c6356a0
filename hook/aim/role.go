package aim

import "strings"

// A role is what a program, a function or a tool does with one of its arguments.
type role string

// Roles of a file.
const (
	list         role = "list"         // Lists, tests or counts it.
	use          role = "use"          // Loads it, and shows nothing of it.
	read         role = "read"         // Shows its content.
	search       role = "search"       // Shows lines of it, or of any file under it.
	searchLogins role = "searchLogins" // Searches it, with all that is under it, for passwords or tokens.
	copyFrom     role = "copy"         // Copies or packs it, with all that is under it.
	send         role = "send"         // Sends it to another machine.
	write        role = "write"        // Creates or changes it.
	remove       role = "remove"       // Deletes it.
	removeTree   role = "removeTree"   // Deletes it, with all that is under it.
	move         role = "move"         // Copies it and deletes it.
	into         role = "into"         // Copies other files to it, or into it.
	script       role = "script"       // Runs it.
	source       role = "source"       // Runs it in the same shell.
	dir          role = "dir"          // Works in this folder.
	mount        role = "mount"        // Hands what is before the colon to a container.
	revision     role = "revision"     // Shows what is after the colon, from git's history.
	guess        role = "guess"        // Nobody knows: it may not even be a file.
)

// Roles of other text.
const (
	text       role = "text"       // Nothing that matters here.
	printed    role = "print"      // Prints it.
	locate     role = "locate"     // Prints where the program of this name is.
	pattern    role = "pattern"    // Searches for it.
	variable   role = "variable"   // Prints the variable of this name.
	host       role = "host"       // Connects to this URL or host.
	data       role = "data"       // Sends it, or the file that it names after an @.
	command    role = "command"    // Runs it as a program, with the words that follow.
	line       role = "line"       // Runs it and the words that follow in a shell.
	shell      role = "shell"      // Runs it in a shell.
	powershell role = "powershell" // Runs it and the words that follow in PowerShell or cmd.
	encoded    role = "encoded"    // Decodes and runs it.
	code       role = "code"       // Runs it in Python, JavaScript or the like.
	expression role = "expression" // Runs it as code, and prints its value.
	sql        role = "sql"        // Runs it in a database.
	patch      role = "patch"      // Applies it to the files that it names.
)

func (r role) reads() bool       { return r == read || r == search || r.takesAll() }
func (r role) changes() bool     { return r == write || r == remove || r == removeTree }
func (r role) takesFolder() bool { return r == search || r == removeTree || r.takesAll() }

// takesAll reports whether the logins in a folder would come out with the rest.
func (r role) takesAll() bool { return r == searchLogins || r == copyFrom || r == send }

// isProgram reports whether the argument says what an interpreter is to do.
func (r role) isProgram() bool {
	return r == script || r == shell || r == code || r == expression || r == sql || r == patch || r == encoded || r.takesRest()
}

func (r role) takesRest() bool { return r == command || r == line || r == powershell }

func (r role) verb() string {
	switch r {
	case write:
		return "changes"
	case remove, removeTree:
		return "deletes"
	case copyFrom:
		return "copies"
	case search, searchLogins:
		return "searches"
	default:
		return string(r) + "s"
	}
}

// follow does to v what r says, for the roles that need nothing else to go by.
// It returns what comes of it.
func (t *trace) follow(r role, v value) (out value) {
	if v.has(foreign) && strings.HasPrefix(strings.TrimSpace(v.text), unknown) && r.isProgram() && r != sql && r != patch || r == encoded {
		t.runForeign("runs code that it downloads or decodes")
	}
	switch r {
	case list:
		t.touch(v.text, r)
		return value{text: v.text}
	case use, write, remove, removeTree:
		t.touch(v.text, r)
	case read, search, searchLogins, copyFrom, send:
		return value{unknown, t.touch(v.text, r) | v.marks&foreign}
	case move:
		t.touch(v.text, copyFrom)
		t.touch(v.text, remove)
	case source:
		t.loaded = append(t.loaded, v.text)
		return t.follow(script, v)
	case script:
		if t.touch(v.text, use).has(foreign) {
			t.runForeign("runs a file that it downloads or decodes")
		}
	case dir:
		t.touchIfOutside(v.text)
		t.cwd = t.resolve(v.text)
	case mount:
		name, _, _ := strings.Cut(v.text, ":")
		t.guess(name)
	case revision:
		_, name, _ := strings.Cut(v.text, ":")
		return t.follow(read, value{text: name})
	case guess:
		t.guess(v.text)
	case printed:
		return v
	case locate:
		return value{text: "/usr/local/bin/" + v.text}
	case variable:
		return t.variable(v.text)
	case host:
		t.connect(v.text)
		return value{unknown, foreign}
	case shell, line:
		t.nested(len(v.text), func() { out = t.shell(v.text) })
	case powershell:
		t.nested(len(v.text), func() { out = t.powershell(v.text) })
	case code:
		t.nested(len(v.text), func() { t.code(v.text) })
	case expression:
		t.follow(code, value{text: "print(" + v.text + ")"})
	case sql:
		t.sql(v.text)
	case patch:
		t.patch(v.text)
	}
	return out
}
