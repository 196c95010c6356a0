package gemini

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const chatsFolder = "chats"

// project finds where a chat's session was started. The chat has only the hash of that.
type project struct {
	chat, hash, hookCwd string

	looked bool
	folder string
	name   string // Of its folder under tmp, unless that is the hash.
}

// of returns the folder for a call or, failing that, the project's name.
func (p *project) of(call host.Call) (folder, name string) {
	if !p.looked {
		p.looked, p.folder = true, cmp.Or(p.onDisk(), p.hookCwd)
	}
	if p.folder == "" && !call.Succeeded {
		p.folder = p.namedIn(call.Said + "\n" + strings.ReplaceAll(call.Arguments, `\\`, `\`))
	}
	if p.folder != "" {
		return p.folder, ""
	}
	return "", p.name
}

// onDisk asks the files in which Gemini lists folders.
func (p *project) onDisk() string {
	at := strings.LastIndex(p.chat, string(filepath.Separator)+chatsFolder+string(filepath.Separator))
	if at < 0 {
		return ""
	}
	own := p.chat[:at]
	if root, _ := store.ReadText(filepath.Join(own, ".project_root")); len(root) > 0 {
		return strings.TrimSpace(string(root))
	}
	if p.name = filepath.Base(own); len(p.name) == hex.EncodedLen(sha256.Size) {
		p.hash, p.name = cmp.Or(p.hash, p.name), ""
	}
	for _, list := range [][2]string{{"projects.json", "projects"}, {"trustedFolders.json", "@this"}} {
		text, _ := store.ReadText(filepath.Join(own, "..", "..", list[0]))
		for folder, name := range gjson.GetBytes(text, list[1]).ForEach {
			if p.name != "" && name.Str == p.name || p.is(folder.Str) {
				return folder.Str
			}
		}
	}
	return ""
}

// namedIn returns the folder if a path in text lies within it. The hash is the proof, so no argument can choose it.
func (p *project) namedIn(text string) string {
	const maxBytes = 2 << 10
	if p.hash == "" {
		return ""
	}
	text = strings.NewReplacer(": ", "\n", ", ", "\n", " or ", "\n", `"`, "\n", "'", "\n").Replace(text[:min(len(text), maxBytes)])
	for path := range strings.SplitSeq(text, "\n") {
		for end := len(path); end > 0; end = strings.LastIndexAny(path[:end], `/\`) {
			if p.is(path[:end]) {
				return strings.Clone(path[:end])
			}
		}
	}
	return ""
}

func (p *project) is(folder string) bool {
	sum := sha256.Sum256([]byte(folder))
	return hex.EncodeToString(sum[:]) == p.hash
}
