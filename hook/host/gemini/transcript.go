package gemini

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// decoder is one pass over a chat. It reads raw lines and replays nothing,
// because Gemini rewinds past a declined call.
type decoder struct {
	*jsonl.Transcript
	session, agent, folder string
}

func newDecoder(t *jsonl.Transcript) func(string) {
	d := &decoder{Transcript: t, folder: folderOf(t.Path)}
	for header := range t.Head() {
		d.session = strings.Clone(gjson.Get(header, "sessionId").Str)
		if gjson.Get(header, "kind").Str == "subagent" {
			d.session, d.agent = filepath.Base(filepath.Dir(t.Path)), "subagent"
		}
		break
	}
	t.InSession(cmp.Or(d.session, t.Stem()))
	return d.readLine
}

// folderOf returns where a chat's session was started. A chat does not say, but a file beside its folder does.
func folderOf(chat string) string {
	project, _, _ := strings.Cut(chat, string(filepath.Separator)+"chats"+string(filepath.Separator))
	root, _ := store.ReadText(filepath.Join(project, ".project_root"))
	return strings.TrimSpace(string(root))
}

func (d *decoder) readLine(text string) {
	if !jsonl.Mentions(text, `"toolCalls"`) {
		// The model's message has results, under a name that is new.
		if jsonl.Mentions(text, `"functionResponse"`) && gjson.Get(text, "type").Str == "gemini" {
			d.NotUnderstood()
		}
		return
	}
	if !d.WantsFailures && !d.Line.Clipped && !mayHoldRefusal(text) {
		return
	}
	line := d.Whole(d.Line)
	if line.Cut {
		d.NotUnderstood()
	}
	messages := []gjson.Result{gjson.Parse(line.Text)}
	if strings.HasPrefix(line.Text, `{"$set"`) {
		messages = gjson.Get(line.Text, "$set.messages").Array()
	}
	calls := 0
	for _, message := range messages {
		for _, record := range message.Get("toolCalls").Array() {
			d.readCall(record, message.Get("timestamp").Str, line.Clipped)
			calls++
		}
	}
	if calls == 0 {
		d.CheckTorn()
	}
}

func mayHoldRefusal(text string) bool {
	return jsonl.Mentions(text, serverLabel) || jsonl.Mentions(text, "Command was automatically") ||
		jsonl.Mentions(text, "Command injection") || strings.Contains(text, `or":`) && strings.Contains(text, `"error"`)
}

func (d *decoder) readCall(record gjson.Result, asked string, clipped bool) {
	var call host.Call
	call.Name, call.ID, call.Session, call.Agent = record.Get("name").Str, record.Get("id").Str, d.session, d.agent
	call.Time, call.Started, call.Occurrence = host.Time(record.Get("timestamp").Str), host.Time(asked), asked
	call.Tool, call.Arguments, call.ArgumentsLost, call.Folder = call.Name, record.Get("args").Raw, clipped, d.folder
	if label, ok := strings.CutSuffix(record.Get("displayName").Str, serverLabel); ok {
		call.Tool, call.Server, _ = strings.Cut(label, " (")
		call.UnseenID = true
	}
	response := record.Get("result.0.functionResponse.response")
	call.Said = response.Get("error").Str
	switch record.Get("status").Str {
	case "":
		d.NotUnderstood()
	case "success":
		output := unwrapUntrusted(response.Get("output").Str)
		call.Succeeded = true
		if call.Name == shellTool {
			call.Finding, _ = shellNotices.Match(output)
			if call.Finding.How == "" && commandFailed(output) {
				call.Finding = host.Failed
			}
			call.Succeeded = call.Finding.How == ""
		} else if call.Server != "" {
			call.Answer.Text = output
			// Gemini drops the structured twin by which the rules know a file that was read.
			if strings.HasPrefix(call.Tool, "read_") {
				call.Answer.Data = "{}"
			}
		}
		if d.WantsAll || call.Finding.How != "" || call.Answer.Text != "" {
			d.Report(call)
		}
	case "cancelled":
		if call.Finding, _ = errorOpenings.Match(response.Get("error").Str); call.Finding == host.Declined {
			call.UnseenID = false
			d.Report(call)
		}
	case "error":
		if !response.Get("error").Exists() {
			d.NotUnderstood()
		}
		call.Finding, call.Answer = failureOf(call.Call, response.Get("error").Str, record.Get("resultDisplay").Str)
		// A call that Gemini itself stopped never reached a relay.
		call.UnseenID = call.UnseenID && call.Finding.How == ""
		d.Report(call)
	}
}

// commandFailed reads the lines that Gemini puts after a command's output, since it calls any command that ran a success.
func commandFailed(output string) bool {
	for _, label := range []string{"\nExit Code: ", "\nSignal: "} {
		if at := strings.LastIndex(output, label); at >= 0 {
			value, _, _ := strings.Cut(output[at+len(label):], "\n")
			if value != "0" && value != "(none)" {
				return true
			}
		}
	}
	return false
}
