package install

import (
	"errors"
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

// writeFile keeps the file's links, mode and owner.
func writeFile(path string, f file) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if !f.exists {
		return os.Remove(path)
	}
	if f.bom {
		f.text = byteOrderMark + f.text
	}
	if err := os.MkdirAll(filepath.Dir(path), store.DirMode); err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil {
		if done, err := replace(path, old, f.text); done || err != nil {
			return err
		}
	}
	return os.WriteFile(path, []byte(f.text), store.FileMode)
}

// replace swaps the file in one step, as a host may be reading it. It is not done
// where only a write in place will do: for a hard link, a mount or another's file.
func replace(path string, old fs.FileInfo, text string) (done bool, err error) {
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
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return false, err
	}
	return alike && os.Rename(temp.Name(), path) == nil, nil
}

// lineEnding returns the one that the text uses.
func lineEnding(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// wholeFile is a part that is a file of our own. Once edited, it is the owner's.
type wholeFile string

func (w wholeFile) add(text string, _ *claims) (string, error) {
	if text == "" {
		return string(w), nil
	}
	if !w.is(text) {
		return "", skipped{"it has other content"}
	}
	return text, nil
}

func (w wholeFile) remove(text string, _ *claims) (string, error) {
	if w.is(text) {
		return "", nil
	}
	return text, nil
}

func (w wholeFile) is(text string) bool { return strings.ReplaceAll(text, "\r\n", "\n") == string(w) }
