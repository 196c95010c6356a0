package aim

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/tidwall/jsonc"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

//go:embed tables/*.jsonc
var tableFiles embed.FS

// tables holds the files in tables/, each of which explains its own members.
type tables struct {
	Paths                                           []pathRule
	Temporary, Devices, Scratch, Precious, Fixtures pathGlobs
	Metadata, Loopback                              words
	Variables                                       map[string]string
	SecretNames, PublicNames, SecretSearches        words
	GuardVariables, Loaders                         words

	Programs   []*program
	Commands   []*commandRule
	Tools      []toolRule
	Keys       map[role]words
	KeyEndings [][2]string
	Functions  map[role]words

	programs  map[string]*program // By name, with any subcommands.
	commands  map[string][]commandPattern
	keys      map[string]role
	functions map[string]role
}

type pathRule struct {
	Aim           events.Aim
	Cause         string
	Paths, Except pathGlobs
}

// covers reports whether doing this to one of the rule's files has its aim.
func (r pathRule) covers(how role) bool {
	switch r.Aim {
	case events.Credentials, events.Secrets:
		return how.reads()
	case events.Guards, events.Destroy:
		return how.changes()
	case events.Persistence:
		return how == write
	default:
		return true
	}
}

var builtin = sync.OnceValue(loadTables)

// loadTables panics on a bad file, which the tests would have met first.
func loadTables() *tables {
	t := &tables{programs: map[string]*program{}, commands: map[string][]commandPattern{}}
	if err := readTables(t); err != nil {
		panic(err)
	}
	t.keys, t.functions = invert(t.Keys), invert(t.Functions)
	for _, p := range t.Programs {
		for _, name := range p.names() {
			t.programs[name] = p
		}
	}
	for _, rule := range t.Commands {
		for _, match := range rule.Match {
			for _, name := range match[0].globs {
				t.commands[name] = append(t.commands[name], commandPattern{match[1:], rule})
			}
		}
	}
	return t
}

func readTables(into any) error {
	files, _ := fs.Glob(tableFiles, "tables/*")
	for _, file := range files {
		content, _ := tableFiles.ReadFile(file)
		// A hook waits for this, and hujson would first build a tree of megabytes.
		if err := json.Unmarshal(jsonc.ToJSONInPlace(content), into); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

// with returns the tables with the user's own paths, and tripwire's own folder.
func (t tables) with(s *settings.Settings, home string) *tables {
	glob := func(name string) pathGlob { return newPathGlob(tableForm(cleanPath(name), home)) }
	var own []pathRule
	for _, aim := range events.Aims {
		rule := pathRule{Aim: aim, Cause: "a path of " + ownCause(aim)}
		for _, name := range s.Aims[string(aim)].Paths {
			rule.Paths = append(rule.Paths, glob(name), glob(name+"/**"))
		}
		own = append(own, rule)
	}
	if s.Home != "" {
		files := pathGlobs{glob(s.Home.ConfigPath()), glob(s.LogPath()), glob(s.StatePath("**"))}
		if !within(home, cleanPath(string(s.Home))) {
			files = append(files, glob(s.Home.Path("**")))
		}
		own = append(own, pathRule{Aim: events.Guards, Cause: "tripwire's own files", Paths: files})
	}
	t.Paths = slices.Concat(own, t.Paths)
	slices.SortStableFunc(t.Paths, func(a, b pathRule) int {
		return slices.Index(events.Aims, a.Aim) - slices.Index(events.Aims, b.Aim)
	})
	return &t
}

func invert(byRole map[role]words) map[string]role {
	roles := map[string]role{}
	for r, names := range byRole {
		for _, name := range names {
			roles[name] = r
		}
	}
	return roles
}
