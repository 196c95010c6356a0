package hook

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	// worktreeTimeout bounds the look at a folder, which may be on a dead mount.
	worktreeTimeout = 250 * time.Millisecond
	// maxLooksHung bounds the time that many folders on such a mount can cost.
	maxLooksHung   = 4
	maxFoldersKept = 10_000
)

// projects remembers the project of each folder. Its zero value is ready for use.
type projects struct {
	mu    sync.Mutex
	names map[string]string
	looks atomic.Int32 // That have not ended.
}

// nameOf returns the last element of a folder or, for a git worktree, of its
// repository. The folder may be from another system, or gone.
func (p *projects) nameOf(folder string) string {
	if folder == "" {
		return ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	name, ok := p.names[folder]
	if ok {
		return name
	}
	name = projectIn(p.repositoryInTime(folder))
	if p.names == nil || len(p.names) == maxFoldersKept {
		p.names = map[string]string{}
	}
	p.names[folder] = name
	return name
}

// repositoryInTime is repositoryOf, or the folder if the disk does not answer.
func (p *projects) repositoryInTime(folder string) string {
	if p.looks.Load() >= maxLooksHung {
		return folder
	}
	p.looks.Add(1)
	found := make(chan string, 1)
	go func() {
		repository := repositoryOf(folder)
		p.looks.Add(-1)
		found <- repository
	}()
	select {
	case repository := <-found:
		return repository
	case <-time.After(worktreeTimeout):
		return folder
	}
}

// repositoryOf returns the repository that a folder is a worktree of, or else the folder.
func repositoryOf(folder string) string {
	if !filepath.IsAbs(folder) {
		return folder
	}
	for dir := filepath.Clean(folder); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		link := filepath.Join(dir, ".git")
		if _, err := os.Stat(link); err != nil {
			continue
		}
		text, _ := store.ReadText(link) // In a repository it is a folder, and gives no text.
		gitDir := slashed(strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:")))
		if path.Base(path.Dir(gitDir)) != "worktrees" {
			break
		}
		if !filepath.IsAbs(gitDir) {
			gitDir = path.Join(slashed(dir), gitDir)
		}
		common := path.Dir(path.Dir(gitDir))
		if strings.HasPrefix(path.Base(common), ".") { // .git, or .bare
			return path.Dir(common)
		}
		return strings.TrimSuffix(common, ".git")
	}
	return folder
}

// projectIn goes by the path alone. Agents remove their worktrees when they are
// done, but keep them in places that show the repository.
func projectIn(folder string) string {
	folder = path.Clean(slashed(folder))
	for _, inside := range [...]string{"/.claude/worktrees/", "/.gemini/worktrees/", "/.worktrees/"} {
		folder, _, _ = strings.Cut(folder, inside)
	}
	if _, rest, ok := strings.Cut(folder, "/.cursor/worktrees/"); ok {
		folder, _, _ = strings.Cut(rest, "/")
	}
	name := path.Base(folder)
	if name == "/" || name == "." || name == ".." || strings.HasSuffix(name, ":") {
		return ""
	}
	return name
}

func slashed(folder string) string { return strings.ReplaceAll(folder, `\`, "/") }
