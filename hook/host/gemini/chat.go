package gemini

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/geminiwords"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// chat is one pass over a session's messages, in either of the forms that hold them.
type chat struct {
	*host.Reading
	at             host.Position
	session, agent string
	project        project
}

// newChat takes the members that open the file.
func newChat(path, header string, to *host.Reading, at host.Position) *chat {
	stem, _, _ := strings.Cut(filepath.Base(path), ".json")
	c := &chat{Reading: to, at: at, session: cmp.Or(strings.Clone(gjson.Get(header, "sessionId").Str), stem)}
	c.project = project{chat: path, hash: strings.Clone(gjson.Get(header, "projectHash").Str), hookCwd: to.HookCwd}
	if gjson.Get(header, "kind").Str == "subagent" {
		c.agent = "subagent"
	}
	if parent := filepath.Base(filepath.Dir(path)); c.agent != "" && parent != chatsFolder {
		c.session = parent
	}
	to.InSession(c.session)
	return c
}

// mayHoldCalls reports whether the text of some messages is worth decoding, and whether it is understood so far.
func (c *chat) mayHoldCalls(text string) (worth, understood bool) {
	if !jsonl.Mentions(text, `"toolCalls"`) {
		// The model's message has results, under a name that is new.
		return false, !jsonl.Mentions(text, `"functionResponse"`) || gjson.Get(text, "type").Str != "gemini"
	}
	return c.WantsFailures || jsonl.Mentions(text, serverLabel) || jsonl.Mentions(text, "Command was automatically") ||
		jsonl.Mentions(text, "Command injection") || strings.Contains(text, `"error"`), true
}

// readMessage reports whether it understood every call.
func (c *chat) readMessage(message gjson.Result, clipped bool) (understood bool) {
	understood = true
	asked := message.Get("timestamp").Str
	for _, element := range message.Get("toolCalls").Array() {
		record := element.Map() // One pass, because the members stand around long results.
		var call host.Call
		call.Name, call.ID, call.Session, call.Agent = record["name"].Str, record["id"].Str, c.session, c.agent
		call.Time, call.Started, call.Occurrence = host.Time(record["timestamp"].Str), host.Time(asked), asked
		call.Tool, call.Arguments, call.ArgumentsLost = call.Name, record["args"].Raw, clipped
		understood = c.readCall(call, record) && understood
	}
	return understood
}

func (c *chat) readCall(call host.Call, record map[string]gjson.Result) (understood bool) {
	if label, ok := strings.CutSuffix(record["displayName"].Str, serverLabel); ok {
		call.Tool, call.Server, _ = strings.Cut(label, " (")
	}
	status := record["status"].Str
	if status == "success" && !c.WantsAll && call.Server == "" && call.Name != shellTool {
		return true
	}
	response := record["result"].Get("0.functionResponse.response")
	call.Said = response.Get("error").Str
	switch status {
	case "":
		return false
	case "success":
		judgeOutput(&call, unwrapUntrusted(response.Get("output").Str))
	case "cancelled":
		if !geminiwords.WasDeclined(call.Name, call.Said) {
			return true
		}
		call.Finding = host.Declined
	case "error":
		if !response.Get("error").Exists() {
			return false
		}
		call.Finding, call.Answer = failureOf(call.Call, call.Said, record["resultDisplay"].Str)
	default:
		return true // It has not ended.
	}
	if !c.WantsAll && call.Finding.How == "" && call.Answer.Text == "" && !call.Answer.Failed {
		return true
	}
	// A call that Gemini itself stopped never reached a relay.
	call.UnseenID = call.Server != "" && call.Finding.How == ""
	call.Folder, call.Project = c.project.of(call)
	if call.Name == shellTool {
		call.Cwd = geminiwords.Within(call.Folder, cmp.Or(record["args"].Get("dir_path").Str, record["args"].Get("directory").Str))
	}
	c.Report(call, c.at)
	return true
}

// newDecoder reads the .jsonl form. It replays nothing, because Gemini rewinds past a declined call.
func newDecoder(t *jsonl.Transcript) func(string) {
	var header string
	for header = range t.Head() {
		break
	}
	c := newChat(t.Path, header, t.Reading, t)
	return func(text string) {
		worth, understood := c.mayHoldCalls(text)
		if worth || t.Line.Clipped {
			understood = c.readLine(t) && understood
		}
		if !understood {
			t.NotUnderstood()
		}
	}
}

func (c *chat) readLine(t *jsonl.Transcript) (understood bool) {
	line := t.Whole(t.Line)
	messages := []gjson.Result{gjson.Parse(line.Text)}
	if strings.HasPrefix(line.Text, `{"$set"`) {
		messages = gjson.Get(line.Text, "$set.messages").Array()
	} else if !messages[0].Get("toolCalls.0").Exists() {
		t.CheckTorn()
	}
	understood = !line.Cut
	for _, message := range messages {
		understood = c.readMessage(message, line.Clipped) && understood
	}
	return understood
}
