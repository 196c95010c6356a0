package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/host/wired"
	"github.com/agent-tripwire/tripwire/hook/install"
)

func (a *app) installCommand() *cobra.Command {
	w := &wiring{app: a, hosts: wired.ToInstall, plan: (*install.Target).Install, adds: true, done: "wired", idle: "already wired"}
	cmd := w.hostsCommand(&cobra.Command{
		Use:   "install [HOST...]",
		Short: "Wire the hooks, the MCP server and /tripwire into agent hosts",
		Long: `Wire tripwire into the named hosts, or else into every host that is present:
` + strings.Join(all.Names(), ", ") + `. Everything else in their files stays as it is.
It names any trust step that remains, and never grants trust itself.`,
		Example: `  tripwire install --dry-run
  tripwire install
  tripwire install claude-code --plugin-dir ./tripwire-plugin`,
	})
	cmd.AddCommand(w.serversCommand(&cobra.Command{
		Short:   "Put `wrap` in front of the stdio servers in a Claude Desktop, Cursor or VS Code config",
		Example: "  tripwire install mcp ~/.cursor/mcp.json filesystem",
	}))
	cmd.AddCommand(a.installServiceCommand())
	return cmd
}

// wiring is what install and uninstall share: they differ in the targets and the plan that they ask for.
type wiring struct {
	*app
	hosts      func(install.Program, []*host.Host) ([]*install.Target, error)
	plan       func(*install.Target) (*install.Plan, error)
	adds       bool
	done, idle string

	dryRun    bool
	pluginDir string

	changed bool // A file was written.
}

func (w *wiring) hostsCommand(cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.ValidArgs = cobra.ArbitraryArgs, all.Names()
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		choose, err := w.chooser(names)
		if err != nil {
			return usageError{err}
		}
		err = w.run(choose)
		if words := w.lastWords(names); words != "" {
			err = cmp.Or(err, w.println(words))
		}
		return err
	}
	cmd.Flags().BoolVar(&w.dryRun, "dry-run", false, "print the diff, and change nothing")
	cmd.Flags().StringVar(&w.pluginDir, "plugin-dir", "", "a `folder` for Claude Code's wiring as a plugin, in place of its settings")
	return cmd
}

// chooser picks what to wire or unwire.
type chooser func(install.Program) ([]*install.Target, error)

func (w *wiring) chooser(names []string) (_ chooser, err error) {
	var named []*host.Host
	if len(names) > 0 {
		named, err = namedHosts(names)
	}
	if err == nil && w.pluginDir != "" && (len(named) != 1 || named[0].WirePlugin == nil) {
		err = errors.New("--plugin-dir goes with one host that loads plugins from a folder, such as claude-code")
	}
	return func(p install.Program) ([]*install.Target, error) {
		if w.pluginDir != "" {
			return one(wired.Plugin(p, named[0], w.pluginDir))
		}
		return w.hosts(p, named)
	}, err
}

// lastWords tell of what would otherwise surprise the owner later.
func (w *wiring) lastWords(names []string) string {
	switch {
	case w.pluginDir != "":
	case w.adds && w.changed:
		return fmt.Sprintf("`%s status` reports a problem until each of these hosts has been started once.", w.program())
	case !w.adds && len(names) == 0:
		if watcher, _, err := w.service(); err == nil && watcher.Installed() {
			return fmt.Sprintf("The watcher's service is still installed; `%s uninstall service` removes it.", w.program())
		}
	}
	return ""
}

func (w *wiring) serversCommand(cmd *cobra.Command) *cobra.Command {
	cmd.Use, cmd.Args = "mcp FILE [SERVER...]", cobra.MinimumNArgs(1)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return w.run(func(p install.Program) ([]*install.Target, error) {
			return one(install.Wrapping(p, args[0], args[1:]))
		})
	}
	cmd.Flags().BoolVar(&w.dryRun, "dry-run", false, "print the diff, and change nothing")
	return cmd
}

func one(target *install.Target, err error) ([]*install.Target, error) {
	return []*install.Target{target}, err
}

// run goes on after a target that fails, so that one broken file costs one host.
func (w *wiring) run(choose chooser) error {
	home, err := w.home()
	if err != nil {
		return err
	}
	program, err := install.Running(home)
	if w.adds {
		err = errors.Join(err, program.Lasting())
	}
	if err != nil {
		return err
	}
	targets, err := choose(program)
	if err != nil {
		return err
	}
	if len(targets) == 0 {
		return w.println("Nothing is wired.")
	}
	for _, target := range targets {
		if failure := w.carryOut(target); failure != nil {
			w.warn(failure)
			err = exitCode(1)
		}
	}
	return err
}

func (w *wiring) carryOut(target *install.Target) error {
	plan, err := w.plan(target)
	if err == nil && !w.dryRun {
		err = plan.Apply()
	}
	if err != nil {
		return err
	}
	report := []string{target.Title + ": " + w.done}
	switch {
	case len(plan.Changes) == 0:
		report[0] = target.Title + ": " + w.idle
	case w.dryRun:
		report[0] = target.Title + ": would be " + w.done + "\n" + strings.TrimSuffix(plan.Diff(), "\n")
	default:
		w.changed = true
		for _, change := range plan.Changes {
			report = append(report, fmt.Sprintf("%-7s %s", change.Verb(), change.Path))
		}
		if w.adds {
			report = append(report, "Next: "+target.Wiring.FirstUse+".", target.Wiring.Note)
		}
	}
	report = slices.DeleteFunc(append(report, plan.Notes...), func(line string) bool { return line == "" })
	return w.println(strings.Join(report, "\n  "))
}
