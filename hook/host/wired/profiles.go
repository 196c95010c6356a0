// Package wired joins the hosts to their wiring: which are present and in which
// profiles, what install and uninstall act on, and what is wrong with their hooks.
package wired

import (
	"os"
	"os/exec"
	"slices"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/settings"
)

// Present reports whether this user has the host: its folder, or its command on the PATH.
func Present(h *host.Host) bool {
	if dir, err := h.ConfigDir(); err == nil {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return true
		}
	}
	_, err := exec.LookPath(h.Command)
	return err == nil
}

// Hosts returns the hosts that record in this folder, each in those profiles that
// do. One whose hooks were broken or removed is among them, since only a sweep can then see its refusals.
func Hosts(s *settings.Settings) []*host.Host {
	var hosts []*host.Host
	folders := Check(s, "")
	for _, h := range all.Hosts() {
		var wired []host.Profile
		for _, f := range folders {
			if f.Host.Name == h.Name && f.recordsIn(s.Home) && !slices.Contains(wired, f.Host.Profile()) {
				wired = append(wired, f.Host.Profile())
			}
		}
		if len(wired) > 0 {
			hosts = append(hosts, h.In(wired...))
		}
	}
	return hosts
}

// InEveryProfile returns the hosts, wired or not, each in the profile that the
// environment chooses and in those that were wired from this home.
func InEveryProfile(home settings.Home, hosts []*host.Host) []*host.Host {
	owners, moved := install.Owners(home), make([]*host.Host, len(hosts))
	for i, h := range hosts {
		profiles := []host.Profile{h.Profile()}
		for _, in := range distinctSetUps(owners, h) {
			if !slices.Contains(profiles, in.Profile()) {
				profiles = append(profiles, in.Profile())
			}
		}
		moved[i] = h.In(profiles...)
	}
	return moved
}

// setUps returns a host as the environment has it, and then in each other way that has a receipt.
func setUps(owners []install.Owner, h *host.Host) []*host.Host {
	found := []*host.Host{h.In(h.Profile())}
	for _, owner := range owners {
		if owner.Host == h.Name && owner != ownerOf(h) {
			found = append(found, h.In(host.Profile(owner.Profile)).WithConfigFile(owner.ConfigFile))
		}
	}
	return found
}

// distinctSetUps leaves out one that only names the files of an earlier one. It also leaves out the usual
// config file of a profile that was wired only with others, since they may share its hooks.
func distinctSetUps(owners []install.Owner, h *host.Host) []*host.Host {
	type files struct{ dir, config string }
	seen := map[files]bool{}
	return slices.DeleteFunc(setUps(owners, h), func(in *host.Host) bool {
		ofProfile := func(owner install.Owner) bool { return owner.Host == h.Name && owner.Profile == string(in.Profile()) }
		if in.ConfigFile() == "" && !slices.Contains(owners, ownerOf(in)) && slices.ContainsFunc(owners, ofProfile) {
			return true
		}
		dir, _ := in.ConfigDir()
		again := seen[files{dir, in.ConfigFile()}]
		seen[files{dir, in.ConfigFile()}] = true
		return again
	})
}
