package service

import (
	"fmt"
	"html"
	"os"

	"golang.org/x/text/encoding/unicode"
)

// The defaults would end the task after three days, and whenever a laptop is unplugged.
const taskFile = `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>%[1]s</UserId></LogonTrigger></Triggers>
  <Principals><Principal id="Owner"><UserId>%[1]s</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Owner"><Exec><Command>conhost.exe</Command><Arguments>%[2]s</Arguments></Exec></Actions>
</Task>
`

// scheduledTask runs at logon, with the user's own environment and no window.
func scheduledTask(job Job) (Service, error) {
	user := os.Getenv("USERDOMAIN") + `\` + os.Getenv("USERNAME")
	arguments := fmt.Sprintf(`--headless "%s" --home "%s" watch`, job.Binary, job.Home)
	name, path := job.name(), job.Home.Path("watch-task.xml")
	return Service{
		Path:       path,
		Definition: fmt.Sprintf(taskFile, html.EscapeString(user), html.EscapeString(arguments)),
		encode: func(text string) ([]byte, error) {
			return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
		},
		start:  [][]string{{"schtasks", "/Create", "/F", "/TN", name, "/XML", path}, {"schtasks", "/Run", "/TN", name}},
		stop:   [][]string{{"schtasks", "/End", "/TN", name}},
		forget: [][]string{{"schtasks", "/Delete", "/F", "/TN", name}},
	}, nil
}
