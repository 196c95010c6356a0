package digest

import "strings"

// Job is the CI job in which some rows arose. The zero Job is none.
type Job struct {
	Name, URL string
	// Attributes describe it to an OTLP endpoint.
	Attributes map[string]string
}

// Line returns the line of a message that names and links the job, with its newline, or "".
func (j Job) Line() string {
	if j.Name == "" {
		return ""
	}
	return strings.TrimSpace("Job: "+j.Name+" "+j.URL) + "\n"
}
