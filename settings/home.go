package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Home is the absolute path of the folder that holds everything.
type Home string

// FindHome returns flag if it is set, else TRIPWIRE_HOME, else ~/.tripwire.
func FindHome(flag string) (Home, error) {
	dir := flag
	if dir == "" {
		dir = os.Getenv("TRIPWIRE_HOME")
	}
	if dir == "" {
		return DefaultHome()
	}
	dir, err := filepath.Abs(ExpandTilde(dir, ""))
	return Home(dir), err
}

// DefaultHome returns ~/.tripwire.
func DefaultHome() (Home, error) {
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set TRIPWIRE_HOME or pass --home", err)
	}
	return Home(filepath.Join(user, ".tripwire")), nil
}

// Path returns a path inside the folder.
func (h Home) Path(elem ...string) string {
	return filepath.Join(string(h), filepath.Join(elem...))
}

// ConfigPath returns where the config file is, or would be.
func (h Home) ConfigPath() string { return h.Path("config.jsonc") }

// Resolve makes a path from the config absolute: a relative one is under the folder.
func (h Home) Resolve(path string) string {
	if path = ExpandTilde(path, ""); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return h.Path(path)
}

// ExpandTilde does what a shell would, since config files and hosts have none. An empty home is the user's.
func ExpandTilde(path, home string) string {
	rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if home == "" {
		home, _ = os.UserHomeDir() // Without one, the path stays as it is.
	}
	if !ok || home == "" {
		return path
	}
	return filepath.Join(home, rest)
}
