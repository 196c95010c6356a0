package service

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const unitFile = `[Unit]
Description=Tripwire: tells you of refused tool calls
StartLimitIntervalSec=0

[Service]
ExecStart=%s
%sRestart=always
RestartSec=10

[Install]
WantedBy=default.target
`

func systemd(job Job) (Service, error) {
	unit := job.name() + ".service"
	path, err := unitPath(unit)
	if err != nil {
		return Service{}, err
	}
	words := job.command()
	// systemd refuses these in a program's path, however they are quoted.
	if strings.ContainsAny(job.Binary, "'\"\\\t\n") {
		words = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, words...)
	}
	for i, word := range words {
		// systemd expands variables in the arguments, but not in the program's path.
		if words[i] = unitString(word); i > 0 {
			words[i] = strings.ReplaceAll(words[i], "$", "$$")
		}
	}
	var env strings.Builder
	for _, variable := range job.Env {
		env.WriteString("Environment=" + unitString(variable) + "\n")
	}
	systemctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	return Service{
		Path:       path,
		Definition: fmt.Sprintf(unitFile, strings.Join(words, " "), &env),
		Advice:     fmt.Sprintf("To keep it running while you are logged out: `loginctl enable-linger`. Its messages: `journalctl --user -u %s`.", unit),
		job:        job,
		check:      [][]string{systemctl("is-active", unit)},
		// link does nothing unless the manager looks for units elsewhere.
		start:  [][]string{systemctl("link", "--force", path), systemctl("daemon-reload"), systemctl("enable", "--now", unit)},
		stop:   [][]string{systemctl("disable", "--now", unit)},
		forget: [][]string{systemctl("daemon-reload")},
	}, nil
}

// unitPath puts a new unit in ~/.config whatever XDG_CONFIG_HOME is, since the
// manager, and the shell that uninstalls it, may have another value or none.
func unitPath(unit string) (string, error) {
	earlier := filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "systemd", "user", unit)
	if info, err := os.Lstat(earlier); err == nil && info.Mode().IsRegular() && filepath.IsAbs(earlier) {
		return earlier, nil
	}
	user, err := os.UserHomeDir()
	return filepath.Join(user, ".config", "systemd", "user", unit), err
}

func unitString(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`).Replace(text) + `"`
}
