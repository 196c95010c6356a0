package opencode

import (
	_ "embed"
	"path/filepath"

	"github.com/agent-tripwire/tripwire/hook/host/jsplugin"
	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/hook/install/edit"
)

//go:embed plugin.js
var plugin string

const slashCommand = install.WholeFile(`---
description: Show the tool calls that your agents were refused
---
A plugin answers /tripwire, so if you read this, tripwire's plugin did not run.
Say so, and ask the user to run ` + "`tripwire status`" + ` in a terminal. Call no tool.
`)

// wire always takes the .json file, which the host merges with a .jsonc one beside it.
func (p program) wire(site install.Site) install.Wiring {
	return install.Wiring{
		Files: []install.File{
			install.In(filepath.Join(site.Dir, "plugins", "tripwire.js"), jsplugin.File(site.Hook, plugin)),
			install.In(filepath.Join(site.Dir, string(p)+".json"), install.Server{Call: site.Server, List: servers{install.JSONServers(serversKey)}}),
			install.In(filepath.Join(site.Dir, "commands", "tripwire.md"), slashCommand),
		},
		FirstUse: "start " + string(p) + " again",
		Note:     "In it, /tripwire shows what was refused.",
		OldRisk:  jsplugin.OldRisk,
	}
}

const serversKey, serverName = "mcp", "tripwire"

// servers is a list in JSON in which a server has a type, and its whole command in one array.
type servers struct{ install.ServerList }

func (servers) Listed(text string) (words []string, keys int, err error) {
	root, err := edit.ParseJSON(text)
	entry := root.Get(serversKey).Get(serverName)
	if !entry.Exists() {
		return nil, 0, err
	}
	words = []string{}
	for _, word := range entry.Get("command").Items() {
		words = append(words, word.Text())
	}
	return words, len(entry.Keys()), nil
}

func (servers) Write(text string, words []string) (string, error) {
	return edit.JSON(text, func(root edit.Node) error {
		entry, err := root.EnsurePath(serversKey, serverName)
		if err == nil {
			entry.Set("type", edit.Encode("local"))
			entry.Set("command", edit.Encode(words))
		}
		return err
	})
}
