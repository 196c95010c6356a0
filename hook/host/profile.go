package host

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/settings"
)

// Folder says where a host keeps its config.
type Folder struct {
	Name           string // In its parent, which is the user's home,
	Parent         string // or this folder under it.
	Variable       string // The environment variable that moves it.
	ParentVariable string // Failing that, the one that takes the place of its parent.
	FileVariable   string // The one that names its config file, if that can lie elsewhere.
	File           string // That file's usual name in the folder.
	OnWindows      string // Its name in %LOCALAPPDATA%, if that is its usual place there.
}

// Profile is one of a host's config folders, as the absolute path that the host's
// variable holds to choose it. It is empty for the usual folder.
type Profile string

// Variable returns the name of the environment variable that moves the host's folder.
func (h *Host) Variable() string { return cmp.Or(h.Folder.Variable, h.Folder.ParentVariable) }

// Variables returns the names of all that move its folder, its config file or its store.
func (h *Host) Variables() []string {
	names := append([]string{h.Folder.Variable, h.Folder.ParentVariable, h.Folder.FileVariable}, h.Store.Variables...)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// In returns the host as it is in those profiles, whatever the environment says.
// A scan reads them all, and everything else is about the first.
func (h *Host) In(profiles ...Profile) *Host {
	moved := *h
	moved.profiles = profiles
	return &moved
}

// Profile returns the one that the host is in.
func (h *Host) Profile() Profile {
	if len(h.profiles) > 0 {
		return h.profiles[0]
	}
	dir := os.Getenv(h.Variable())
	if parent := os.Getenv(h.Folder.ParentVariable); dir == "" && parent != "" {
		dir = filepath.Join(parent, h.Folder.Name) // The host has both variables.
	}
	if full, err := filepath.Abs(dir); err == nil && dir != "" {
		dir = full
	}
	return Profile(dir)
}

// WithConfigFile returns the host as it is with that [Host.ConfigFile], whatever the environment says.
func (h *Host) WithConfigFile(path string) *Host {
	moved := *h
	moved.configFile = &path
	return &moved
}

// ConfigFile returns the absolute path that the host's FileVariable names. It is empty for the usual file.
func (h *Host) ConfigFile() string {
	if h.configFile != nil {
		return *h.configFile
	}
	path := strings.TrimSpace(os.Getenv(h.Folder.FileVariable))
	if path == "" {
		return ""
	}
	path = settings.ExpandTilde(path, os.Getenv(h.Folder.ParentVariable))
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	if dir, _ := h.ConfigDir(); path == filepath.Join(dir, h.Folder.File) {
		return ""
	}
	return path
}

// ConfigDir returns the absolute path of the host's own folder, which may not exist.
func (h *Host) ConfigDir() (string, error) {
	switch dir := string(h.Profile()); {
	case dir == "" && runtime.GOOS == "windows" && h.Folder.OnWindows != "":
		local, err := os.UserCacheDir()
		return filepath.Join(local, h.Folder.OnWindows), err
	case dir == "":
		user, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		return filepath.Join(user, h.Folder.Parent, h.Folder.Name), nil
	case h.Folder.Variable == "":
		return filepath.Abs(filepath.Join(dir, h.Folder.Name))
	default:
		return filepath.Abs(dir)
	}
}
