package claude

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// archives adds Claude Desktop's sessions, each of which has a config folder of its own beside the user's files.
func archives(dir string) []host.Archive {
	all := []host.Archive{{Root: dir, Pattern: "projects/**"}}
	desktop := func(root, under string) {
		for _, session := range []string{"/*/*/*", "/*/*/agent/*"} {
			all = append(all, host.Archive{Root: root, Pattern: under + "Claude/local-agent-mode-sessions" + session + "/.claude/projects/**"})
		}
	}
	if user, err := os.UserHomeDir(); err == nil {
		desktop(filepath.Join(user, "Library", "Application Support"), "")
		desktop(filepath.Join(user, "AppData", "Local", "Packages"), "Claude_*/LocalCache/Roaming/") // From the Microsoft Store.
	}
	if config, err := os.UserConfigDir(); err == nil {
		desktop(config, "")
	}
	return all
}

// transcripts leaves out what a model, a tool or another program keeps among them.
type transcripts struct{ jsonl.Decoder }

func (t transcripts) Holds(path string) bool {
	isNote := slices.Contains([]string{".wakatime", ".json", ".md", ".txt"}, filepath.Ext(path)) || strings.HasPrefix(filepath.Base(path), "._")
	inProject := withinProjects(path)
	return t.Decoder.Holds(path) && !isNote && !strings.Contains(inProject, "/memory/") && !strings.Contains(inProject, "/tool-results/")
}

// withinProjects returns the part of a path that starts at its project's folder, with slashes.
func withinProjects(path string) string {
	path = filepath.ToSlash(path)
	if _, rest, ok := strings.Cut(path, "/.claude/projects/"); ok {
		return rest
	}
	_, rest, _ := strings.Cut(path, "/projects/")
	return rest
}

// startFolder returns where a session was started, given its transcript's first
// cwd. A subagent or a fork begins wherever the session had got to, but the
// project's folder is still named for the start.
func startFolder(transcript, cwd string) string {
	project, _, _ := strings.Cut(withinProjects(transcript), "/")
	for dir := cwd; dir != ""; dir = dir[:max(strings.LastIndexAny(dir, `/\`), 0)] {
		if projectName(dir) == project {
			return dir
		}
	}
	return cwd
}

func projectName(dir string) string {
	return strings.Map(func(c rune) rune {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' {
			return c
		}
		return '-'
	}, dir)
}

// recentWrite is how lately a transcript must have been written to be taken as the live one.
const recentWrite = 5 * time.Second

// realTranscript returns the file that a session is written to. In a worktree or
// after a resume, the one that a payload names can be missing, or no longer grow.
func realTranscript(given, session string, moment host.Moment) string {
	name := filepath.Base(session) + ".jsonl"
	isLive := filepath.Base(given) == name && time.Since(store.StampOf(given).Modified()) < recentWrite
	if session == "" || moment == host.SessionStart || moment == host.MidTurn && isLive {
		return given
	}
	projects := filepath.Dir(filepath.Dir(given))
	if filepath.Base(projects) != "projects" {
		dir, _ := Host.ConfigDir()
		projects = filepath.Join(dir, "projects")
	}
	best, written := given, time.Unix(0, 0)
	if filepath.Base(given) == name {
		written = store.StampOf(given).Modified()
	}
	folders, _ := os.ReadDir(projects) // A scan names a folder that cannot be listed.
	for _, folder := range folders {
		path := filepath.Join(projects, folder.Name(), name)
		if modified := store.StampOf(path).Modified(); modified.After(written) {
			best, written = path, modified
		}
	}
	return best
}

// transcriptsOf returns where the session of a payload is written, and the file of the agent that it is from.
func transcriptsOf(p host.Payload, event host.Event) (all host.Transcripts, own string) {
	all.Paths = event.Paths
	own = realTranscript(p.Text(fields.Transcript), event.Session, event.Moment)
	if own == "" {
		return all, ""
	}
	if own != p.Text(fields.Transcript) {
		all.Paths = slices.Insert(all.Paths, 0, own)
	}
	all.Subagents = filepath.Join(strings.TrimSuffix(own, ".jsonl"), "subagents")
	if p.Has(fields.AgentID) {
		own = filepath.Join(all.Subagents, "agent-"+filepath.Base(p.Text(fields.AgentID))+".jsonl")
	}
	if !slices.Contains(all.Paths, own) {
		all.Paths = append(all.Paths, own)
	}
	return all, own
}
