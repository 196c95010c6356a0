package pi

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/host/picore"
)

// maxDepth bounds the subagents of subagents.
const maxDepth = 8

// session reads the results of one agent.
type session struct {
	picore.Session
	wantsAll bool
	depth    int
}

func newDecoder(t *jsonl.Transcript) func(string) {
	s := session{Session: *picore.InTranscript(t), wantsAll: t.WantsAll}
	return func(line string) {
		if !jsonl.Mentions(line, `"toolCallId"`) {
			return
		}
		mayRefuse := jsonl.Mentions(line, `"isError":true`) || jsonl.Mentions(line, `"nestedCalls"`) || strings.Contains(line, `"mcp_`)
		if !t.WantsAll && !mayRefuse && jsonl.Mentions(line, `"isError":false`) {
			return
		}
		result := picore.ParseEntry(t.Whole(t.Line).Text)
		if result.Role() != "toolResult" {
			t.CheckTorn()
		} else if !s.readResult(result) {
			t.NotUnderstood()
		}
	}
}

// readResult reports whether it understood the result, and the calls inside it.
func (s session) readResult(result picore.Entry) (understood bool) {
	if !result.Message.Get("isError").IsBool() {
		return false
	}
	call, request := s.Requested(result)
	start := unknown
	if result.Message.Get("durationMs").Exists() {
		start = ran
	} else if request.Get("durationMs").Exists() {
		start = neverRan // This release times what runs.
	}
	nested := result.Message.Get("nestedCalls.calls").Array()
	if listed := result.Message.Get("details.calls").Array(); call.Name == scriptTool && len(listed) > len(nested) {
		nested = append(nested, listed[len(nested):]...) // Past its first 256 calls, only the script's own list goes on.
	}
	for _, inner := range nested {
		s.readNested(call, inner)
	}
	if len(nested) == 0 { // Or else it only repeats what they said.
		s.report(call, ending{failed: result.Failed(), text: result.Text(), start: start})
	}
	understood = true
	if s.depth < maxDepth {
		for _, run := range result.Message.Get("details.results").Array() {
			child := s
			child.Agent, child.depth = run.Get("agent").Str, s.depth+1
			understood = child.readMessages(run.Get("messages").Array()) && understood
		}
	}
	return understood
}

// readNested reads a call that a script made.
func (s session) readNested(call host.Call, inner gjson.Result) {
	status := inner.Get("status").Str
	if status != "ok" && status != "error" {
		return
	}
	call.ID, call.Name, call.Arguments = inner.Get("id").Str, inner.Get("name").Str, inner.Get("arguments").Raw
	call.ArgumentsLost = call.Arguments == "" // pi drops large ones.
	text := inner.Get("error").Str
	s.report(call, ending{failed: status == "error", text: text, cut: len(text) >= maxNestedError})
}

// readMessages reads a conversation that is held in a list, as a subagent's is.
func (s session) readMessages(messages []gjson.Result) (understood bool) {
	const maxBack = 256 // A request comes just before its results.
	understood = true
	for i, message := range messages {
		s.Earlier = func(string) iter.Seq[picore.Entry] {
			return func(yield func(picore.Entry) bool) {
				for _, earlier := range slices.Backward(messages[max(i-maxBack, 0):i]) {
					if !yield(picore.Entry{Message: earlier}) {
						return
					}
				}
			}
		}
		if entry := (picore.Entry{Message: message}); entry.Role() == "toolResult" {
			understood = s.readResult(entry) && understood
		}
	}
	return understood
}

func (s session) report(call host.Call, end ending) {
	call.Server, call.Tool = host.SplitName(call.Name)
	end.judge(&call)
	if s.wantsAll || end.failed || call.Server != "" {
		s.Report(call)
	}
}
