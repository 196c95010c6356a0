package aim

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

//go:embed tables/*.jsonc
var tableFiles embed.FS

// tables holds the files in tables/, each of which explains its own members.
type tables struct {
	Paths                                             []pathRule
	Temporary, Devices, Scratch, Precious, Fixtures   pathGlobs
	Metadata, Loopback                                words
	Variables                                         map[string]string
	SecretNames, PublicNames, SecretSearches, Loaders words

	Programs   []*program
	Commands   []*commandRule
	Tools      []toolRule
	Keys       map[role]words
	KeyEndings map[role]words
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
		content, err := hujson.Standardize(content)
		if err == nil {
			err = json.Unmarshal(content, into)
		}
		if err != nil {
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

// words is a list that a table writes with spaces between, in a string or a list of strings.
type words []string

func (w *words) UnmarshalJSON(list []byte) error {
	for i, part := range strings.Split(string(list), `"`) {
		if i%2 == 1 {
			*w = append(*w, strings.Fields(part)...)
		}
	}
	return nil
}

func (gs *pathGlobs) UnmarshalJSON(list []byte) error {
	var globs words
	err := globs.UnmarshalJSON(list)
	for _, glob := range globs {
		*gs = append(*gs, newPathGlob(glob))
	}
	return err
}

// match reports whether any of the words, as a glob, matches name.
func (w words) match(name string) bool {
	return slices.ContainsFunc(w, func(glob string) bool { return matchGlob(glob, name) })
}

// matchWord matches name against globs that are joined by |, in which * crosses slashes too.
func matchWord(globs, name string) bool {
	for glob := range strings.SplitSeq(globs, "|") {
		if matchGlob(glob, name) {
			return true
		}
	}
	return false
}

func matchGlob(glob, name string) bool {
	for i := range len(glob) {
		if c := glob[i]; c == '*' || c == '?' || c == '[' {
			if len(name) > maxPath {
				return false
			}
			matched, _ := path.Match(strings.ReplaceAll(glob[i:], "/", "\x00"), strings.ReplaceAll(name[i:], "/", "\x00"))
			return matched
		}
		if i == len(name) || glob[i] != name[i] {
			return false
		}
	}
	return len(glob) == len(name)
}

// A term is a part of a rule's pattern: globs, one of which must match, or with ! none.
type term struct {
	globs   words
	negated bool
}

type terms []term

func (ts *terms) UnmarshalText(pattern []byte) error {
	for field := range strings.FieldsSeq(string(pattern)) {
		globs, negated := strings.CutPrefix(field, "!")
		*ts = append(*ts, term{strings.Split(globs, "|"), negated})
	}
	return nil
}

// holds reports whether the term is true of a set of words.
func (t term) holds(set []string) bool { return slices.ContainsFunc(set, t.globs.match) != t.negated }
