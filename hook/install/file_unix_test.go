//go:build unix

package install

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/agent-tripwire/tripwire/settings/store"
)

func TestWritingKeepsLinksModeOwnerAndMark(t *testing.T) {
	for name, link := range map[string]func(string, string) error{"symlink": os.Symlink, "hard link": os.Link} {
		dir := t.TempDir()
		dotfile, path := filepath.Join(dir, "dotfile"), filepath.Join(dir, "settings.json")
		if err := errors.Join(os.WriteFile(dotfile, []byte(byteOrderMark+"old"), 0o600), os.Chmod(dotfile, 0o664), link(dotfile, path)); err != nil {
			t.Fatal(err)
		}
		_ = os.Chown(dotfile, 65534, 65534) // Only root can.
		before := must[os.FileInfo](t)(os.Stat(dotfile))
		f := must[file](t)(readFile(path))
		longer := f
		longer.text += " and new"
		if err := writeFile(path, f, longer); err != nil {
			t.Fatal(err)
		}
		after, content := must[os.FileInfo](t)(os.Stat(dotfile)), must[[]byte](t)(os.ReadFile(dotfile))
		if string(content) != byteOrderMark+"old and new" || !store.SameFile(dotfile, path) || after.Mode() != before.Mode() ||
			after.Sys().(*syscall.Stat_t).Uid != before.Sys().(*syscall.Stat_t).Uid {
			t.Errorf("%s: %q, %v", name, content, after.Mode())
		}
	}
}
