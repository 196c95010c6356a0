package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Save writes a page to a file that only its owner can read, in one step.
func Save(from listing.Source, path string, html []byte) error {
	if from.Files != nil && slices.ContainsFunc(from.Files.Paths, func(read string) bool { return store.SameFile(path, read) }) {
		return fmt.Errorf("%s has the rows; choose another name for the page", path)
	}
	if s := from.Settings; store.SameFile(path, s.LogPath()) || store.SameFile(path, s.Home.ConfigPath()) {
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
