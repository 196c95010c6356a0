package wired

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/install"
)

// ToInstall returns the named hosts, or with none those that are present. It is an error if none is.
func ToInstall(p install.Program, named []*host.Host) ([]*install.Target, error) {
	if len(named) == 0 {
		named = slices.DeleteFunc(all.Hosts(), func(h *host.Host) bool { return !Present(h) })
	}
	if len(named) == 0 {
		return nil, fmt.Errorf("found no agent host; name one (%s), or wrap an app's servers with `install mcp FILE`", strings.Join(all.Names(), ", "))
	}
	return targets(p, named)
}

// ToUninstall returns the named hosts in every wired profile, or in the one that a host's variable
// chooses. With none it is all that may break if the binary goes, wrapped MCP configs included.
func ToUninstall(p install.Program, named []*host.Host) ([]*install.Target, error) {
	owners := install.Owners(p.Home)
	var hosts []*host.Host
	for _, h := range named {
		hosts = append(hosts, slices.DeleteFunc(setUps(owners, h), func(in *host.Host) bool { return h.Profile() != "" && in.Profile() != h.Profile() })...)
	}
	if len(named) > 0 {
		return targets(p, hosts)
	}
	for _, h := range all.Hosts() {
		hosts = append(hosts, setUps(owners, h)...)
	}
	hosts = slices.DeleteFunc(hosts, func(h *host.Host) bool { return !Present(h) && !slices.Contains(owners, ownerOf(h)) })
	found, err := targets(p, hosts)
	return install.AndWrapped(p, found), err
}

// Plugin returns a host's wiring as a plugin in dir. The host must have a WirePlugin.
func Plugin(p install.Program, h *host.Host, dir string) (*install.Target, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	return install.NewTarget(p, h.Title+" plugin", install.Owner{}, h.WirePlugin(site(p, h, dir))), nil
}

// Target returns a host's wiring in its own config folder.
func Target(p install.Program, h *host.Host) (*install.Target, error) {
	dir, err := h.ConfigDir()
	if err != nil {
		return nil, err
	}
	title := h.Title
	if h.Profile() != "" {
		title += " in " + string(h.Profile())
	}
	if h.ConfigFile() != "" {
		title += " with " + h.ConfigFile()
	}
	return install.NewTarget(p, title, ownerOf(h), h.Wire(site(p, h, dir))), nil
}

func targets(p install.Program, hosts []*host.Host) ([]*install.Target, error) {
	found := make([]*install.Target, len(hosts))
	for i, h := range hosts {
		var err error
		if found[i], err = Target(p, h); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func site(p install.Program, h *host.Host, dir string) install.Site {
	return install.Site{
		Dir: dir, Moved: h.Profile() != "", ConfigFile: h.ConfigFile(),
		Hook:   install.Call{Program: p, Args: []string{"hook", h.Name}},
		Server: install.Call{Program: p, Args: []string{"mcp", "--reader", h.Name}},
	}
}

func ownerOf(h *host.Host) install.Owner {
	return install.Owner{Host: h.Name, Profile: string(h.Profile()), ConfigFile: h.ConfigFile()}
}
