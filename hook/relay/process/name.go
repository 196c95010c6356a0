package process

import (
	"path/filepath"
	"slices"
	"strings"
)

// Name returns what the program at a path is called, without the ending that Windows gives it.
func Name(path string) string {
	name, ending := filepath.Base(path), filepath.Ext(path)
	if slices.Contains([]string{".exe", ".cmd", ".bat"}, strings.ToLower(ending)) {
		return strings.TrimSuffix(name, ending)
	}
	return name
}
