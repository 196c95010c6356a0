// Package service runs `tripwire watch` as a user service: under systemd,
// launchd or the Task Scheduler. Nothing in it needs an administrator.
//
// It stands in for kardianos/service, which has no user service for Windows.
package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const commandTimeout = 30 * time.Second

// Service is the watcher of one folder, as one service manager wants it.
type Service struct {
	Path       string // Where the definition goes.
	Definition string
	// Advice is what the owner should know once it runs, if anything.
	Advice string

	job    Job
	encode func(string) ([]byte, error) // Nil is for UTF-8.
	// The manager's commands. Stopping may fail, as it does when nothing is running.
	start, stop, forget [][]string
	// check fails if the manager knows that the service is not running.
	check [][]string
}

// Job is what the service runs.
type Job struct {
	Binary string
	Home   settings.Home
	// Env has NAME=value pairs. A service inherits nothing from the owner's shell.
	Env []string
	// PrivateEnv has the pairs that go in a file in Home. A definition is shown by
	// its manager and by a dry run, and may be kept with the owner's dotfiles.
	PrivateEnv []string
}

// UnseenSecrets returns the secrets of the form env:NAME, which a service does not get.
func UnseenSecrets(s *settings.Settings) []string {
	secrets := []settings.Secret{s.HeartbeatURL}
	for _, to := range s.Notify {
		secrets = slices.AppendSeq(append(secrets, to.URL, to.OTLP), maps.Values(to.Headers))
	}
	var names []string
	for _, secret := range secrets {
		if strings.HasPrefix(string(secret), "env:") {
			names = append(names, string(secret))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// For returns the job as a service of the system that goos names.
func For(goos string, job Job) (Service, error) {
	switch goos {
	case "linux":
		return systemd(job)
	case "darwin":
		return launchd(job)
	case "windows":
		return scheduledTask(job)
	default:
		return Service{}, fmt.Errorf("no user service is known for %s; have cron run `tripwire notify`", goos)
	}
}

func (j Job) command() []string {
	words := []string{j.Binary, "--home", string(j.Home), "watch"}
	if len(j.PrivateEnv) > 0 {
		words = append(words, "--"+VariablesFlag, j.variablesPath())
	}
	return words
}

// name differs for each folder, so that their watchers can run side by side.
func (j Job) name() string {
	if usual, _ := settings.DefaultHome(); j.Home == usual {
		return "tripwire-watch"
	}
	sum := sha256.Sum256([]byte(j.Home))
	return fmt.Sprintf("tripwire-watch-%x", sum[:4])
}

// Installed reports whether the definition is in place.
func (s Service) Installed() bool {
	_, err := os.Stat(s.Path)
	return err == nil
}

// Install writes the definition, and starts the service or starts it again. If
// the manager refuses a new service, nothing is left behind.
func (s Service) Install(ctx context.Context) error {
	data, err := []byte(s.Definition), error(nil)
	if s.encode != nil {
		if data, err = s.encode(s.Definition); err != nil {
			return err
		}
	}
	fresh, made := !s.Installed(), store.MissingFolders(s.Path)
	if !fresh {
		_ = run(ctx, s.stop)
	}
	if err := errors.Join(s.job.saveVariables(), store.Replace(s.Path, data)); err != nil {
		return err
	}
	if err := run(ctx, s.start); err != nil {
		if fresh {
			_ = s.Uninstall(ctx)
		}
		for _, dir := range made {
			_ = os.Remove(dir) // It stays if something else is in it by now.
		}
		return fmt.Errorf("%w\nwithout a service manager, keep `tripwire watch` running some other way, or have cron run `tripwire notify`", err)
	}
	return nil
}

// Uninstall stops the service, and removes its definition.
func (s Service) Uninstall(ctx context.Context) error {
	_ = run(ctx, s.stop)
	if err := errors.Join(remove(s.Path), remove(s.job.variablesPath())); err != nil {
		return err
	}
	return run(ctx, s.forget)
}

// Check returns an error if the manager knows that the service is not running.
func (s Service) Check(ctx context.Context) error { return run(ctx, s.check) }

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// InstallPlan says what [Service.Install] would do.
func (s Service) InstallPlan() string {
	var kept strings.Builder
	for _, variable := range s.job.PrivateEnv {
		name, _, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&kept, "\nwould keep %s in %s", name, s.job.variablesPath())
	}
	return fmt.Sprintf("would write %s:\n\n%s%s%s", s.Path, s.Definition, &kept, wouldRun(s.start))
}

// UninstallPlan says what [Service.Uninstall] would do.
func (s Service) UninstallPlan() string {
	return strings.TrimSpace(fmt.Sprintf("%s\nwould remove %s%s", wouldRun(s.stop), s.Path, wouldRun(s.forget)))
}

func wouldRun(commands [][]string) string {
	var text strings.Builder
	for _, command := range commands {
		text.WriteString("\nwould run " + strings.Join(command, " "))
	}
	return text.String()
}

func run(ctx context.Context, commands [][]string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	for _, command := range commands {
		if output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("`%s` failed: %w %s", strings.Join(command, " "), err, strings.TrimSpace(string(output)))
		}
	}
	return nil
}
