package openclaw

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
	"github.com/agent-tripwire/tripwire/hook/install"
)

func TestInstallKeepsTheOwnersChoices(t *testing.T) {
	for name, c := range map[string]struct{ config, has, lacks, off string }{
		"no allow list":    {config: "{gateway: {port: 0x10}}", has: `"enabled"`, lacks: `"allow"`},
		"empty allow list": {config: "{plugins: {allow: []}}", has: "allow: []"},
		"allow list": {
			config: "\uFEFF// Mine.\r\n{\r\n  plugins: {allow: ['guard', /* it's off */],},\r\n  mcp: {servers: {mail: {command: 'm'}}},\r\n}\r\n",
			has:    `"tripwire",]`,
		},
		"turned off":  {config: "{plugins: {entries: {tripwire: {enabled: false}}}}", lacks: "true", off: "plugins.entries.tripwire.enabled"},
		"denied":      {config: "{plugins: {deny: ['tripwire']}}", has: "deny: ['tripwire']", off: "plugins.deny"},
		"all are off": {config: "{plugins: {enabled: false}}", has: "enabled: false", off: "plugins.enabled"},
	} {
		t.Run(name, func(t *testing.T) {
			m, dir := hosttest.New(t, inFiles, ""), t.TempDir()
			path, program := filepath.Join(dir, "openclaw.json"), install.Program{Path: filepath.Join(dir, "tripwire"), Home: m.Settings.Home}
			m.Check(os.WriteFile(path, []byte(c.config), 0o600))
			target := install.NewTarget(program, Host.Title, install.Owner{}, wire(install.Site{
				Dir: dir, Hook: install.Call{Program: program, Args: []string{"hook"}}, Server: install.Call{Program: program, Args: []string{"mcp"}},
			}))
			apply := func(plan *install.Plan, err error) string {
				m.Check(err)
				m.Check(plan.Apply())
				text, err := os.ReadFile(path)
				m.Check(err)
				return string(text)
			}

			wired := apply(target.Install())
			if !strings.Contains(wired, c.has) || c.lacks != "" && strings.Contains(wired, c.lacks) || apply(target.Install()) != wired {
				t.Errorf("after install:\n%s", wired)
			}
			state, err := target.Inspect(time.Time{})
			if setting, _, _ := strings.Cut(state.Off, " "); err != nil || setting != c.off {
				t.Errorf("it is off because %q, want %q: %v", state.Off, c.off, err)
			}
			if now := apply(target.Uninstall()); now != c.config {
				t.Errorf("after uninstall:\n%s", now)
			}
		})
	}
}

func TestUninstallNeverEmptiesAnAllowList(t *testing.T) {
	const config = "{plugins: {allow: ['tripwire']}}"
	if now, err := (enabling{}).Remove(config, &install.Claims{}); now != config || err != nil {
		t.Errorf("%s: %v", now, err)
	}
}

func TestFolderVariables(t *testing.T) {
	parent, state := t.TempDir(), t.TempDir()
	t.Setenv("OPENCLAW_HOME", parent)
	for value, want := range map[string]string{"": filepath.Join(parent, folderName), state: state} {
		t.Setenv("OPENCLAW_STATE_DIR", value)
		if dir, err := Host.ConfigDir(); dir != want || err != nil {
			t.Errorf("got %s, want %s: %v", dir, want, err)
		}
	}
}
