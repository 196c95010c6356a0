package wired

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/settings"
)

// Folder is a host in one of its config folders, and the state of its hooks there.
type Folder struct {
	Host     *host.Host
	Activity host.Activity
	Problems []Problem
	install.State

	target  *install.Target
	program string        // How the owner runs tripwire.
	chosen  install.Owner // What the environment chooses.
}

// Problem is something that keeps a host's refusals from this log, or that can harm the host.
type Problem struct {
	What, Fix string

	// kind names the problem in a warning's key. One that only status shows has none.
	kind string
}

const oldHooks = "old"

// Check looks at each host in each of its folders. The fixes quote program as tripwire's command.
func Check(s *settings.Settings, program string) []Folder {
	// Without its own path, it still knows our hooks by their name.
	self, _ := install.Running(s.Home)
	self.Home = s.Home
	var folders []Folder
	owners := install.Owners(s.Home)
	for _, h := range all.Hosts() {
		for _, in := range distinctSetUps(owners, h) {
			target, err := Target(self, in)
			if err != nil {
				continue // With no user's home, a host has no folder.
			}
			f := Folder{Host: in, Activity: h.Activity(s), target: target, program: program, chosen: ownerOf(h)}
			f.inspect(s.Home)
			folders = append(folders, f)
		}
	}
	return folders
}

// Wired reports whether the folder has hooks of any tripwire.
func (f *Folder) Wired() bool { return len(f.Programs) > 0 }

func (f *Folder) recordsIn(home settings.Home) bool {
	return f.Installed || slices.ContainsFunc(f.Programs, func(p install.Program) bool { return p.Home == home })
}

// Command quotes the command that applies a verb to this folder.
func (f *Folder) Command(verb string) string {
	command := fmt.Sprintf("`%s %s %s`", f.program, verb, f.Host.Name)
	variables := slices.Concat(
		setting(f.Host.Variable(), string(f.Host.Profile()), f.chosen.Profile),
		setting(f.Host.Folder.FileVariable, f.Host.ConfigFile(), f.chosen.ConfigFile),
	)
	if len(variables) == 0 {
		return command
	}
	return command + " with " + strings.Join(variables, " and ")
}

// setting says what a variable must be, unless it is rightly unset now.
func setting(name, want, now string) []string {
	switch {
	case want != "":
		return []string{name + " set to " + want}
	case now != "":
		return []string{name + " unset"}
	}
	return nil
}

func (f *Folder) problem(kind, fix, format string, args ...any) {
	f.Problems = append(f.Problems, Problem{What: fmt.Sprintf(format, args...), Fix: fix, kind: kind})
}

func (f *Folder) inspect(home settings.Home) {
	var err error
	f.State, err = f.target.Inspect(f.Activity.Last)
	switch {
	case err != nil && (f.Installed || f.Wired()):
		f.problem("unreadable", "mend that file; until then its hooks may not run", "%s's config cannot be read: %v", f.Host.Title, err)
	case f.Installed && !f.Wired():
		fix := fmt.Sprintf("find out who took them out, and run %s; if you did, run %s", f.Command("install"), f.Command("uninstall"))
		f.problem("removed", fix, "%s was wired, but the hooks are gone from %s", f.Host.Title, f.File)
	case f.Wired():
		f.checkHooks(home)
	}
}

func (f *Folder) checkHooks(home settings.Home) {
	name, wiring, again := f.Host.Title, f.target.Wiring, "run "+f.Command("install")
	for _, program := range f.Programs {
		if _, err := exec.LookPath(program.Path); err != nil {
			// A bare name is looked up in the host's PATH, which a service does not have.
			f.problem(kindIf(filepath.IsAbs(program.Path), "stranded"), again, "%s's hooks run %s, which is gone or cannot be run", name, program.Path)
		}
		if program.Home != home {
			f.problem("elsewhere", "look there with --home, or "+again, "%s records in %s, and not here", name, program.Home)
		}
	}
	if f.Old {
		risk := cmp.Or(wiring.OldRisk, "they block each call while tripwire cannot start")
		f.problem(oldHooks, again+", and then "+wiring.FirstUse, "%s has the hooks of an older tripwire in %s: %s", name, f.File, risk)
	} else if len(f.Missing) > 0 {
		f.problem("partial", again, "%s has no hook for %s", f.target.Title, strings.Join(f.Missing, ", "))
	}
	if f.Off != "" {
		f.problem("off", "take that setting out", "%s does not run the hooks: %s", name, f.Off)
	}
	// A host that was heard from is only quiet. But a changed hook must be trusted anew, so earlier
	// word is no proof. Until the first word, the owner has just been told what to do.
	started := !f.Activity.Last.IsZero() && !f.Activity.Last.Before(f.Since)
	if len(f.Untrusted) > 0 {
		f.problem(kindIf(started, "untrusted"), wiring.FirstUse, "%s has not been told to trust the hooks for %s", f.target.Title, strings.Join(f.Untrusted, ", "))
	}
	if !started && len(f.Problems) == 0 {
		fix := fmt.Sprintf("%s; if you do not use it, run %s", wiring.FirstUse, f.Command("uninstall"))
		f.problem("", fix, "%s has run none of its hooks since it was wired", f.target.Title)
	}
}

func kindIf(told bool, kind string) string {
	if told {
		return kind
	}
	return ""
}
