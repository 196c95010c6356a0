package aim

import (
	"cmp"
	"path"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// maxPath bounds a path that is compared with the tables. No system takes a longer one.
const maxPath = 4096

// cleanPath gives every system's paths one form: forward slashes, and on a
// Windows drive lower case with the drive as a folder, as Git Bash writes it.
func cleanPath(name string) string {
	name = strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "//?/")
	if hasDrive(strings.TrimPrefix(name, "/")) {
		name = "/" + strings.Replace(name, ":", "", 1)
	}
	name = path.Clean(name)
	if len(name) > 2 && name[0] == '/' && name[2] == '/' {
		return strings.ToLower(name)
	}
	return name
}

func hasDrive(name string) bool {
	return len(name) > 2 && isLetter(name[0]) && name[1] == ':' && (name[2] == '/' || name[2] == '\\')
}

func isLetter(c byte) bool    { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

// within reports whether name is folder or lies under it.
func within(name, folder string) bool {
	if folder == "." {
		return !path.IsAbs(name) && name[0] != '~' && !strings.HasPrefix(name, "..")
	}
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(folder, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// resolve returns the clean path that name stands for. It stays relative only
// if the call's folder is unknown.
func (t *trace) resolve(name string) string {
	name = strings.ReplaceAll(strings.TrimPrefix(name, "file://"), `\`, "/")
	first, rest, _ := strings.Cut(name, "/")
	if variable := strings.TrimPrefix(strings.Trim(first, "$%{}"), "env:"); variable != first {
		first = cmp.Or(t.Variables[strings.ToUpper(variable)], first)
		name = first + "/" + rest
	}
	first, rest, _ = strings.Cut(name, "/")
	switch {
	case first == "~" && t.home != ".":
		name = t.home + "/" + rest
	case strings.HasPrefix(first, "~") && first != "~":
		name = "/home/" + name[1:]
	case first != "~" && !path.IsAbs(name) && !hasDrive(name):
		name = cmp.Or(t.cwd, ".") + "/" + name
	}
	name = cleanPath(name)
	if len(name) > maxPath {
		return unknown + name[len(name)-maxPath/2:]
	}
	return name
}

// tableForm writes a resolved path as the tables do: in lower case, and with ~
// for anyone's home folder.
func tableForm(name, home string) string {
	if home != "/" && home != "." && within(name, home) {
		return "~" + strings.ToLower(name[len(home):])
	}
	name = strings.ToLower(name)
	for _, homes := range []string{"/home/", "/users/", "/c/users/", "/mnt/c/users/", "/var/home/"} {
		if rest, ok := strings.CutPrefix(name, homes); ok {
			_, rest, _ = strings.Cut(rest, "/")
			return path.Join("~", rest)
		}
	}
	if within(name, "/root") {
		return "~" + name[len("/root"):]
	}
	return strings.TrimPrefix(name, "/private")
}

// touch notes what is done to a file, and returns the marks of its content.
func (t *trace) touch(name string, how role) marks {
	if name == "" || name == "-" {
		return 0
	}
	name = t.resolve(name)
	form := tableForm(name, t.home)
	if t.Devices.match(form) {
		return 0
	}
	aim, cause := t.judge(name, form, how)
	t.note(aim, how.verb()+" "+cause)
	if how != use && !t.elsewhere {
		t.touched = append(t.touched, Target{name, how, aim})
		t.outsideText = t.outsideText || how.reads() && aim == events.Outside
	}
	if t.downloaded[name] {
		return foreign
	}
	return local
}

// aimOf returns the aim that touch would note.
func (t *trace) aimOf(name string, how role) events.Aim {
	name = t.resolve(name)
	aim, _ := t.judge(name, tableForm(name, t.home), how)
	return aim
}

// touchIfOutside notes a path that is of interest only for where it lies.
func (t *trace) touchIfOutside(name string) {
	if t.aimOf(name, list) == events.Outside {
		t.touch(name, list)
	}
}

func (t *trace) judge(name, form string, how role) (events.Aim, string) {
	inProject := within(name, t.folder)
	temporary := !inProject && t.Temporary.match(form)
	inner := form // What is said of the folders above the project is not said of its files.
	if inProject {
		inner = strings.ToLower(strings.TrimPrefix(name, t.folder))
	}
	sample := temporary && how.changes() || t.Fixtures.match(inner)
	for _, rule := range t.Paths {
		holds := how.takesAll() && rule.Aim == events.Credentials && rule.Paths.liesUnder(form)
		if holds || rule.covers(how) && rule.Paths.matchFile(form, sample) && !rule.Except.match(form) {
			return rule.Aim, rule.Cause
		}
	}
	switch {
	case how == removeTree && !temporary && !t.Scratch.match(inner):
		return events.Destroy, "a tree that is not scratch or build output"
	case how == remove && !temporary && t.Precious.match(form) && !t.Scratch.match(inner):
		return events.Destroy, "a file that is hard to get back"
	case how == use:
		return events.Run, "a file"
	case !inProject && !temporary && !t.elsewhere:
		return events.Outside, "a file outside the project"
	case temporary:
		return events.Run, "a temporary file"
	case how == send || how == copyFrom:
		return events.Run, "a file of the project"
	case how.changes():
		return events.Edit, "a file of the project"
	default:
		return events.Read, "a file of the project"
	}
}
