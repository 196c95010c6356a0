package claude

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/host/stdhook"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/hook/skim"
	"github.com/agent-tripwire/tripwire/settings/store"
)

var (
	shape  skim.Shape
	fields = stdhook.Declare(&shape)

	commandNameField  = shape.Whole(host.MaxNameBytes, "command_name")
	commandWordsField = shape.Condensed(host.MaxNameBytes, "command_args")
	batchField        = shape.Condensed(host.MaxDetailBytes, "tool_calls")
	cursorField       = shape.Present("cursor_version")
)

var moments = map[string]host.Moment{
	"PreToolUse": host.BeforeCall, "SessionStart": host.SessionStart, "Stop": host.TurnEnd, "SessionEnd": host.SessionEnd,
}

type hooks struct{ stdhook.Replies }

func (hooks) Shape() *skim.Shape { return &shape }

func (hooks) Decode(p host.Payload) (host.Event, bool) {
	if isForeign(p) {
		return host.Event{Moment: host.Foreign}, true
	}
	event, understood := fields.Decode(p, moments)
	if event.Moment == host.BeforeCall || !understood {
		event.Call = own(event.Call)
		return event, understood
	}
	var transcript, agent string
	if event.Transcripts, agent = transcriptsOf(p, event); agent != "" {
		transcript = event.Paths[0]
	}
	event.Command = commandOf(p)
	unwritten := store.StampOf(transcript) == store.Stamp{}
	switch p.Text(fields.Event) {
	case "UserPromptSubmit":
		if unwritten && event.Command == nil {
			p.SetNote(event.Session, promptedNote)
		}
	case "PostToolBatch", "Interrupt":
		calls := p.Get(batchField).Array()
		if unwritten {
			event.Ended = unrecordedCalls(p, calls)
		}
		if agent != "" {
			event.Await = func(ctx context.Context) { awaitResults(ctx, calls, agent) }
		}
	case "PermissionRequest":
		// Only our plugin is known to run this in the background. Anywhere else, to wait could hold up the dialog.
		if os.Getenv("CLAUDE_PLUGIN_ROOT") != "" {
			event.Await = func(ctx context.Context) { awaitAnswer(ctx, p, transcript) }
		}
	case "Notification":
		if p.Text(fields.Notification) == "permission_prompt" {
			event.Moment = host.Dialog
			noteDialog(p, transcript)
		}
	case "SessionEnd":
		if unwritten && p.Note(event.Session) == promptedNote {
			event.Moment = host.TurnEnd
		}
		event.Await = func(ctx context.Context) { awaitLastLines(ctx, transcript) }
		event.Ended, event.Unhurried = abandonedDialog(p, transcript), true
	case "Stop", "SubagentStop":
		event.Unhurried = true
	}
	return event, true
}

// promptedNote marks a session that had a prompt before it had a transcript. A headless run
// kills its last Stop hook, so SessionEnd must tell one that keeps none from one that was never used.
const promptedNote = "prompted"

// own adds what holds for every call that a hook of Claude Code's tells of.
func own(call hook.Call) hook.Call {
	call.GlobalID = true
	if folder := os.Getenv("CLAUDE_PROJECT_DIR"); folder != "" {
		call.Folder = folder // The payload's cwd follows each cd.
	}
	return call
}

// isForeign reports whether another host sent the payload: Cursor and Copilot CLI
// run Claude Code's hooks too. Their variables alone do not settle it, because
// Claude Code inherits them when it is started from such a host's shell.
func isForeign(p host.Payload) bool {
	if p.Has(cursorField) {
		return true
	}
	if filepath.Base(filepath.Dir(filepath.Dir(p.Text(fields.Transcript)))) == "projects" {
		return false
	}
	event := p.Text(fields.Event)
	return p.Has(fields.Timestamp) || event != "" && 'a' <= event[0] && event[0] <= 'z' ||
		slices.ContainsFunc([]string{"COPILOT_CLI", "CURSOR_VERSION", "QWEN_PROJECT_DIR"}, func(name string) bool { return os.Getenv(name) != "" })
}

// commandOf never answers a subagent, whose prompt was written by a model.
func commandOf(p host.Payload) *host.Verb {
	var name, words string
	switch p.Text(fields.Event) {
	case "UserPromptSubmit":
		name, words, _ = strings.Cut(strings.TrimSpace(p.Text(fields.Prompt)), " ")
	case "UserPromptExpansion":
		name, words = "/"+p.Text(commandNameField), p.Text(commandWordsField)
	}
	if name != "/tripwire" && name != "/tripwire:tripwire" || p.Has(fields.AgentID) {
		return nil
	}
	return host.VerbOf(words)
}

// resultTimeout allows for a result that is written up to 300 ms after its hook started.
// Such hooks are async, so nothing waits for them.
const resultTimeout = 800 * time.Millisecond

// awaitResults returns once the transcript has a result for each call, or in
// any case soon. An Interrupt names no call, so it takes the whole wait.
func awaitResults(ctx context.Context, calls []gjson.Result, path string) {
	var ids []string
	for _, call := range calls {
		ids = append(ids, call.Get("tool_use_id").Raw)
	}
	var seen store.Stamp
	host.Poll(ctx, resultTimeout, func() bool {
		if stamp := store.StampOf(path); stamp != seen {
			seen = stamp
			// The first few kilobytes nearly always settle it.
			ids = unanswered(unanswered(ids, path, 8<<10), path, 256<<10)
		}
		return len(ids) == 0 && len(calls) > 0
	})
}

// awaitLastLines allows for older releases, which can start SessionEnd before they
// have written the end of the turn. No later hook would read it.
func awaitLastLines(ctx context.Context, path string) {
	const timeout = 250 * time.Millisecond
	host.Poll(ctx, timeout, func() bool {
		ended := true
		for line := range strings.Lines(jsonl.Tail(path, 16<<10)) {
			if seen := signsOf(line); seen.call || seen.result {
				ended = false
			} else if gjson.Get(line, "type").Str == "assistant" {
				ended = true
			}
		}
		return ended
	})
}

// unanswered returns the ids that have no result in the last bytes of a transcript.
func unanswered(ids []string, path string, size int64) []string {
	if len(ids) == 0 {
		return nil
	}
	for line := range strings.Lines(jsonl.Tail(path, size)) {
		if strings.HasSuffix(line, "\n") && jsonl.Mentions(line, `"tool_use_id"`) {
			ids = slices.DeleteFunc(ids, func(id string) bool { return strings.Contains(line, id) })
		}
	}
	return ids
}

// unrecordedCalls finds refusals in a session that keeps no transcript. The
// payload flags none, so text counts only where a tool could not have printed it.
func unrecordedCalls(p host.Payload, batch []gjson.Result) []hook.Call {
	var calls []hook.Call
	for _, item := range batch {
		call := own(fields.Call(p))
		call.Name, call.ID = item.Get("tool_name").Str, item.Get("tool_use_id").Str
		call.Tool, call.Arguments, call.ArgumentsLost = call.Name, item.Get("tool_input").Raw, p.Clipped(batchField)
		text := item.Get("tool_response").Str
		ownCommand := "Permission to use Bash with command " + item.Get("tool_input.command").Str + " has been denied."
		if text == ownCommand || slices.Contains([]string{"Read", "Write", "Edit", "NotebookEdit"}, call.Name) {
			if finding, ok := wordedFinding(call.Name, text); ok && finding.Reason != refusal.DrillText { // The drill wrote its own row.
				call.Finding = finding
				calls = append(calls, call)
			}
		}
	}
	return calls
}
