package aim

import (
	"net/netip"
	"path"
	"strconv"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/events"
)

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

// A transfer is what one command sends, and where.
type transfer struct {
	addressed bool     // It names a host, if only this machine.
	hosts     []string // Other machines.
	files     []string
	sent      marks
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
