package pi

import (
	_ "embed"
	"path/filepath"

	"github.com/agent-tripwire/tripwire/hook/host/jsplugin"
	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/hook/install/edit"
)

//go:embed extension.js
var extension string

func wire(site install.Site) install.Wiring {
	return install.Wiring{
		Files: []install.File{
			install.In(filepath.Join(site.Dir, "extensions", "tripwire.js"), jsplugin.File(site.Hook, extension)),
			install.In(filepath.Join(site.Dir, "mcp.json"), install.Server{Call: site.Server, List: servers{install.JSONServers(serversKey)}}),
		},
		FirstUse: "start pi again, or type /reload in it",
		Note:     "In it, /tripwire shows what was refused.",
		OldRisk:  jsplugin.OldRisk,
	}
}

const serversKey = "mcpServers"

// servers has our tool offered directly. Otherwise pi would give the model a scripting tool to reach it.
type servers struct{ install.ServerList }

// Listed does not count that setting, since we write it.
func (s servers) Listed(text string) (words []string, keys int, err error) {
	words, keys, err = s.ServerList.Listed(text)
	return words, keys - 1, err
}

func (s servers) Write(text string, words []string) (string, error) {
	text, err := s.ServerList.Write(text, words)
	if err != nil {
		return "", err
	}
	return edit.JSON(text, func(root edit.Node) error {
		if entry := root.At(serversKey, "tripwire"); !entry.Get("exposure").Exists() {
			entry.Set("exposure", edit.Encode("direct"))
		}
		return nil
	})
}
