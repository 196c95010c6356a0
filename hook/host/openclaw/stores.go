package openclaw

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/sqlite"
	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/hook/install/edit"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const databaseName = "openclaw-agent.sqlite"

// The usual places, as patterns under a state folder.
const (
	usualDatabases = "agents/*/agent/" + databaseName
	usualFiles     = "agents/*/sessions/*.jsonl*"
)

// archives has the stores in their usual places, and wherever session.store has moved them.
func archives(dir string) (found []host.Archive) {
	states := []string{dir}
	for _, pattern := range []string{usualDatabases, usualFiles} {
		found = append(found, host.Archive{Root: dir, Pattern: pattern})
		if filepath.Base(dir) == folderName { // Beside it lie the folders of --profile.
			found = append(found, host.Archive{Root: filepath.Dir(dir), Pattern: folderName + "-*/" + pattern})
		}
	}
	if filepath.Base(dir) == folderName {
		profiles, _ := fs.Glob(os.DirFS(filepath.Dir(dir)), folderName+"-*") // Only a bad pattern fails.
		for _, name := range profiles {
			states = append(states, filepath.Join(filepath.Dir(dir), name))
		}
	}
	for _, state := range states {
		for _, path := range movedDatabases(state) {
			found = append(found, host.Archive{Root: filepath.Dir(path), Pattern: literally.Replace(filepath.Base(path))})
		}
		found = append(found, movedFiles(state, filepath.Join(state, configName))...)
	}
	return append(found, movedFiles(dir, os.Getenv(configVariable))...)
}

// literally makes a name into a pattern that fits only itself.
var literally = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// stateDatabase is the one that all the agents of a state folder share.
func stateDatabase(state string) string { return filepath.Join(state, "state", "openclaw.sqlite") }

// registry is what a state database said of the agents' databases.
type registry struct {
	file, journal store.Stamp
	moved         []string
}

// registries saves a watcher from asking again while nothing is written.
var registries = struct {
	sync.Mutex
	byState map[string]registry
}{byState: map[string]registry{}}

// movedDatabases returns those that lie outside the usual places. OpenClaw lists each that it has
// opened, so no config need be understood, and one that session.store named earlier is found too.
func movedDatabases(state string) []string {
	path := stateDatabase(state)
	now := registry{file: store.StampOf(path), journal: store.StampOf(eventTable.Journal(path))}
	registries.Lock()
	known, asked := registries.byState[state]
	registries.Unlock()
	if asked && known.file == now.file && known.journal == now.journal {
		return known.moved
	}
	var err error
	if now.moved, err = listMoved(state); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return append(slices.Clip(known.moved), path) // See [unreadableLists].
	}
	registries.Lock()
	defer registries.Unlock()
	registries.byState[state] = now
	return now.moved
}

func listMoved(state string) (moved []string, err error) {
	rows, err := sqlite.Select(stateDatabase(state), "agent_databases",
		`SELECT json_group_array(DISTINCT path) AS paths FROM agent_databases WHERE replace(path, ?, '') NOT GLOB ?`,
		state+string(filepath.Separator), strings.ReplaceAll(usualDatabases, "/", "?"))
	for _, row := range rows {
		for _, listed := range gjson.Parse(row.Text("paths")).Array() {
			if !filepath.IsAbs(listed.Str) {
				listed.Str = filepath.Join(state, listed.Str)
			}
			moved = append(moved, listed.Str)
		}
	}
	return moved, err
}

// unreadableLists is the format of a state database whose list could not be read. That
// stands in for the stores that it names, so the owner is told as of any other store.
type unreadableLists struct{}

func (unreadableLists) Holds(path string) bool {
	return path == stateDatabase(filepath.Join(path, "..", ".."))
}

func (unreadableLists) Read(path string, _ host.Checkpoint, _ *host.Reading) (host.Checkpoint, error) {
	_, err := listMoved(filepath.Join(path, "..", ".."))
	return nil, err
}

// stateOf returns the state folder that an agent's database belongs to.
func stateOf(database string) string {
	registries.Lock()
	defer registries.Unlock()
	for state, known := range registries.byState {
		if slices.Contains(known.moved, database) {
			return state
		}
	}
	state := filepath.Join(database, "..", "..", "..", "..")
	if database != filepath.Join(state, "agents", filepath.Base(filepath.Join(database, "..", "..")), "agent", databaseName) {
		state, _ = (&host.Host{Folder: stateFolder}).ConfigDir() // It is looked at with no listing, as by show.
	}
	return state
}

// movedFiles returns where a config has older releases write their JSONL: beside the file that session.store names.
// It passes over a relative path, which depends on where the gateway was started.
func movedFiles(state, config string) []host.Archive {
	if config == "" {
		return nil
	}
	text, _ := install.ReadText(expandTilde(config)) // OpenClaw cannot use one that cannot be read.
	if !strings.Contains(text, "store") {
		return nil
	}
	root, _ := edit.ParseJSON5(text)
	index := expandTilde(root.At("session", "store").Text())
	if !filepath.IsAbs(index) {
		return nil
	}
	const agent = "{agentId}"
	top, pattern := filepath.Dir(index), "*.jsonl*"
	for strings.Contains(top, agent) {
		top, pattern = filepath.Dir(top), strings.ReplaceAll(literally.Replace(filepath.Base(top)), agent, "*")+"/"+pattern
	}
	if filepath.Join(top, pattern) == filepath.Join(state, usualFiles) {
		return nil
	}
	return []host.Archive{{Root: top, Pattern: pattern}}
}

// expandTilde goes by OpenClaw's own home, if that is set.
func expandTilde(path string) string { return settings.ExpandTilde(path, os.Getenv(homeVariable)) }
