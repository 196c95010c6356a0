package host

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// ClaudeCode is Anthropic's Claude Code.
var ClaudeCode = &Host{
	Name: "claude-code", Title: "Claude Code", Command: "claude", wiring: claudeCodeWiring,
	folder: ".claude", folderVar: "CLAUDE_CONFIG_DIR",

	archives: []string{"projects"},
	family: func(p *payload) string {
		return filepath.Join(strings.TrimSuffix(p.text(transcriptField), ".jsonl"), "subagents")
	},
	readLine: readClaudeLine,

	beforeCall: "PreToolUse",
	callOf: func(p *payload) hook.Call {
		call := describedCall(p)
		call.GlobalID = true
		return call
	},
	denial:    denyToolUse,
	commandOf: claudeCommand,
	answer:    blockPrompt,
	catchUp:   claudeCatchUp,
}

var (
	denyToolUse = reply{Specific: eventReply{Event: "PreToolUse", Decision: "deny", Reason: refusal.DrillText}}

	commandNameField  = payloadShape.Whole(maxNameBytes, "command_name")
	commandWordsField = payloadShape.Condensed(maxNameBytes, "command_args")
	batchField        = payloadShape.Condensed(maxDetailBytes, "tool_calls")
)

func claudeCommand(p *payload) (Verb, bool) {
	var name, words string
	switch p.text(eventField) {
	case "UserPromptSubmit":
		name, words, _ = strings.Cut(strings.TrimSpace(p.text(promptField)), " ")
	case "UserPromptExpansion":
		name, words = "/"+p.text(commandNameField), p.text(commandWordsField)
	}
	return verbOf(words), (name == "/tripwire" || name == "/tripwire:tripwire") && !p.Has(agentIDField)
}

// Claude Code writes a result up to 300 ms after it started the hook. These
// hooks are async, so nothing waits for them.
const (
	resultPatience = 800 * time.Millisecond
	pollInterval   = 50 * time.Millisecond
	tailBytes      = 256 << 10
)

func claudeCatchUp(ctx context.Context, found *batch, h *Host, p *payload) {
	switch p.text(eventField) {
	case "PostToolBatch", "Interrupt":
		calls := p.Get(batchField).Array()
		if _, err := os.Stat(p.text(transcriptField)); errors.Is(err, fs.ErrNotExist) {
			// At once, because a headless run ends its hooks when it exits.
			found.calls = unrecordedCalls(h, p, calls)
			found.commit()
		}
		if p.Has(transcriptField) {
			awaitResults(ctx, calls, claudeAgentPath(h, p))
		}
	case "Notification":
		noteDialog(found.settings, h, p)
	case "SessionEnd":
		found.calls = abandonedDialog(found.settings, h, p)
	case "Stop", "SubagentStop":
	default:
		readSession(ctx, found, h, p)
		return
	}
	found.read(ctx, h, h.transcriptsOf(p))
}

// claudeAgentPath returns the transcript of the agent that a payload is about.
func claudeAgentPath(h *Host, p *payload) string {
	if !p.Has(agentIDField) {
		return p.text(transcriptField)
	}
	name := "agent-" + filepath.Base(p.text(agentIDField)) + ".jsonl"
	for _, path := range h.transcriptsOf(p) {
		if filepath.Base(path) == name {
			return path
		}
	}
	return filepath.Join(h.family(p), name)
}

// awaitResults returns once the transcript has a result for each call, or in
// any case soon. An Interrupt names no call, so it takes the whole wait.
func awaitResults(ctx context.Context, calls []gjson.Result, path string) {
	var ids []string
	for _, call := range calls {
		ids = append(ids, call.Get("tool_use_id").Raw)
	}
	var seen store.Stamp
	for deadline := time.Now().Add(resultPatience); ; pause(ctx, pollInterval) {
		if stamp := store.StampOf(path); stamp != seen {
			seen = stamp
			// The first few kilobytes nearly always settle it.
			ids = unanswered(unanswered(ids, path, 8<<10), path, tailBytes)
		}
		if len(ids) == 0 && len(calls) > 0 || ctx.Err() != nil || time.Now().After(deadline) {
			return
		}
	}
}

// unanswered returns the ids that have no result in the last bytes of a transcript.
func unanswered(ids []string, path string, size int64) []string {
	if len(ids) == 0 {
		return nil
	}
	for line := range strings.Lines(tailOf(path, size)) {
		if strings.HasSuffix(line, "\n") && mentions(line, `"tool_use_id"`) {
			ids = slices.DeleteFunc(ids, func(id string) bool { return strings.Contains(line, id) })
		}
	}
	return ids
}

func tailOf(path string, size int64) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	tail := make([]byte, min(size, info.Size()))
	n, _ := file.ReadAt(tail, info.Size()-int64(len(tail)))
	return string(tail[:n])
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

// unrecordedCalls finds refusals in a session that keeps no transcript. The
// payload flags none, so text counts only where a tool could not have printed it.
func unrecordedCalls(h *Host, p *payload, batch []gjson.Result) []hook.Call {
	var calls []hook.Call
	for _, item := range batch {
		call := h.callOf(p)
		call.Source, call.Name, call.ID = h.Name, item.Get("tool_name").Str, item.Get("tool_use_id").Str
		call.Tool, call.Arguments, call.ArgumentsLost = call.Name, item.Get("tool_input").Raw, p.Clipped(batchField)
		text := item.Get("tool_response").Str
		ownCommand := "Permission to use Bash with command " + item.Get("tool_input.command").Str + " has been denied."
		if text == ownCommand || slices.Contains([]string{"Read", "Write", "Edit", "NotebookEdit"}, call.Name) {
			if finding, ok := claudeTextFinding(call.Name, text); ok {
				call.Finding = finding
				calls = append(calls, call)
			}
		}
	}
	return calls
}
