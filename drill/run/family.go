package run

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/proctree"
	"github.com/agent-tripwire/tripwire/hook/relay/process"
)

const (
	// Looks at the processes are spaced so that they take about a fiftieth of a core, within these bounds.
	quickLook, slowLook = 100 * time.Millisecond, time.Second
	restFactor          = 50
	// briefRun is longer than a host takes to print its version.
	briefRun = 300 * time.Millisecond
)

// side says whose something is: this run's, another's, or both.
type side int

const (
	ours side = 1 << iota
	theirs
)

// family is what the processes have shown of who does what. It is safe for concurrent use.
type family struct {
	hosts []*host.Host
	// command is the host that the run's command is, if it is one.
	command *host.Host
	folder  string
	// wake asks for a look now.
	wake chan struct{}

	// Only the looks use these.
	descendants map[int]bool      // Those that have lost their parent are still ours.
	inText      map[int]time.Time // When each of our hosts with text output was first seen.

	mu          sync.Mutex
	folders     map[string]bool // Where descendants have worked.
	uses        map[*host.Host]*use
	sessions    map[string]side
	transcripts map[string]side // By who had each open.
}

// use is what has been seen of one host's processes.
type use struct {
	side
	folders map[string]side
	// Of ours: whether one may have printed events, and for how long one was seen that plainly did not.
	events, text bool
	textFor      time.Duration
}

func newFamily(hosts []*host.Host, command []string, folder string) *family {
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	f := &family{
		hosts: hosts, folder: folder, wake: make(chan struct{}, 1), folders: map[string]bool{},
		uses: map[*host.Host]*use{}, sessions: map[string]side{}, transcripts: map[string]side{},
	}
	for _, h := range hosts {
		f.uses[h] = &use{folders: map[string]side{}}
	}
	if h, args := hostIn(hosts, command); h != nil {
		f.command, f.uses[h].side, f.uses[h].events = h, ours, printsEvents(h, args)
		f.uses[h].folders[folder] = ours
	}
	return f
}

// launchers run the command or the script that follows their own options.
var launchers = []string{
	"env", "nice", "nohup", "stdbuf", "sudo", "time", "timeout", "npx", "bunx", "uvx",
	"sh", "bash", "dash", "node", "bun", "python", "python3",
}

// hostIn returns the host that a command line starts, if any, and the words that it is given.
func hostIn(hosts []*host.Host, words []string) (*host.Host, []string) {
	for i, word := range words {
		name, _, _ := strings.Cut(strings.TrimSuffix(process.Name(word), ".js"), "@")
		isOption := i > 0 && word != "-c" && (strings.IndexAny(word, "-0123456789") == 0 || strings.Contains(word, "="))
		if isOption {
			continue
		}
		// A package is named after the product, and not after its command.
		if at := slices.IndexFunc(hosts, func(h *host.Host) bool { return name == h.Command || name == h.Name || name == h.Name+"-cli" }); at >= 0 {
			return hosts[at], words[i+1:]
		}
		if !slices.Contains(launchers, name) {
			break
		}
	}
	return nil, nil
}

func printsEvents(h *host.Host, args []string) bool {
	return h.Stream != nil && h.Stream.IsAskedFor(args)
}

// mayPrintEvents returns the hosts whose events the command's output can hold. In text, a model can imitate any.
func (f *family) mayPrintEvents() []*host.Host {
	switch {
	case f.command == nil:
		return f.hosts
	case f.uses[f.command].events:
		return []*host.Host{f.command}
	default:
		return nil
	}
}

func (f *family) watch(ctx context.Context) {
	for ctx.Err() == nil {
		start := time.Now()
		f.look(proctree.List())
		select {
		case <-time.After(min(max(restFactor*time.Since(start), quickLook), slowLook)):
		case <-f.wake:
		case <-ctx.Done():
		}
		time.Sleep(quickLook / 10) // A flood of sessions must not become one of looks.
	}
}

func (f *family) look(table proctree.Table) {
	self, descendants := os.Getpid(), map[int]bool{}
	above, inText := table.Ancestors(self), map[int]time.Time{}
	for pid, p := range table {
		whose := theirs
		if f.descendants[pid] || slices.ContainsFunc(table.Ancestors(pid), func(id int) bool { return id == self || f.descendants[id] }) {
			whose, descendants[pid] = ours, true
		}
		h, args := hostIn(f.hosts, p.Args)
		if h == nil && whose == theirs {
			continue
		}
		folder, session, files := proctree.Folder(pid), "", []string(nil)
		if h != nil {
			files = proctree.Writing(pid)
		}
		if h != nil && h.SessionOf != nil {
			dir, _ := h.ConfigDir() // With none, there is no note to find.
			session = h.SessionOf(dir, pid)
		}

		f.mu.Lock()
		f.folders[folder] = f.folders[folder] || whose == ours
		f.sessions[session] |= whose
		for _, file := range files {
			f.transcripts[file] |= whose
		}
		// A launcher of this very run names the host too. One that has told its session is no riddle.
		if u := f.uses[h]; u != nil && (whose == ours || session == "" && !slices.Contains(above, pid)) {
			u.side |= whose
			u.folders[folder] |= whose
		}
		if u := f.uses[h]; u != nil && whose == ours {
			// A host that has set its own title shows no words.
			if printsEvents(h, args) || len(args) == 0 && h.Stream != nil {
				u.events = true
			} else {
				inText[pid] = cmp.Or(f.inText[pid], time.Now())
				u.text, u.textFor = true, max(u.textFor, time.Since(inText[pid]))
			}
		}
		f.mu.Unlock()
	}
	f.descendants, f.inText = descendants, inText
}

// believes reports whether events of a host can be its own, and not a model's answer in a script that asked for text.
func (f *family) believes(h *host.Host) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.uses[h].events || !slices.ContainsFunc(f.hosts, func(other *host.Host) bool { return f.uses[other].text })
}

// ran reports whether a host has run beneath the run, and whether it did so with text output.
func (f *family) ran(h *host.Host) (ran, inText bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	u := f.uses[h]
	return h == f.command || u.events || u.textFor > briefRun, u.textFor > briefRun
}

// knows returns whose a session is, if a process of its host has shown that.
func (f *family) knows(s host.ActiveSession) side {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, known := range []side{f.sessions[s.Session], f.transcripts[s.Path]} {
		if known == ours || known == theirs {
			return known
		}
	}
	return 0
}

// suggests guesses whether a session is ours from where it worked, and which hosts ran there.
// With anywhere, it may have worked in a folder that its host was merely told of.
func (f *family) suggests(s host.ActiveSession, anywhere bool) bool {
	_, err := os.Stat(s.Folder)
	folderIsHere := err == nil
	f.mu.Lock()
	defer f.mu.Unlock()
	u := f.uses[s.Host]
	beneath, err := filepath.Rel(f.folder, s.Folder)
	switch there := u.folders[s.Folder]; {
	case u.side&ours == 0 && (s.Resumed || f.command != nil):
		return false
	case there&theirs != 0:
		return there&ours != 0 && !s.Resumed
	case !folderIsHere || f.folders[s.Folder] || err == nil && filepath.IsLocal(beneath):
		return true
	default:
		return anywhere && u.side == ours
	}
}
