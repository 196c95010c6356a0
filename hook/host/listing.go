package host

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// transcript is one version of one file of a host's store.
type transcript struct {
	host   *Host
	format Format
	path   string
	size   int64
	// modified is the later time of the file and its journal.
	modified time.Time
	version  version
}

// version changes when a file or a folder does.
type version uint32

func (v version) with(info fs.FileInfo) version {
	const prime = 0x9E3779B97F4A7C15
	mixed := ((uint64(v)+uint64(info.Size()))*prime + uint64(info.ModTime().UnixNano())) * prime
	return version(mixed>>32) | 1 // Zero is for what was never seen.
}

var errUnknownFormat = errors.New("its format is not known")

// stat returns the transcript at a path as it is now.
func (h *Host) stat(path string) (transcript, error) {
	info, err := os.Stat(path)
	if err != nil {
		return transcript{}, err
	}
	format, known := h.Store.formatOf(path)
	switch {
	case !known:
		return transcript{}, errUnknownFormat
	case !info.Mode().IsRegular():
		return transcript{}, errors.New("it is not a regular file") // Opening a pipe would wait for a writer.
	}
	t := transcript{h, format, path, info.Size(), info.ModTime(), version(0).with(info)}
	if journaled, ok := format.(Journaled); ok {
		if journal, err := os.Stat(journaled.Journal(path)); err == nil {
			t.size, t.version = t.size+journal.Size(), t.version.with(journal)
			if journal.ModTime().After(t.modified) {
				t.modified = journal.ModTime()
			}
		}
	}
	return t, nil
}

// folder is a folder of an archive, with what is left of the archive's pattern.
type folder struct {
	path    string
	pattern []string
	// These are as it was last listed. They are zero if it was not there.
	version  version
	modified time.Time
}

const anyDepth = "**"

// below returns the pattern for an entry, which is empty for a file that fits.
func (f folder) below(name string) (pattern []string, fits bool) {
	if f.pattern[0] == anyDepth {
		return f.pattern, true
	}
	fits, _ = path.Match(f.pattern[0], name)
	return f.pattern[1:], fits
}

// archives returns the top folder of each archive, in each of the host's profiles.
func (h *Host) archives() (tops []folder, err error) {
	if h.Store.Archives == nil {
		return nil, nil
	}
	profiles := h.profiles
	if len(profiles) == 0 {
		profiles = []Profile{h.Profile()}
	}
	seen := map[Archive]bool{}
	for _, profile := range profiles {
		dir, unknown := h.In(profile).ConfigDir()
		if unknown != nil {
			return nil, unknown
		}
		// A host's own files may say where its transcripts are.
		archives, stall := unlessStalled(dir, func(*atomic.Int64) []Archive { return h.Store.Archives(dir) })
		err = cmp.Or(err, stall)
		for _, archive := range archives {
			if seen[archive] {
				continue
			}
			seen[archive] = true
			top := folder{path: archive.Root, pattern: strings.Split(archive.Pattern, "/")}
			for len(top.pattern) > 1 && !strings.ContainsAny(top.pattern[0], "*?[") {
				top.path, top.pattern = filepath.Join(top.path, top.pattern[0]), top.pattern[1:]
			}
			tops = append(tops, top)
		}
	}
	return tops, err
}

// listing is what a walk found.
type listing struct {
	transcripts []transcript
	folders     []folder
	troubles    []trouble
}

// maxStalls ends a walk on a mount that is dead as a whole.
const maxStalls = 3

// walk lists all that is under some folders, which need not exist. It follows
// links, and passes over the paths that known, which may be nil, reports.
func (h *Host) walk(queue []folder, known func(path string) bool) listing {
	var all listing
	followed := map[string]bool{}
	for stalls := 0; len(queue) > 0 && stalls < maxStalls; queue = queue[1:] {
		next := queue[0]
		found, err := unlessStalled(next.path, func(progress *atomic.Int64) entries { return h.list(next, known, progress) })
		if err != nil {
			all.troubles, stalls = append(all.troubles, trouble{h, next.path, err}), stalls+1
			continue
		}
		all.folders = append(all.folders, found.folder)
		all.transcripts, all.troubles = append(all.transcripts, found.transcripts...), append(all.troubles, found.troubles...)
		queue = append(queue, found.subfolders...)
		for target, link := range found.links {
			if !followed[target] {
				followed[target], queue = true, append(queue, link)
			}
		}
	}
	return all
}

// entries is what one folder holds.
type entries struct {
	folder      folder
	transcripts []transcript
	subfolders  []folder
	links       map[string]folder // The subfolders that are links, by where they lead.
	troubles    []trouble
}

func (h *Host) list(f folder, known func(string) bool, progress *atomic.Int64) entries {
	found := entries{folder: folder{path: f.path, pattern: f.pattern}, links: map[string]folder{}}
	info, err := os.Stat(f.path)
	var names []fs.DirEntry
	if err == nil {
		found.folder.version, found.folder.modified = folderVersion(info), info.ModTime()
		names, err = os.ReadDir(f.path)
	}
	found.note(h, f.path, err)
	for _, entry := range names {
		progress.Add(1)
		pattern, fits := f.below(entry.Name())
		full := filepath.Join(f.path, entry.Name())
		if !fits || known != nil && known(full) {
			continue
		}
		target, isLink := linkedFolder(entry, full)
		switch _, held := h.Store.formatOf(full); {
		case len(pattern) > 0 && entry.IsDir():
			found.subfolders = append(found.subfolders, folder{path: full, pattern: pattern})
		case len(pattern) > 0 && isLink:
			if !isWithin(f.path, target) {
				found.links[target] = folder{path: full, pattern: pattern}
			}
		case held && (len(pattern) == 0 || f.pattern[0] == anyDepth):
			t, err := h.stat(full)
			if found.note(h, full, err); err == nil {
				found.transcripts = append(found.transcripts, t)
			}
		}
	}
	return found
}

// note passes over what is merely not there, unless a link says that it should be.
func (e *entries) note(h *Host, path string, err error) {
	if errors.Is(err, fs.ErrNotExist) {
		if _, notLink := os.Readlink(path); notLink != nil {
			return
		}
		err = errors.New("it is a link to something that is gone")
	}
	if err != nil {
		e.troubles = append(e.troubles, trouble{h, path, err})
	}
}

// folderVersion is zero for a folder that changed so lately that a second change could leave it the same time.
func folderVersion(info fs.FileInfo) version {
	const clockTick = 20 * time.Millisecond
	if time.Since(info.ModTime()).Abs() < clockTick {
		return 0
	}
	return version(0).with(info)
}

func linkedFolder(entry fs.DirEntry, path string) (target string, ok bool) {
	if entry.Type().IsRegular() || entry.IsDir() {
		return "", false
	}
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return "", false
	}
	target, err = filepath.EvalSymlinks(path)
	return target, err == nil
}

func isWithin(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// changedOf returns those of some transcripts that have changed, as they are now, and those of some folders that have.
func (h *Host) changedOf(transcripts []transcript, folders []folder) (changed listing) {
	for _, t := range transcripts {
		if now, err := h.stat(t.path); err == nil && now.version != t.version {
			changed.transcripts = append(changed.transcripts, now)
		}
	}
	for _, f := range folders {
		if info, err := os.Stat(f.path); err == nil && version(0).with(info) != f.version {
			changed.folders = append(changed.folders, f)
		}
	}
	return changed
}
