package codex

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

// Of a bare text that a script prints, only these frames can be a refusal.
const (
	rejectionFrame = "CreateProcess { message: "
	hookFrame      = " blocked by PreToolUse hook: "
)

func hasRefusalFrame(text string) bool {
	return jsonl.Mentions(text, rejectionFrame) || jsonl.Mentions(text, hookFrame)
}

// mayShowRefusal reports whether a line has a frame, or the status of a rejected promise.
func mayShowRefusal(line string) bool {
	return hasRefusalFrame(line) || strings.Contains(line, `jected\"`) || strings.Contains(line, `"rejected"`)
}

// caughtIn returns the errors of inner calls in something that the script printed.
// It could print anything, so it is believed only if no call that ran gave it such words.
func (r request) caughtIn(printed string) []string {
	if slices.ContainsFunc(r.items, func(inner item) bool { return inner.imitates }) {
		return nil
	}
	if value := gjson.Parse(printed); value.Type == gjson.JSON && strings.Contains(r.Arguments, "allSettled") {
		return rejectionsIn(value)
	}
	if text := strings.TrimPrefix(printed, "Error: "); r.mayHaveCaught(text) {
		return []string{text}
	}
	return nil
}

// rejectionsIn reads one outcome of Promise.allSettled, or a list or an object of them.
func rejectionsIn(value gjson.Result) []string {
	var reasons []string
	read := func(_, outcome gjson.Result) bool {
		if reason := outcome.Get("reason").Str; outcome.IsObject() && outcome.Get("status").Str == "rejected" && reason != "" {
			reasons = append(reasons, reason)
		}
		return true
	}
	if value.Get("status").Exists() {
		read(value, value)
	} else {
		value.ForEach(read)
	}
	return reasons
}

// mayHaveCaught reports whether a bare text can only be an error that the script caught.
func (r request) mayHaveCaught(text string) bool {
	has := func(word string) bool { return strings.Contains(r.Arguments, word) }
	message, rejected := rejection(text)
	blocked := strings.HasPrefix(text, "Command"+hookFrame) || strings.HasPrefix(text, "Tool call"+hookFrame)
	if !rejected && !blocked || !has("catch") && !has("allSettled") || hasRefusalFrame(r.Arguments) || len(r.tools()) == 0 {
		return false
	}
	// Some commands that ran leave no item, and load gives what an earlier script kept.
	if !strings.Contains(strings.ReplaceAll(r.Arguments, "max_output_tokens", ""), "output") && !has("load(") {
		return true
	}
	_, command, _ := strings.Cut(message, "c '")
	command, _, quoted := strings.Cut(command, "'` rejected: ")
	return quoted && command != "" && has(command)
}
