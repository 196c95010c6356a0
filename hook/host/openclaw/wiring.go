package openclaw

import (
	"cmp"
	_ "embed"
	"errors"
	"path/filepath"
	"slices"

	"github.com/agent-tripwire/tripwire/hook/host/jsplugin"
	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/hook/install/edit"
)

const pluginID = "tripwire"

//go:embed plugin.js
var plugin string

const (
	packageFile = install.WholeFile(`{"name": "tripwire", "version": "1.0.0", "private": true, "type": "module", "openclaw": {"extensions": ["./index.js"]}}
`)
	manifest = install.WholeFile(`{
  "id": "tripwire",
  "description": "Records the tool calls that agents are refused",
  "activation": {"onStartup": true},
  "configSchema": {"type": "object", "additionalProperties": false}
}
`)
)

func wire(site install.Site) install.Wiring {
	var files []install.File
	for _, parent := range pluginParents(site) {
		folder := filepath.Join(parent, "extensions", pluginID)
		files = append(files,
			install.In(filepath.Join(folder, "index.js"), jsplugin.File(site.Hook, plugin)),
			install.In(filepath.Join(folder, "package.json"), packageFile),
			install.In(filepath.Join(folder, "openclaw.plugin.json"), manifest),
		)
	}
	config := cmp.Or(site.ConfigFile, filepath.Join(site.Dir, configName))
	return install.Wiring{
		Files:    append(files, install.In(config, enabling{}, install.Server{Call: site.Server, List: install.JSON5Servers("mcp", "servers")})),
		Review:   func(install.Found) (install.Obstacles, error) { return review(config) },
		FirstUse: "restart the gateway (`openclaw gateway restart`), unless it reloads its config by itself",
		Note:     "In a chat with it, /tripwire shows what was refused. One-shot runs go unseen unless you " + toSave + ".",
		OldRisk:  jsplugin.OldRisk,
	}
}

// pluginParents returns the folders in which OpenClaw may look for extensions:
// that of its config file, unless OPENCLAW_STATE_DIR is set.
func pluginParents(site install.Site) []string {
	beside := filepath.Dir(site.ConfigFile)
	switch {
	case site.ConfigFile == "", beside == site.Dir, filepath.Base(site.Dir) != folderName:
		return []string{site.Dir}
	case site.Moved: // By that variable or by OPENCLAW_HOME; a receipt does not say.
		return []string{site.Dir, beside}
	default:
		return []string{beside}
	}
}

// enabling turns our plugin on, and no other. It leaves it off if the owner has said so.
type enabling struct{}

func (enabling) Add(text string, _ *install.Claims) (string, error) {
	return edit.JSON5(text, func(root edit.Node) error {
		entry, err := root.EnsurePath("plugins", "entries", pluginID)
		if err != nil {
			return err
		}
		if !entry.Get("enabled").Exists() {
			entry.Set("enabled", edit.Encode(true))
		}
		if allow := root.At("plugins", "allow"); excludesUs(allow) {
			allow.Push(edit.Encode(pluginID))
		}
		return nil
	})
}

func (enabling) Remove(text string, _ *install.Claims) (string, error) {
	return edit.JSON5(text, func(root edit.Node) error {
		// An empty list would allow every plugin.
		if allow := root.At("plugins", "allow"); indexOfUs(allow) >= 0 && len(allow.Items()) > 1 {
			allow.Drop(indexOfUs(allow))
		}
		if entry := root.At("plugins", "entries", pluginID); is(entry.Get("enabled"), "true") {
			entry.Drop(entry.Index("enabled"))
			root.PrunePath("plugins", "entries", pluginID)
		}
		return nil
	})
}

func indexOfUs(list edit.Node) int {
	if !list.IsArray() {
		return -1
	}
	return slices.IndexFunc(list.Items(), func(id edit.Node) bool { return id.Text() == pluginID })
}

func excludesUs(allow edit.Node) bool {
	return allow.IsArray() && len(allow.Items()) > 0 && indexOfUs(allow) < 0
}

func is(value edit.Node, literal string) bool { return value.Literal() == literal }

// review finds the setting for which OpenClaw would pass over the plugin, as it does in silence.
func review(config string) (install.Obstacles, error) {
	text, readErr := install.ReadText(config)
	root, err := edit.ParseJSON5(text)
	if err = errors.Join(readErr, err); err != nil {
		return install.Obstacles{}, err
	}
	plugins := root.Get("plugins")
	enabled := plugins.At("entries", pluginID, "enabled")
	var off string
	switch {
	case is(plugins.Get("enabled"), "false"):
		off = "plugins.enabled is false"
	case indexOfUs(plugins.Get("deny")) >= 0:
		off = "plugins.deny lists tripwire"
	case excludesUs(plugins.Get("allow")):
		off = "plugins.allow does not list tripwire"
	case is(enabled, "false"), !enabled.Exists() && indexOfUs(plugins.Get("allow")) < 0:
		off = "plugins.entries.tripwire.enabled is not true"
	default:
		return install.Obstacles{}, nil
	}
	return install.Obstacles{Off: off + " in " + config}, nil
}
