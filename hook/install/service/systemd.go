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
	config, err := os.UserConfigDir()
	if err != nil {
		return Service{}, err
	}
	words := job.command()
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
	unit := job.name() + ".service"
	systemctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	return Service{
		Path:       filepath.Join(config, "systemd", "user", unit),
		Definition: fmt.Sprintf(unitFile, strings.Join(words, " "), &env),
		Advice:     fmt.Sprintf("To keep it running while you are logged out: `loginctl enable-linger`. Its messages: `journalctl --user -u %s`.", unit),
		start:      [][]string{systemctl("daemon-reload"), systemctl("enable", "--now", unit)},
		stop:       [][]string{systemctl("disable", "--now", unit)},
		forget:     [][]string{systemctl("daemon-reload")},
	}, nil
}

func unitString(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`).Replace(text) + `"`
}
