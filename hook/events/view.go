package events

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// view is the log's files at one moment, oldest first, taken without the lock.
// Every row up to its tip is in them, and perhaps some later ones.
type view struct {
	tip   tip
	files []logFile
	live  *os.File // Held open, so that a rotation cannot swap it. Nil if there is none.
}

type logFile struct {
	path string
	info fs.FileInfo
	live bool
}

func (f logFile) name() string { return filepath.Base(f.path) }

// place is a byte in a view.
type place struct {
	file   int
	offset int64
}

// errMoved means that retention took or renamed a file after the view was made.
var errMoved = errors.New("the log's files keep moving")

// look must keep its order: the tip, the live file, then the rotated ones.
func (l *Log) look() (*view, error) {
	v := &view{}
	v.tip, _ = l.readTip()
	liveInfo, err := v.openLive(l.path)
	if err == nil {
		v.files, err = l.rotatedFiles()
	}
	if err != nil {
		v.close()
		return nil, err
	}
	if v.live != nil {
		// If it was rotated since we opened it, it is in the list already.
		if i := slices.IndexFunc(v.files, func(f logFile) bool { return os.SameFile(f.info, liveInfo) }); i >= 0 {
			v.files = v.files[:i]
		}
		v.files = append(v.files, logFile{path: l.path, info: liveInfo, live: true})
	}
	if later, ok := l.readTip(); ok {
		v.tip.First = later.First
	}
	return v, nil
}

func (v *view) openLive(path string) (fs.FileInfo, error) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil, ignoreMissing(err)
	}
	file, err := store.Open(path)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	v.live = file
	return file.Stat()
}

func (l *Log) rotatedFiles() ([]logFile, error) {
	dir := filepath.Dir(l.path)
	entries, err := os.ReadDir(dir)
	var files []logFile
	for _, entry := range entries {
		if _, ok := l.stampOf(entry.Name()); !ok || !entry.Type().IsRegular() {
			continue
		}
		if info, err := entry.Info(); err == nil {
			files = append(files, logFile{path: filepath.Join(dir, entry.Name()), info: info})
		}
	}
	return files, ignoreMissing(err)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (v *view) close() {
	if v.live != nil {
		_ = v.live.Close()
	}
}

// open returns one of the files, and the way to let go of it.
func (v *view) open(i int) (file *os.File, release func(), err error) {
	if v.files[i].live {
		return v.live, func() {}, nil
	}
	file, err = store.Open(v.files[i].path)
	if errors.Is(err, fs.ErrNotExist) {
		err = errMoved
	}
	return file, func() { _ = file.Close() }, err
}
