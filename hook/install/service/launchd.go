package service

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
)

const propertyList = `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>%s</string>
  <key>ProgramArguments</key>
  <array>%s
  </array>
  <key>EnvironmentVariables</key>
  <dict>%s
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>StandardOutPath</key><string>%[4]s</string>
  <key>StandardErrorPath</key><string>%[4]s</string>
</dict>
</plist>
`

func launchd(job Job) (Service, error) {
	user, err := os.UserHomeDir()
	if err != nil {
		return Service{}, err
	}
	var arguments, env strings.Builder
	for _, word := range job.command() {
		fmt.Fprintf(&arguments, "\n    <string>%s</string>", html.EscapeString(word))
	}
	for _, variable := range job.Env {
		name, value, _ := strings.Cut(html.EscapeString(variable), "=")
		fmt.Fprintf(&env, "\n    <key>%s</key><string>%s</string>", name, value)
	}
	path, messages := filepath.Join(user, "Library", "LaunchAgents", job.name()+".plist"), job.Home.Path("watch.log")
	return Service{
		Path:       path,
		Definition: fmt.Sprintf(propertyList, job.name(), &arguments, &env, html.EscapeString(messages)),
		Advice:     "Its messages are in " + messages + ".",
		job:        job,
		// Unlike load, bootstrap reports a failure in its exit code.
		start: [][]string{{"launchctl", "bootstrap", fmt.Sprintf("gui/%d", os.Getuid()), path}},
		stop:  [][]string{{"launchctl", "unload", path}},
	}, nil
}
