package install

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Program is the tripwire that hosts are to run. They filter the environment, so
// both paths are written out.
type Program struct {
	Path string        `json:"path"`
	Home settings.Home `json:"home"`
}

// Running returns this program. It keeps a symlink by which it was started, as
// a package manager's link outlives the version that it points to.
func Running(home settings.Home) (Program, error) {
	path, err := os.Executable()
	if err != nil {
		return Program{}, err
	}
	if link, err := exec.LookPath(os.Args[0]); err == nil && store.SameFile(link, path) {
		path, err = filepath.Abs(link)
		return Program{path, home}, err
	}
	return Program{path, home}, nil
}

// Lasting returns an error if the binary is one that `go run` will throw away.
func (p Program) Lasting() error {
	dir := filepath.Dir(p.Path)
	sum, inCache := strings.CutSuffix(filepath.Base(dir), "-d")
	inWork := filepath.Base(dir) == "exe" && strings.Contains(dir, "go-build")
	if inWork || inCache && len(sum) == 64 {
		return errors.New("this binary was made by `go run` and will not last; `go install` it, and run that one")
	}
	return nil
}

// command returns the words that run one of our verbs.
func (p Program) command(args ...string) []string {
	if usual, _ := settings.DefaultHome(); p.Home != usual {
		return slices.Concat([]string{p.Path, "--home", string(p.Home)}, args)
	}
	return slices.Concat([]string{p.Path}, args)
}

// recognise reads a command that runs any tripwire, for it may have moved since
// it was wired. It returns that program and the words from the verb on.
func (p Program) recognise(words []string) (found Program, args []string, ok bool) {
	if len(words) < 2 {
		return Program{}, nil, false
	}
	found.Path, args = words[0], words[1:]
	name := found.Path[strings.LastIndexAny(found.Path, `/\`)+1:]
	if found.Path != p.Path && !strings.Contains(strings.ToLower(name), "tripwire") {
		return Program{}, nil, false
	}
	found.Home, _ = settings.DefaultHome()
	if len(args) > 2 && args[0] == "--home" {
		found.Home, args = settings.Home(args[1]), args[2:]
	}
	return found, args, true
}

// Call is one of our verbs, as a host is to run it.
type Call struct {
	Program Program
	Args    []string
}

// Words returns the program and all its arguments.
func (c Call) Words() []string { return c.Program.command(c.Args...) }

// MadeBy reports whether the words are this call by any tripwire, and returns it as that one's.
func (c Call) MadeBy(words []string) (Call, bool) {
	found, args, ok := c.Program.recognise(words)
	return Call{found, c.Args}, ok && slices.Equal(args, c.Args)
}
