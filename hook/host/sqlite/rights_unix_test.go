//go:build unix

package sqlite

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
)

const nobody = 65534

// rights are those of a host's folder and files while they are scanned.
type rights struct {
	folder, files fs.FileMode
	anothers      bool // They belong to another user.
}

// scanWith scans as an ordinary user, and wants the host's folder left as it was.
func scanWith(m *hosttest.Machine, r rights) error {
	dir, user, isRoot := filepath.Dir(m.Path), os.Getenv("HOME"), os.Geteuid() == 0
	if r.anothers && !isRoot {
		m.T.Skip("only root can be two users")
	}
	before := contents(m, dir)
	set := func(folder, files fs.FileMode) {
		m.Check(os.Chmod(dir, 0o700))
		for name := range before {
			m.Check(os.Chmod(filepath.Join(dir, name), files))
		}
		m.Check(os.Chmod(dir, folder))
	}
	set(r.folder, r.files)
	if isRoot {
		m.Check(os.Chmod(filepath.Dir(user), 0o755))
		m.Check(filepath.WalkDir(user, func(path string, _ fs.DirEntry, err error) error {
			if r.anothers && path == dir {
				return fs.SkipDir
			}
			m.Check(err)
			return os.Chown(path, nobody, nobody)
		}))
		m.Check(syscall.Seteuid(nobody))
	}
	_, err := m.TryScan()
	if isRoot {
		m.Check(syscall.Seteuid(0))
	}
	set(0o700, 0o600)
	if after := contents(m, dir); !maps.Equal(before, after) {
		m.T.Errorf("the folder was %x, and is %x", before, after)
	}
	return err
}

func TestAnyStoreThatMayBeReadIsReadAndLeftAlone(t *testing.T) {
	for whose, r := range map[string]rights{
		"own":                  {0o700, 0o600, false},
		"read-only folder":     {0o500, 0o600, false},
		"all read-only":        {0o500, 0o400, false},
		"another's":            {0o755, 0o644, true},
		"another's, in a pool": {0o777, 0o644, true},
		"another's, shared":    {0o777, 0o666, true},
	} {
		for state, leave := range map[string]func(*hosttest.Machine, *writer){
			"just begun": nil,
			"live":       func(_ *hosttest.Machine, w *writer) { w.write("SELECT 1 FROM call") },
			"closed":     func(_ *hosttest.Machine, w *writer) { w.exit() },
			"crashed":    func(_ *hosttest.Machine, w *writer) { w.crash() },
			"no index":   func(m *hosttest.Machine, w *writer) { w.crash(); m.Check(os.Remove(m.Path + indexSuffix)) },
			"no index, and a WAL of junk": func(m *hosttest.Machine, w *writer) {
				w.exit()
				m.Check(os.WriteFile(m.Path+walSuffix, make([]byte, 9000), 0o600))
			},
		} {
			t.Run(whose+"/"+state, func(t *testing.T) {
				m := newMachine(t, nil)
				w := startWriter(m)
				w.write(refused("c1"))
				if leave != nil {
					leave(m, w)
				}
				m.Check(scanWith(m, r))
				m.Want(hosttest.CallID, "c1")

				startWriter(m).write(refused("c2"))
				m.Check(scanWith(m, r))
				m.Want(hosttest.CallID, "c1", "c2")
				m.WantWarnings()
			})
		}
	}
}

func TestAStoreThatMayNotBeReadIsToldUntilItMay(t *testing.T) {
	for name, r := range map[string]rights{"files": {0o755, 0, false}, "folder": {0, 0o644, false}, "another's": {0o755, 0o600, true}} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, nil)
			startWriter(m).write(refused("c1"))
			if scanWith(m, r) == nil {
				t.Error("the scan succeeded")
			}
			m.WantWarnings("permission denied")
			m.Check(scanWith(m, rights{0o755, 0o644, r.anothers}))
			m.Want(hosttest.CallID, "c1")
			m.WantWarnings()
		})
	}
}
