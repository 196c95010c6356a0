package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/drill"
	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/all"
	"github.com/agent-tripwire/tripwire/hook/host/wired"
	"github.com/agent-tripwire/tripwire/hook/relay"
	"github.com/agent-tripwire/tripwire/hook/runs"
	"github.com/agent-tripwire/tripwire/settings"
)

// app is what every verb is wired from.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	homeFlag       string
}

func (a *app) warn(err error) { fmt.Fprintf(a.stderr, "tripwire: %v\n", err) }

// println reports a failed write, on which a mark must not move.
func (a *app) println(text string) error {
	_, err := fmt.Fprintln(a.stdout, text)
	return err
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (a *app) home() (settings.Home, error) { return settings.FindHome(a.homeFlag) }

// settings is for commands that read, which stop on a mistake in the config.
func (a *app) settings() (*settings.Settings, error) {
	home, err := a.home()
	if err != nil {
		return nil, err
	}
	return home.Load()
}

// inbox checks the wiring first, since "nothing was refused" is true only while the hooks run.
func (a *app) inbox() (digest.Inbox, error) {
	s, err := a.settings()
	if err != nil {
		return digest.Inbox{}, err
	}
	host.ReleaseHeld(a.recorder(), s)
	if err := wired.Warn(s, a.program()); err != nil {
		a.warn(err)
	}
	return a.inboxOf(s), nil
}

// caughtUpInbox is for a digest: it has the refusals that no hook has followed yet.
func (a *app) caughtUpInbox() (digest.Inbox, error) {
	inbox, err := a.inbox()
	if err == nil {
		_ = host.CatchUp(context.Background(), a.recorder(), all.Hosts()) // What it cannot read is a warning in that digest.
	}
	return inbox, err
}

func (a *app) inboxOf(s *settings.Settings) digest.Inbox {
	return digest.Inbox{Settings: s, Drill: drill.State(s).Notice, Program: a.program()}
}

// reader returns whose mark a command moves by printing. What an agent's shell
// prints, only the model reads: that must hide nothing from the usual reader.
func (a *app) reader(usual digest.Reader) digest.Reader {
	if agent, ok := all.AgentAbove(); ok {
		return digest.Model(agent)
	}
	return usual
}

// recorder is for commands on a call's path, which go on whatever is wrong.
func (a *app) recorder() *hook.Recorder {
	home, err := a.recordingHome()
	if err != nil {
		a.warn(err)
	}
	return hook.NewRecorder(home.Live(a.warn), a.warn)
}

// recordingHome returns a folder even with an error.
func (a *app) recordingHome() (settings.Home, error) {
	home, err := a.home()
	if err != nil {
		home = settings.Home(filepath.Join(os.TempDir(), "tripwire-"+strconv.Itoa(os.Getuid())))
		err = fmt.Errorf("%w (recording in %s)", err, home)
	}
	return home, err
}

// observer is the recorder of a hook, a relay or `record`, which may be beneath a run.
func (a *app) observer() *hook.Recorder {
	above := runs.Above()
	if len(above) == 0 {
		return a.recorder()
	}
	a.homeFlag = cmp.Or(a.homeFlag, os.Getenv("TRIPWIRE_HOME"), string(above[0].Home))
	recorder := a.recorder()
	recorder.Runs, recorder.Project = above, above[0].Project
	return recorder
}

func (a *app) relayOptions(name string) relay.Options {
	return relay.Options{Name: name, Recorder: a.observer(), Drill: drill.State}
}

// programName is "agent-tripwire" where Debian's own tripwire has the short name.
func programName() string {
	if name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"); name == "agent-tripwire" {
		return name
	}
	return "tripwire"
}

// program is how a suggested command starts, so that it reaches the same folder.
func (a *app) program() string {
	home, _ := a.home()
	if usual, _ := settings.DefaultHome(); a.homeFlag == "" || home == usual {
		return programName()
	}
	if !events.IsName(string(home)) {
		return fmt.Sprintf("%s --home '%s'", programName(), strings.ReplaceAll(string(home), `'`, `'\''`))
	}
	return programName() + " --home " + string(home)
}

// untilStopped ends a context on Ctrl+C or SIGTERM.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}
