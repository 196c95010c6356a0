package watch

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"

	"github.com/agent-tripwire/tripwire/settings"
)

// fileChanges returns a signal that is raised when something changes in the log's
// folder, in the tripwire folder, or in a folder of that. It returns nil if the
// system has no notifications to spare. They only wake the watcher sooner: a
// network file system sends none, and neither does a folder that was replaced.
func fileChanges(ctx context.Context, s *settings.Settings, tasks *sync.WaitGroup) signal {
	files, err := fsnotify.NewWatcher()
	if err != nil {
		return nil
	}
	home := string(s.Home)
	if files.Add(home) != nil || files.Add(filepath.Dir(s.LogPath())) != nil {
		_ = files.Close()
		return nil
	}
	// The hidden folder has the marks and the like, which wake nobody.
	addFolder := func(path string) {
		if filepath.Dir(path) != home || strings.HasPrefix(filepath.Base(path), ".") {
			return
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			_ = files.Add(path)
		}
	}
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		addFolder(filepath.Join(home, entry.Name()))
	}

	changed := newSignal()
	tasks.Go(func() {
		defer files.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case _, open := <-files.Errors: // There were too many changes to list.
				if !open {
					return
				}
			case event := <-files.Events:
				if event.Has(fsnotify.Create) {
					addFolder(event.Name)
				}
			}
			changed.raise()
		}
	})
	return changed
}
