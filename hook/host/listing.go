package host

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// listed is one version of one transcript.
type listed struct {
	host     *Host
	path     string
	size     int64
	modified int64
}

// list finds the transcripts under a folder, which may not exist.
func (h *Host) list(dir string) (found []listed, troubles []error) {
	// The separator makes it follow a folder that is a link.
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".jsonl") {
			var info fs.FileInfo
			if info, err = os.Stat(path); err == nil && info.Mode().IsRegular() {
				found = append(found, listed{h, path, info.Size(), info.ModTime().UnixNano()})
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			troubles = append(troubles, err)
		}
		return nil
	})
	return found, troubles
}

// listAll finds every transcript of the host.
func (h *Host) listAll() (all []listed, troubles []error) {
	all, troubles = h.listIn(h.Profile())
	for i := 1; i < len(h.profiles); i++ {
		found, unlisted := h.listIn(h.profiles[i])
		all, troubles = append(all, found...), append(troubles, unlisted...)
	}
	return all, troubles
}

func (h *Host) listIn(profile Profile) (all []listed, troubles []error) {
	root, err := h.In(profile).ConfigDir()
	if err != nil {
		return nil, []error{err}
	}
	for _, archive := range h.archives {
		dirs, _ := fs.Glob(os.DirFS(root), archive)
		for _, dir := range dirs {
			found, unlisted := h.list(filepath.Join(root, dir))
			all, troubles = append(all, found...), append(troubles, unlisted...)
		}
	}
	return all, troubles
}

// version stands for a transcript's path, size and time.
type version [8]byte

func (l listed) version() version {
	text := binary.BigEndian.AppendUint64([]byte(l.path), uint64(l.size))
	sum := sha256.Sum256(binary.BigEndian.AppendUint64(text, uint64(l.modified)))
	return version(sum[:8])
}

// swept is the set of versions that a scan has read to the end. With it, the
// next scan opens neither an unchanged transcript nor its cursor.
type swept map[version]bool

func (h *Host) sweptPath(s *settings.Settings) string { return h.cursorDir(s) + ".swept" }

func (h *Host) loadSwept(s *settings.Settings) swept {
	data, _ := os.ReadFile(h.sweptPath(s)) // Without it, the cursors are asked.
	versions := make(swept, len(data)/len(version{}))
	for chunk := range slices.Chunk(data, len(version{})) {
		if len(chunk) == len(version{}) {
			versions[version(chunk)] = true
		}
	}
	return versions
}

// saveSwept may fail, at the cost of time only.
func (h *Host) saveSwept(s *settings.Settings, all []listed, done swept) {
	var data []byte
	for _, l := range all {
		if v := l.version(); done[v] {
			data = append(data, v[:]...)
		}
	}
	_ = store.ReplaceCache(h.sweptPath(s), data)
}

// pruneCursors removes those of transcripts that are long gone. A young one
// stays, since a hook may have been given a transcript that no scan lists.
func (h *Host) pruneCursors(s *settings.Settings, all []listed) {
	const grace = 30 * 24 * time.Hour
	entries, _ := os.ReadDir(h.cursorDir(s))
	if len(entries) <= len(all) {
		return
	}
	wanted := make(map[string]bool, len(all))
	for _, l := range all {
		wanted[cursorName(l.path)] = true
	}
	for _, entry := range entries {
		if wanted[entry.Name()] {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > grace {
			_ = os.Remove(filepath.Join(h.cursorDir(s), entry.Name()))
		}
	}
}
