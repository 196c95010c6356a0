package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/host/claude"
)

// hooks is the part that holds a host's hooks.
type hooks interface {
	part
	find(text string) ([]wiredHook, error)
}

func hooksOf(p Program, h *host.Host, w host.Wiring) hooks {
	c := call{p, []string{"hook", h.Name}}
	if filepath.Ext(w.HooksFile) == ".yaml" {
		return yamlHooks{c, w}
	}
	return jsonHooks{c, w}
}

func serverOf(p Program, h *host.Host, w host.Wiring) part {
	c := call{p, []string{"mcp", "--reader", h.Name}}
	switch filepath.Ext(w.ServersFile) {
	case ".toml":
		return ownServer{c, tomlServer{c}}
	case ".yaml":
		return ownServer{c, yamlServer{c}}
	}
	return ownServer{c, jsonServer{c}}
}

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

// Hosts returns, for each host, the hooks, the MCP server and the slash command in its own config.
func Hosts(p Program, hosts []*host.Host) ([]*Target, error) {
	var targets []*Target
	for _, h := range hosts {
		w, err := h.Wiring()
		if err != nil {
			return nil, err
		}
		t := wired(p, h, w)
		if t.host = h; h.Profile() != "" {
			t.Title += " in " + string(h.Profile())
		}
		targets = append(targets, t)
	}
	return targets, nil
}

// PresentHosts is [Hosts] for those that are present. It is an error if none is.
func PresentHosts(p Program) ([]*Target, error) {
	hosts := slices.DeleteFunc(all.Hosts(), func(h *host.Host) bool { return !Present(h) })
	if len(hosts) == 0 {
		return nil, fmt.Errorf("found no agent host; name one (%s), or wrap an app's servers with `install mcp FILE`", strings.Join(all.Names(), ", "))
	}
	return Hosts(p, hosts)
}

// Everything returns all that may break if the binary goes: the MCP configs that
// were wrapped, the hosts that are present, and their other wired profiles.
func Everything(p Program) ([]*Target, error) {
	var hosts []*host.Host
	for _, h := range all.Hosts() {
		each := profiles(p.Home, h)
		if !Present(h) && !slices.ContainsFunc(receipts(p.Home), func(r receipt) bool { return r.Host == h.Name && r.Profile == h.Profile() }) {
			each = each[1:]
		}
		hosts = append(hosts, each...)
	}
	targets, err := Hosts(p, hosts)
	for _, r := range receipts(p.Home) {
		if !r.Wrapped {
			continue
		}
		// A host's file may be wrapped too. Its bytes come back if the later edit is undone first.
		if t := servers(p, r.Path, nil); t.files[0].editedLast(p.Home) {
			targets = slices.Insert(targets, 0, t)
		} else {
			targets = append(targets, t)
		}
	}
	return targets, err
}

// Plugin returns the same wiring as a Claude Code plugin in dir.
func Plugin(p Program, dir string) (*Target, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	t := wired(p, claude.Host, claude.PluginWiring(dir))
	t.Title += " plugin"
	t.put(filepath.Join(dir, ".claude-plugin", "plugin.json"), wholeFile(pluginManifest))
	return t, nil
}

// The version is that of the plugin's layout. The binary that it runs has its own.
const pluginManifest = `{
  "name": "tripwire",
  "version": "1.0.0",
  "description": "Records every tool call that the agent was refused",
  "author": {"name": "The tripwire authors"}
}
`

func wired(p Program, h *host.Host, w host.Wiring) *Target {
	t := &Target{Title: h.Title, Next: []string{"Next: " + w.FirstUse + ".", w.Note}, home: p.Home}
	t.put(w.HooksFile, hooksOf(p, h, w))
	t.put(w.ServersFile, serverOf(p, h, w))
	if w.SlashFile != "" {
		t.put(w.SlashFile, wholeFile(w.SlashText))
	}
	return t
}
