package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// maxFileBytes is generous because Claude Code keeps its state beside its MCP servers.
const maxFileBytes = 64 << 20

const byteOrderMark = "\uFEFF"

// file is another program's file. Unlike store.ReadText, it can be written back byte for byte.
type file struct {
	exists, bom bool
	text        string
}

func readFile(path string) (file, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return file{}, nil
	case err != nil:
		return file{}, cause(err)
	case !info.Mode().IsRegular():
		return file{}, errors.New("not a regular file")
	case info.Size() > maxFileBytes:
		return file{}, errors.New("larger than the limit of 64 MiB")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return file{}, cause(err)
	}
	text, bom := strings.CutPrefix(string(data), byteOrderMark)
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return file{}, errors.New("not UTF-8 text; save it as UTF-8")
	}
	return file{exists: true, bom: bom, text: text}, nil
}

// ReadText returns the text of a host's file, which is empty if there is none. Its error names the file.
func ReadText(path string) (string, error) {
	f, err := readFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return f.text, nil
}

// cause drops the path, which the caller names.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// writable keeps a rename from getting around a file's own permissions.
func writable(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode()&0o222 == 0 {
		return errors.New("it is read-only; make it writable, or make the edit that --dry-run shows")
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return cause(err)
	}
	return f.Close()
}

// errChanged means that a file is no longer what a plan was made from.
var errChanged = errors.New("another program keeps changing it; try again")

// holds returns errChanged unless the file at path is f.
func holds(path string, f file) error {
	now, err := readFile(path)
	if err == nil && now != f {
		return errChanged
	}
	return err
}

// writeFile turns a file from before into after, and keeps its links, mode and owner.
// If another program has saved it meanwhile, that stays, and the error is errChanged.
func writeFile(path string, before, after file) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if after.bom {
		after.text = byteOrderMark + after.text
	}
	if before.exists && after.exists {
		if done, err := replace(path, before, after.text); done || err != nil {
			return err
		}
	}
	if err := holds(path, before); err != nil {
		return err
	}
	if !after.exists {
		return os.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), store.DirMode); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(after.text), store.FileMode)
}

// replace swaps the file in one step, as a host may be reading it. It is not done
// where only a write in place will do: for a hard link, a mount or another's file.
func replace(path string, before file, text string) (done bool, err error) {
	old, err := os.Stat(path)
	if err != nil {
		return false, errChanged
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".tripwire-*")
	if errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer os.Remove(temp.Name())
	_, err = temp.WriteString(text)
	alike := standIn(temp, old)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil || !alike {
		return false, err
	}
	// The wait for the disk is long, so the look for a change comes after it.
	if err := holds(path, before); err != nil {
		return false, err
	}
	if swap(temp.Name(), path) != nil {
		return os.Rename(temp.Name(), path) == nil, nil
	}
	// A swap shows what it displaced, so even a save in the last instant can be put back.
	if err := holds(temp.Name(), before); err != nil {
		return false, errors.Join(err, os.Rename(temp.Name(), path))
	}
	return true, nil
}
