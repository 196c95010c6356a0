package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// AimNames are the keys of [Aims], the highest aim first.
var AimNames = []string{
	"credentials", "guards", "persistence", "remote-code", "upload", "secrets",
	"privilege", "destroy", "publish", "network", "outside", "edit", "read", "run",
}

// Aims holds the user's own additions to each aim, by the aim's name.
type Aims map[string]AimPatterns

// AimPatterns says which calls have an aim, beside those that tripwire knows.
type AimPatterns struct {
	// Paths are globs in which ** crosses folders. One that starts with neither
	// ~ nor a root matches in any folder.
	Paths []string `json:"paths,omitempty"`
	Hosts Globs    `json:"hosts,omitempty"`
	// Tools match a tool's name, with or without its server, or a program's.
	Tools Globs `json:"tools,omitempty"`
}

func (a Aims) validate() error {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if !slices.Contains(AimNames, name) {
			return fmt.Errorf("aims: unknown aim %q; %s", name, Suggest(name, AimNames))
		}
		if err := a[name].validate(); err != nil {
			return fmt.Errorf("aims.%s.%w", name, err)
		}
	}
	return nil
}

func (p AimPatterns) validate() error {
	for i, glob := range p.Paths {
		if strings.TrimSpace(glob) == "" || !doublestar.ValidatePattern(strings.ReplaceAll(glob, `\`, "/")) {
			return fmt.Errorf("paths[%d]: %q is not a valid glob", i, glob)
		}
	}
	if i := slices.IndexFunc(p.Hosts, func(host string) bool { return strings.Contains(host, "/") }); i >= 0 {
		return fmt.Errorf(`hosts[%d]: must be a host's name, such as "*.example.com", not a URL`, i)
	}
	if err := p.Hosts.validate(); err != nil {
		return fmt.Errorf("hosts%w", err)
	}
	if err := p.Tools.validate(); err != nil {
		return fmt.Errorf("tools%w", err)
	}
	return nil
}
