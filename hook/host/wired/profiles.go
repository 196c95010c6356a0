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
			if f.Host.Name == h.Name && f.recordsIn(s.Home) {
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
		moved[i] = h.In(distinctProfiles(owners, h)...)
	}
	return moved
}

// profiles returns the one that the environment chooses, and then each other that has a receipt.
func profiles(owners []install.Owner, h *host.Host) []host.Profile {
	found := []host.Profile{h.Profile()}
	for _, owner := range owners {
		if profile := host.Profile(owner.Profile); owner.Host == h.Name && profile != h.Profile() {
			found = append(found, profile)
		}
	}
	return found
}

// distinctProfiles leaves out a profile that only names the folder of an earlier one.
func distinctProfiles(owners []install.Owner, h *host.Host) []host.Profile {
	seen := map[string]bool{}
	return slices.DeleteFunc(profiles(owners, h), func(profile host.Profile) bool {
		dir, _ := h.In(profile).ConfigDir()
		again := seen[dir]
		seen[dir] = true
		return again
	})
}
