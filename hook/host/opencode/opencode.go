// Package opencode is the adapter for opencode, and for Kilo, which is built on it.
// docs/hosts/opencode.md says what they show.
package opencode

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/sqlite"
)

var (
	// Host is opencode.
	Host = newHost("opencode", "opencode")
	// Kilo is Kilo's CLI.
	Kilo = newHost("kilo", "Kilo")
)

// program is the name from which a host's folders, files and variables take theirs.
type program string

const dataVariable = "XDG_DATA_HOME"

func newHost(p program, title string) *host.Host {
	name := string(p)
	return &host.Host{
		Name: name, Title: title, Command: name,
		Folder:         host.Folder{Name: name, Parent: ".config", ParentVariable: "XDG_CONFIG_HOME"},
		ShellVariables: []string{p.variable("PID")}, // Both set OPENCODE.
		InEditor:       func() bool { return os.Getenv(p.variable("TERMINAL")) != "" },
		Wire:           p.wire,
		Hooks:          hooks{program: p},
		Store: host.Store{
			Archives:  func(string) []host.Archive { return p.databases() },
			Variables: []string{dataVariable, p.variable("DB")},
			Formats: []host.Format{
				sqlite.Table{Files: "*", Name: "part", Key: []string{"id"}, Others: []string{"session"}, Decoder: newDecoder},
			},
			Resume: func(session string) []string { return []string{name, "--session", session} },
		},
	}
}

func (p program) variable(ending string) string { return strings.ToUpper(string(p)) + "_" + ending }

// databases returns the one that a variable names, if any, and then those of every release channel.
func (p program) databases() []host.Archive {
	user, _ := os.UserHomeDir() // Without one, a scan has failed at the config folder.
	dir := filepath.Join(cmp.Or(os.Getenv(dataVariable), filepath.Join(user, ".local", "share")), string(p))
	usual := host.Archive{Root: dir, Pattern: string(p) + "*.db"}
	named := os.Getenv(p.variable("DB"))
	if named == "" {
		return []host.Archive{usual}
	}
	if !filepath.IsAbs(named) {
		named = filepath.Join(dir, named)
	}
	return []host.Archive{{Root: filepath.Dir(named), Pattern: filepath.Base(named)}, usual}
}
