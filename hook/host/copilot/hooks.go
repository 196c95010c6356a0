package copilot

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/stdhook"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

// An event that is wired in PascalCase sends the common fields. One that is wired
// in camelCase sends these, and seldom its own name. Notification always mixes the two.
var (
	shape  skim.Shape
	fields = stdhook.Declare(&shape)

	sessionField    = shape.Whole(host.MaxNameBytes, "sessionId")
	transcriptField = shape.Whole(host.MaxNameBytes, "transcriptPath")
	toolField       = shape.Condensed(host.MaxNameBytes, "toolName")
	parentField     = shape.Whole(host.MaxNameBytes, "parentAgentId")
	agentField      = shape.Present("agentId")
	argumentsField  = shape.Present("toolArgs")
	resultField     = shape.Present("toolResult")
	errorField      = shape.Present("error")
	sourceField     = shape.Present("source")
	stopField       = shape.Present("stopReason")
	reasonField     = shape.Present("reason")

	commonParentField = shape.Whole(host.MaxNameBytes, "parent_agent_id")
)

var moments = map[string]host.Moment{
	"PreToolUse": host.BeforeCall, "SessionStart": host.SessionStart, "Stop": host.TurnEnd, "SessionEnd": host.SessionEnd,
}

// ownNames has Copilot's names for the tools that a PascalCase payload calls by Claude Code's.
var ownNames = map[string]string{
	"Bash": "bash", "Read": "view", "Write": "create", "Edit": "edit", "WebFetch": "web_fetch", "WebSearch": "web_search",
	"Agent": "task", "Task": "task", "AskUserQuestion": "ask_user", "TodoWrite": "update_todo",
}

type hooks struct{}

func (hooks) Shape() *skim.Shape { return &shape }

func (hooks) Decode(p host.Payload) (host.Event, bool) {
	name := eventName(p)
	event := host.Event{
		Moment: moments[name], Cwd: p.Text(fields.Cwd), Time: timeOf(p.Get(fields.Timestamp)),
		Session: cmp.Or(p.Text(commonParentField), p.Text(parentField), p.Text(fields.Session), p.Text(sessionField)),
	}
	if event.Moment == host.BeforeCall {
		// Hooks are shown no call id, so the drill's row comes from the transcript.
		event.Call = hook.Call{Name: cmp.Or(p.Text(fields.Tool), p.Text(toolField))}
		event.Call.Tool = ownNames[event.Call.Name]
		return event, true
	}
	path := cmp.Or(p.Text(fields.Transcript), p.Text(transcriptField), transcriptOf(event.Session))
	if path != "" {
		event.Paths = []string{path}
	}
	switch {
	case p.Text(fields.Notification) == "permission_prompt":
		// No hook follows Esc or a plain "No", and a rewind would erase it. Copilot does not wait for this one.
		event.Await = awaitAnswers(path, event.Time)
	case p.Has(fields.AgentID), p.Has(agentField), isOlderSubagent(event.Session, path):
		event.Moment = host.MidTurn // Its end is not the turn's, and a model wrote its prompt.
	case name == "UserPromptSubmit":
		event.Command = commandOf(p.Text(fields.Prompt))
	case event.Moment == host.TurnEnd:
		event.Await = awaitWrites(path, event.Time)
	}
	return event, name != "" || p.Has(sessionField)
}

// isOlderSubagent is for releases that mark no subagent, and give the id of the call
// that started it as its session. A real session has a UUID, and soon a folder.
func isOlderSubagent(session, transcript string) bool {
	const uuidLength = 36
	_, err := os.Stat(filepath.Dir(transcript))
	return err != nil && (len(session) != uuidLength || strings.Count(session, "-") != 4)
}

// eventName returns the event's name in PascalCase, as far as the payload shows it.
func eventName(p host.Payload) string {
	switch {
	case p.Has(fields.Event), !p.Has(sessionField):
		return p.Text(fields.Event)
	case p.Has(resultField), p.Has(errorField):
		return ""
	case p.Has(argumentsField):
		return "PreToolUse"
	case p.Has(fields.Prompt):
		return "UserPromptSubmit"
	case p.Has(sourceField):
		return "SessionStart"
	case p.Has(stopField):
		return "Stop"
	case p.Has(reasonField):
		return "SessionEnd"
	default:
		return ""
	}
}

func timeOf(timestamp gjson.Result) time.Time {
	if timestamp.Type == gjson.Number {
		return time.UnixMilli(timestamp.Int())
	}
	return host.Time(timestamp.Str)
}

// transcriptOf is for the payloads that name none, which are most.
func transcriptOf(session string) string {
	dir, err := Host.ConfigDir()
	if err != nil || !filepath.IsLocal(session) {
		return ""
	}
	return filepath.Join(dir, sessionsFolder, session, transcriptName)
}

// commandOf takes the bare words too, and what Copilot makes of /tripwire: its skill's text, and then the words.
func commandOf(prompt string) *host.Verb {
	if !strings.HasPrefix(prompt, `The user explicitly invoked the "/tripwire" skill`) {
		return host.PromptedVerb(prompt)
	}
	_, words, _ := strings.Cut(prompt, "\nARGUMENTS: ")
	words, _, _ = strings.Cut(words, "\n")
	return host.VerbOf(words)
}

func (hooks) Reply(w io.Writer, reply host.Reply) error {
	switch reply.Kind {
	case host.Deny:
		return json.NewEncoder(w).Encode(map[string]string{"permissionDecision": "deny", "permissionDecisionReason": reply.Text})
	case host.Notice:
		return json.NewEncoder(w).Encode(map[string]string{"type": "progress", "message": reply.Text})
	default:
		return stdhook.Replies{}.Reply(w, reply)
	}
}
