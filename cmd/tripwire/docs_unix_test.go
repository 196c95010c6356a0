//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const repository = "../.."

// Stand-ins for what the docs name and a test must not touch.
var standIns = map[string]string{
	"bin/systemctl":    "#!/bin/sh\n",
	"bin/launchctl":    "#!/bin/sh\n",
	"bin/npx":          "#!/bin/sh\nexec tripwire demo-guard\n",
	"bin/my-guard":     "#!/bin/sh\nexec tripwire demo-guard\n",
	".cursor/mcp.json": `{"mcpServers": {"files": {"command": "npx"}}}`,
	".vscode/mcp.json": `{"servers": {"filesystem": {"command": "npx"}, "github": {"command": "npx"}}}`,
	".claude/x":        "",
}

// These are run by .ci/run or by the integration tests, since they build the project or change the machine.
var runElsewhere = regexp.MustCompile(`^((CGO_ENABLED=0 )?go (run|test|install) |\.ci/|sudo |sha256sum )`)

func TestTheDocsWork(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	hostPages, _ := filepath.Glob(filepath.Join(repository, "docs", "hosts", "*.md"))
	for _, page := range slices.Concat(pages, hostPages, []string{filepath.Join(repository, "README.md")}) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			checkLinks(t, page, string(text))
			shell := newDocShell(t)
			for _, block := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(string(text), -1) {
				shell.try(block[1], block[2])
			}
		})
	}
}

func checkLinks(t *testing.T, page, text string) {
	for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
		target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
		if _, err := os.Stat(target); err != nil {
			t.Error(err)
		} else if link[2] != "" && !slices.Contains(anchorsOf(target), link[2]) {
			t.Errorf("%s has no heading for #%s", target, link[2])
		}
	}
}

func anchorsOf(page string) (anchors []string) {
	text, _ := os.ReadFile(page)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(string(text), -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

type docShell struct{ scratch }

func newDocShell(t *testing.T) docShell {
	s := docShell{newScratch(t)}
	for name, content := range standIns {
		path := filepath.Join(s.dir, name)
		if _ = os.MkdirAll(filepath.Dir(path), 0o700); os.WriteFile(path, []byte(content), 0o700) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return s
}

func (s docShell) try(language, block string) {
	switch language {
	case "sh":
		for line := range strings.Lines(block) {
			if !runElsewhere.MatchString(line) {
				s.sh(line)
			}
		}
	case "console": // One command, and exactly what it prints.
		command, want, _ := strings.Cut(strings.TrimPrefix(block, "$ "), "\n")
		if got := s.sh(command); got != want {
			s.t.Errorf("%s\ngot\n%swant\n%s", command, got, want)
		}
	case "jsonc":
		s.configure(block)
		s.run("", "settings")
		// Destinations are only checked: nothing may leave this machine.
		if strings.Contains(block, "://") || strings.Contains(block, `"notify"`) {
			s.configure("")
		}
	case "json":
		s.tryServers(block)
	default:
		if regexp.MustCompile(`(?m)^tripwire \w`).MatchString(block) {
			s.t.Errorf("commands belong in a block that is run:\n%s", block)
		}
	}
}

// sh stops a command that runs until it is stopped, which must then exit cleanly.
func (s docShell) sh(line string) string {
	s.t.Helper()
	var output strings.Builder
	endless := regexp.MustCompile(`^tripwire (proxy|watch)|--follow`).MatchString(line)
	if endless {
		line = "exec " + regexp.MustCompile(`--listen \d+`).ReplaceAllString(line, "--listen 0")
	}
	cmd := exec.Command("sh", "-c", `PATH="$HOME/bin:$PATH"; `+line)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, scratchEnv(s.dir), &output, &output
	err := cmd.Start()
	if endless && err == nil {
		defer time.AfterFunc(2*time.Second, func() { _ = cmd.Process.Signal(syscall.SIGTERM) }).Stop()
	}
	if err != nil || cmd.Wait() != nil {
		s.t.Errorf("%s: %v %v\n%s", line, err, cmd.ProcessState, &output)
	}
	return output.String()
}

// tryServers starts each stdio server of a client's config.
func (s docShell) tryServers(block string) {
	var config struct {
		Servers map[string]struct{ Args []string } `json:"mcpServers"`
	}
	if err := json.Unmarshal([]byte(block), &config); err != nil {
		s.t.Errorf("%v\n%s", err, block)
	}
	for _, server := range config.Servers {
		s.sh("tripwire '" + strings.Join(server.Args, "' '") + "'")
	}
}
