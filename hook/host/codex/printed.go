package codex

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/host/sandbox"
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

// imitates reports whether a call ran, and has words that a script could print as a refusal.
func (i item) imitates() bool {
	_, ran := i.shown()
	return (ran || i.Get("result").IsObject()) && mayShowRefusal(i.Raw)
}

// resultsIn returns the results of commands in something that a script printed.
// Where it finds none, it takes the text for a command's bare output.
func resultsIn(printed string) []sandbox.Result {
	const maxDepth = 4
	var results []sandbox.Result
	var search func(value gjson.Result, depth int)
	search = func(value gjson.Result, depth int) {
		code, output := value.Get("exit_code"), value.Get("output")
		if output.Type == gjson.String && (code.Exists() || value.Get("session_id").Exists()) {
			results = append(results, sandbox.Result{Output: output.Str, Ended: code.Type == gjson.Number, Code: int(code.Int())})
			return
		}
		for _, inner := range value.ForEach {
			if inner.Type == gjson.JSON && depth < maxDepth {
				search(inner, depth+1)
			}
		}
	}
	if value := gjson.Parse(printed); value.Type == gjson.JSON {
		search(value, 0)
	}
	if len(results) > 0 {
		return results
	}
	if whole, ok := resultOf(printed); ok {
		return []sandbox.Result{whole}
	}
	// It may be JSON that Codex has cut short.
	return []sandbox.Result{{Output: strings.NewReplacer(`\n`, "\n", `"output":"`, "\n").Replace(printed)}}
}

// caughtIn returns the errors of inner calls in something that the script printed.
// It could print anything, so it is believed only if no call that ran gave it such words.
func (s *script) caughtIn(printed string) []string {
	if slices.ContainsFunc(s.items, item.imitates) {
		return nil
	}
	if value := gjson.Parse(printed); value.Type == gjson.JSON && s.has("allSettled") {
		return rejectionsIn(value)
	}
	if text := strings.TrimPrefix(printed, "Error: "); s.mayHaveCaught(text) {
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
func (s *script) mayHaveCaught(text string) bool {
	message, rejected := rejection(text)
	blocked := strings.HasPrefix(text, "Command"+hookFrame) || strings.HasPrefix(text, "Tool call"+hookFrame)
	if !rejected && !blocked || !s.has("catch") && !s.has("allSettled") || hasRefusalFrame(s.Arguments) || len(s.tools()) == 0 {
		return false
	}
	// Some commands that ran leave no item, and load gives what an earlier script kept.
	if !strings.Contains(strings.ReplaceAll(s.Arguments, "max_output_tokens", ""), "output") && !s.has("load(") {
		return true
	}
	_, command, _ := strings.Cut(message, "c '")
	command, _, quoted := strings.Cut(command, "'` rejected: ")
	return quoted && command != "" && s.has(command)
}
