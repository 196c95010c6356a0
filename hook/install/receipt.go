package install

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// receipt is what an uninstall cannot read from a file itself: whether it was
// there, which entries are ours, and how its empty lists were written. It is no
// backup, since a copy of a config would be a copy of its secrets.
type receipt struct {
	Path    string   `json:"path"`
	Wrapped bool     `json:"wrapped,omitempty"`
	Created bool     `json:"created,omitempty"`
	Folders []string `json:"folders,omitempty"` // Those that we made.
	Claims  Claims   `json:"claims,omitzero"`
	Owner            // It is zero for a plugin's file, and for one that is wrapped.
	// Mend turns the bare text that has this hash into the original.
	Bare string       `json:"bare"`
	Mend []udiff.Edit `json:"mend,omitempty"`
}

// Owner says whose files a target's are.
type Owner struct {
	Host string `json:"host,omitempty"`
	// Profile is the value of the variable that moved the host's folder, if one did.
	Profile string `json:"profile,omitempty"`
	// ConfigFile is the path that another variable gave its config file, if one did.
	ConfigFile string `json:"config_file,omitempty"`
}

// Owners returns each that has been wired from this home, and not unwired since.
func Owners(home settings.Home) []Owner {
	var owners []Owner
	for _, r := range receipts(home) {
		if r.Host != "" && !slices.Contains(owners, r.Owner) {
			owners = append(owners, r.Owner)
		}
	}
	return owners
}

const receiptFolder = "installed"

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// file returns where the receipt is kept. A host's config has a second one if its servers are wrapped.
func (r *receipt) file(home settings.Home) string {
	return home.Path(receiptFolder, hash(fmt.Sprint(r.Path, r.Wrapped))+".json")
}

// loadReceipt returns a blank receipt if there is none. Uninstall works without.
func (c *config) loadReceipt(home settings.Home) receipt {
	blank := receipt{Path: c.path, Wrapped: c.wrapped != nil}
	if r, err := store.Load[receipt](blank.file(home)); err == nil && r.Path == c.path {
		return r
	}
	return blank
}

// receipts returns all those in a home, by path.
func receipts(home settings.Home) []receipt {
	var all []receipt
	entries, _ := os.ReadDir(home.Path(receiptFolder))
	for _, entry := range entries {
		if r, err := store.Load[receipt](home.Path(receiptFolder, entry.Name())); err == nil {
			all = append(all, r)
		}
	}
	slices.SortFunc(all, func(a, b receipt) int { return strings.Compare(a.Path, b.Path) })
	return all
}

// editedLast reports whether nothing has changed in the file since our edit.
func (c *config) editedLast(home settings.Home) bool {
	r := c.loadReceipt(home)
	now, _ := readFile(c.path) // The plan names a file that cannot be read.
	bare, err := c.bare(now.text, r.Claims)
	return err == nil && hash(bare) == r.Bare
}

// blank reports whether the receipt stands in for one that is not there.
func (r *receipt) blank() bool { return r.Bare == "" }

// note records the way from the bare text back to the original file.
func (r *receipt) note(original file, bare string) {
	r.Created, r.Bare, r.Mend = !original.exists, hash(bare), udiff.Strings(bare, original.text)
	if missing := store.MissingFolders(r.Path); len(missing) > len(r.Folders) {
		r.Folders = missing
	}
}

// inherit takes over the folders that were made for a retired file, and that hold this one too.
func (r *receipt) inherit(retired receipt) {
	for _, dir := range retired.Folders {
		if strings.HasPrefix(r.Path, dir+string(filepath.Separator)) && !slices.Contains(r.Folders, dir) {
			r.Folders = append(r.Folders, dir)
		}
	}
}

// restore returns the original file, unless someone has edited it since.
func (r *receipt) restore(bare file) file {
	if left := strings.TrimSpace(bare.text); r.Created && (left == "" || left == "{}") || r.blank() && left == "" {
		return file{}
	}
	if text, err := udiff.Apply(bare.text, r.Mend); err == nil && hash(bare.text) == r.Bare {
		bare.text = text
	}
	return bare
}

// discard removes receipts, and the folders of ours that are then empty.
func discard(home settings.Home, spent []receipt) (failures error) {
	var folders []string
	for _, r := range spent {
		if err := os.Remove(r.file(home)); !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, err)
			folders = slices.Concat(folders, r.Folders, []string{home.Path(receiptFolder), string(home)})
		}
	}
	slices.Sort(folders)
	for _, dir := range slices.Backward(folders) {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir) // One that holds anything stays.
		}
	}
	return failures
}
