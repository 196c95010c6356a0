package ci

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
)

// maxAnnotations is how many of one level GitHub shows for a step.
const maxAnnotations = 10

// Plain returns text as the job's log can take it. GitHub obeys "::" at the start of a line, and "##[" anywhere.
func (j Job) Plain(text string) string {
	if !j.onGitHub {
		return text
	}
	lines := strings.Split(strings.ReplaceAll(text, "##[", "## ["), "\n")
	for i, line := range lines {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			lines[i] = "> " + line
		}
	}
	return strings.Join(lines, "\n")
}

// Annotations returns the lines that make GitHub show each urgent session as an
// error, and each kind of notice and each warning as a warning.
func (j Job) Annotations(d *digest.Digest) string {
	var urgent, notices []string
	for _, incident := range d.Incidents() {
		var lines []string
		for _, group := range incident.Groups {
			lines = append(lines, group.String())
		}
		urgent = append(urgent, j.command("error", "tripwire: "+incident.Headline(), strings.Join(lines, "\n")))
	}
	for _, note := range d.Notes() {
		notices = append(notices, j.command("warning", "tripwire: "+string(note.Kind), note.Text))
	}
	for _, group := range d.Groups() {
		switch group.Level {
		case triage.Urgent:
			urgent = append(urgent, j.command("error", "tripwire: urgent", group.String()))
		case triage.Notice:
			notices = append(notices, j.command("warning", "tripwire: worth a look", group.String()))
		}
	}
	return strings.Join(urgent[:min(len(urgent), maxAnnotations)], "") + strings.Join(notices[:min(len(notices), maxAnnotations)], "")
}

// Warning returns the line that makes GitHub show one more.
func (j Job) Warning(title, message string) string { return j.command("warning", title, message) }

func (j Job) command(level, title, message string) string {
	if !j.onGitHub {
		return ""
	}
	escape := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	title = strings.NewReplacer(":", "%3A", ",", "%2C").Replace(escape.Replace(j.Plain(title)))
	return fmt.Sprintf("::%s title=%s::%s\n", level, title, escape.Replace(j.Plain(message)))
}

// Summarize adds text to GitHub's page for the step, as a block of code that nothing in it can end.
func (j Job) Summarize(text string) error {
	if j.summaryPath == "" {
		return nil
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	file, err := os.OpenFile(j.summaryPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err == nil {
		_, err = fmt.Fprintf(file, "\n### Tripwire\n\n%[1]stext\n%[2]s\n%[1]s\n", fence, strings.TrimSpace(text))
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot write the step summary: %w", err)
	}
	return nil
}
