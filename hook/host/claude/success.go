package claude

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// succeeded reports whether a call did what it was for. A command that went to the background has only begun.
func (r *result) succeeded() bool {
	inBackground := r.outcome.Get("backgroundTaskId").Exists() || r.isCommand() && strings.HasPrefix(r.text, "Command running in background with ID: ")
	return !r.failed && !inBackground && !r.outcome.Get("interrupted").Bool() && (!r.isCommand() || !onlyComplains(r.text))
}

// onlyComplains reports whether all that a command printed is errors, as when a pipe hid its exit code.
func onlyComplains(output string) bool {
	for line := range strings.Lines(output) {
		cause := strings.ToLower(strings.TrimSpace(line[strings.LastIndex(line, ":")+1:]))
		if !slices.Contains([]string{"no such file or directory", "permission denied", "operation not permitted", "read-only file system"}, cause) {
			return false
		}
	}
	return output != ""
}

// allowedByPerson goes by the decision. An allow rule has a user's source too, but names the rule.
func (r *row) allowedByPerson() bool {
	return strings.HasPrefix(r.decision.Get("source").Str, "user") && r.decision.Get("reasonType").Str != "rule"
}

// approved reports whether a person allowed a call in a dialog.
func (d *decoder) approved(r *result) bool {
	if r.decision.Exists() {
		return r.allowedByPerson()
	}
	// Older releases do not say. A call that took a while, where a dialog could be shown, is taken to have waited for one.
	return r.took() >= fastestPerson && r.entrypoint != "sdk-cli" && slices.Contains([]string{"default", "acceptEdits", "plan"}, d.permissionMode())
}

const modeKey = `"permissionMode"`

// permissionMode returns the one of the last prompt. It is looked up once, until another prompt comes.
func (d *decoder) permissionMode() string {
	if d.mode != "" {
		return d.mode
	}
	d.mode = "unknown"
	for line := range d.Back(modeKey) {
		if mode := gjson.Get(line.Text, "permissionMode").Str; mode != "" {
			d.mode = strings.Clone(mode)
			break
		}
	}
	return d.mode
}

const noticeOpening = "<task-notification>"

// readNotice reports the background command that a line says has exited with 0.
func (d *decoder) readNotice(text string) {
	if !strings.Contains(text[:min(len(text), edgeBytes)], noticeOpening) {
		return
	}
	row := rowOf(text)
	notice := cmp.Or(row.attachment.Get("prompt").Str, row.content.Str)
	if !strings.HasPrefix(notice, noticeOpening) || !strings.HasSuffix(element(notice, "summary"), " completed (exit code 0)") {
		return
	}
	// Older releases name only the task, which the command's first result names too.
	for line := range d.Back(`"` + element(notice, "task-id") + `"`) {
		if start := rowOf(strings.Clone(line.Text)); start.outcome.Get("backgroundTaskId").Exists() {
			call := d.callOf(&start, start.content.Get("0.tool_use_id").Str)
			call.Succeeded, call.Approved = true, d.approved(&result{row: &start, call: &call})
			call.Time = host.Time(row.timestamp)
			d.Report(call)
			return
		}
	}
}

func element(text, name string) string {
	_, rest, _ := strings.Cut(text, "<"+name+">")
	inside, _, _ := strings.Cut(rest, "</"+name+">")
	return inside
}
