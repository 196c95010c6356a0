package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Save writes a page to a file that only its owner can read, in one step.
func Save(s *settings.Settings, path string, html []byte) error {
	if store.SameFile(path, s.LogPath()) || store.SameFile(path, s.Home.ConfigPath()) {
		return fmt.Errorf("%s is tripwire's own file; choose another name for the page", path)
	}
	var err error
	if info, statErr := os.Lstat(path); statErr == nil && !info.Mode().IsRegular() {
		err = os.WriteFile(path, html, store.FileMode) // A rename would replace the link, pipe or device itself.
	} else {
		err = store.Replace(path, html)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, pathErr.Err) // Its own path may be a temporary one.
	}
	return err
}
