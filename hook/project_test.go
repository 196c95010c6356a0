package hook

import (
	"path/filepath"
	"testing"

	"github.com/agent-tripwire/tripwire/settings/store"
)

func TestAFoldersProject(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"payments/.git/HEAD":  "",
		"fix-1/.git":          "gitdir: " + filepath.Join(dir, "payments", ".git", "worktrees", "fix-1") + "\n",
		"relative/.git":       "gitdir: ../payments/.git/worktrees/relative\r\n",
		"of-bare/.git":        "gitdir: ../shop.git/worktrees/of-bare\n",
		"payments/parts/.git": "gitdir: ../.git/modules/parts\n",
	} {
		if err := store.ReplaceCache(filepath.Join(dir, name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	var known projects
	for folder, want := range map[string]string{
		in("payments"): "payments", in("payments/api"): "api", in("payments/parts"): "parts",
		in("fix-1"): "payments", in("fix-1/api"): "payments", in("relative"): "payments", in("of-bare"): "shop",
		"/gone/shop/": "shop", "/gone/shop/.claude/worktrees/bold-fox": "shop", "/u/.cursor/worktrees/shop/abc": "shop",
		`C:\Users\me\shop`: "shop", `\\nas\work\shop\.worktrees\x`: "shop",
		"/": "", `C:\`: "", "": "",
	} {
		if got := known.nameOf(folder); got != want {
			t.Errorf("%s: got %q, want %q", folder, got, want)
		}
	}
}
