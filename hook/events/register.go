package events

import (
	"os"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// The register, in the home folder, lists each log that was ever begun from
// there. It shows that a log is gone whole, or that events_file has changed.

func (l *Log) registerPath() string { return l.settings.Home.Path("known-logs") }

func (l *Log) registered() []string {
	data, _ := os.ReadFile(l.registerPath()) // No file, no logs.
	paths := strings.FieldsFunc(string(data), func(c rune) bool { return c == '\n' })
	for i, path := range paths {
		paths[i] = l.settings.Home.Resolve(path)
	}
	return paths
}

func (l *Log) isRegistered() bool { return slices.Contains(l.registered(), l.path) }

// register may fail, which costs only those two warnings. A path in the folder
// is kept relative, so that the folder can be moved.
func (l *Log) register() {
	if file, err := store.OpenToAppend(l.registerPath()); err == nil {
		_, _ = file.WriteString(strings.TrimPrefix(l.path, string(l.settings.Home)+string(os.PathSeparator)) + "\n")
		_ = file.Close()
	}
}

// Former returns the newest seq of each other log that this folder has had, by path.
func (l *Log) Former() map[string]uint64 {
	former := map[string]uint64{}
	for _, path := range l.registered() {
		if path != l.path {
			t, _ := Open(l.settings.WithLog(path)).readTip()
			former[path] = t.Seq
		}
	}
	return former
}
