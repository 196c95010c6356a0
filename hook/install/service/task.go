package service

import (
	"fmt"
	"html"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// The defaults would end the task after three days, and whenever a laptop is unplugged.
// conhost exits 0 whatever its child does, so RestartOnFailure would never fire.
// Instead the task is started each minute, which does nothing while it runs.
const taskFile = `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <LogonTrigger><UserId>%[1]s</UserId></LogonTrigger>
    <TimeTrigger><Repetition><Interval>PT1M</Interval></Repetition><StartBoundary>2020-01-01T00:00:00</StartBoundary></TimeTrigger>
  </Triggers>
  <Principals><Principal id="Owner"><UserId>%[1]s</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Owner"><Exec><Command>conhost.exe</Command><Arguments>%[2]s</Arguments></Exec></Actions>
</Task>
`

// scheduledTask runs at logon, with no window.
func scheduledTask(job Job) (Service, error) {
	user := os.Getenv("USERDOMAIN") + `\` + os.Getenv("USERNAME")
	// A task's definition has no place for variables.
	job.Env, job.PrivateEnv = nil, slices.Concat(job.Env, job.PrivateEnv)
	arguments := []string{"--headless"}
	for _, word := range job.command() {
		arguments = append(arguments, taskWord(word))
	}
	name, path := job.name(), job.Home.Path("watch-task.xml")
	return Service{
		Path:       path,
		Definition: fmt.Sprintf(taskFile, html.EscapeString(user), html.EscapeString(strings.Join(arguments, " "))),
		Advice:     "`tripwire status` says how it fares.",
		job:        job,
		encode: func(text string) ([]byte, error) {
			return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
		},
		start:  [][]string{{"schtasks", "/Create", "/F", "/TN", name, "/XML", path}, {"schtasks", "/Run", "/TN", name}},
		stop:   [][]string{{"schtasks", "/End", "/TN", name}},
		forget: [][]string{{"schtasks", "/Delete", "/F", "/TN", name}},
	}, nil
}

// taskWord quotes a path, which cannot hold a quote itself. A last backslash would escape the closing one.
func taskWord(word string) string {
	if !strings.Contains(word, " ") {
		return word
	}
	return `"` + word + word[len(strings.TrimRight(word, `\`)):] + `"`
}
