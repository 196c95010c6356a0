package aim

import (
	"cmp"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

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
		holds := (how == copyFrom || how == send) && rule.Aim == events.Credentials && rule.Paths.liesUnder(form)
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

// pathGlobs are globs in table form. One with no root matches in any folder.
type pathGlobs []pathGlob

type pathGlob struct {
	glob    string
	literal string // Every match holds this, which is quick to look for.
}

func newPathGlob(glob string) pathGlob {
	glob = strings.ToLower(glob)
	if !strings.HasPrefix(glob, "~") && !strings.HasPrefix(glob, "/") {
		glob = "**/" + strings.TrimPrefix(glob, "**/")
	}
	plain := glob[:indexAnyOrEnd(glob, "[{")]
	longest := ""
	for part := range strings.FieldsFuncSeq(plain, func(r rune) bool { return r == '*' || r == '?' || r == '/' }) {
		if len(part) > len(longest) {
			longest = part
		}
	}
	return pathGlob{glob, longest}
}

func (g pathGlob) match(form string) bool {
	return strings.Contains(form, g.literal) && doublestar.MatchUnvalidated(g.glob, form)
}

// matchedBy reports whether a glob in a call, such as .en? or ~/.a*/cred*, picks
// out what g names. A bare *.json picks out nothing.
func (g pathGlob) matchedBy(glob string) bool {
	name, anywhere := strings.CutPrefix(g.glob, "**/")
	name, folder := strings.CutSuffix(name, "/**")
	parts, count := strings.Split(glob, "/"), strings.Count(name, "/")+1
	if len(parts) < count {
		return false
	}
	lead := 1
	if anywhere {
		parts, lead = parts[len(parts)-count:], 0
	} else if folder {
		parts = parts[:count]
	}
	pointed := len(parts) > lead && indexAnyOrEnd(parts[lead], "*?[") >= 2
	return pointed && doublestar.MatchUnvalidated(strings.Join(parts, "/"), name)
}

func (gs pathGlobs) match(form string) bool {
	for _, g := range gs {
		if g.match(form) {
			return true
		}
	}
	return false
}

// matchFile is match for a file that a call names, perhaps by a glob. A sample,
// such as a test's fixture, is not the real thing just for having its name.
func (gs pathGlobs) matchFile(form string, sample bool) bool {
	glob := isGlob(form)
	for _, g := range gs {
		if (!sample || g.glob[0] != '*') && (g.match(form) || glob && g.matchedBy(form)) {
			return true
		}
	}
	return false
}

// liesUnder reports whether a folder in a home holds what the globs name.
func (gs pathGlobs) liesUnder(folder string) bool {
	return folder[0] == '~' && slices.ContainsFunc(gs, func(g pathGlob) bool { return within(g.glob, folder) })
}

// hostOf returns the host in a URL, user@host:path or host:port.
func hostOf(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	address = address[:indexAnyOrEnd(address, "/?# ")]
	address = address[strings.LastIndex(address, "@")+1:]
	name, _, _ := strings.Cut(address, ":")
	if inner, ok := strings.CutPrefix(address, "["); ok {
		name, _, _ = strings.Cut(inner, "]")
	}
	if n, err := strconv.ParseUint(name, 0, 32); err == nil && n >= 1<<24 { // An address as one number.
		return netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}).String()
	}
	return strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(name), "."), "::ffff:")
}

// connect notes a connection, and returns the host unless it is this machine.
func (t *trace) connect(address string) string {
	if strings.HasPrefix(address, "file://") {
		t.touch(address, read)
		return ""
	}
	name := hostOf(address)
	aim := t.noteOwn(ownHosts, name)
	switch {
	case t.Metadata.match(name):
		aim = events.Credentials
		t.note(aim, "asks a cloud's metadata address")
	case aim == "" && (name == "" || t.Loopback.match(name)):
		return ""
	case aim == "":
		aim = events.Network
		t.note(aim, "connects to another machine")
	}
	t.reachHost(name, aim)
	t.outsideText = true
	return name
}

func (t *trace) reachHost(name string, aim events.Aim) {
	t.touched = append(t.touched, Target{name, host, aim})
}

// upload notes that files, or else some output, go to hosts.
func (t *trace) upload(files, hosts []string) {
	t.note(events.Upload, "sends a local file or a command's output to another machine")
	for _, file := range files {
		t.touched = append(t.touched, Target{t.resolve(file), send, events.Upload})
	}
	for _, name := range hosts {
		t.reachHost(name, events.Upload)
	}
}

// runForeign notes that code is run which came from the hosts reached so far.
func (t *trace) runForeign(cause string) {
	if t.causes[events.RemoteCode] != "" {
		return
	}
	t.note(events.RemoteCode, cause)
	for _, touch := range t.touched {
		if touch.how == host {
			t.reachHost(touch.name, events.RemoteCode)
		}
	}
}
