package qwen

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/host/stdhook"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

var (
	shape  skim.Shape
	fields = stdhook.Declare(&shape)

	batchField  = shape.Condensed(host.MaxDetailBytes, "tool_calls")
	answerField = shape.Present("last_assistant_message")
)

var moments = map[string]host.Moment{
	"PreToolUse": host.BeforeCall, "Stop": host.TurnEnd, "SessionEnd": host.SessionEnd,
}

// Qwen's writes lag behind its hooks.
const (
	batchTimeout = 2 * time.Second // Nothing waits for that hook.
	turnTimeout  = 300 * time.Millisecond
)

type hooks struct{ stdhook.Replies }

func (hooks) Shape() *skim.Shape { return &shape }

func (hooks) Decode(p host.Payload) (host.Event, bool) {
	event, understood := fields.Decode(p, moments)
	// The id before a call is made up, so the drill's row comes from the transcript.
	event.Call.ID = ""
	event.Command = fields.Command(p, "UserPromptSubmit")
	transcript := p.Text(fields.Transcript)
	if transcript == "" {
		return event, understood
	}
	event.Subagents = subagentsOf(transcript, event.Session)
	switch p.Text(fields.Event) {
	case "PostToolBatch":
		ended := hasResult(p.Get(batchField), event.Time)
		event.Await = func(ctx context.Context) { jsonl.Await(ctx, transcript, batchTimeout, ended) }
	case "Stop":
		// Qwen shows no other hook's message. The notice goes below the model's answer.
		event.TakesNotice = p.Has(answerField)
		// A headless run ends the hook above when it exits.
		event.Await = func(ctx context.Context) {
			jsonl.Await(ctx, transcript, time.Until(event.Time.Add(turnTimeout)), endsInAnswer)
		}
	case "Notification":
		if p.Text(fields.Notification) == "permission_prompt" {
			event.Moment = host.Dialog
		}
	}
	return event, understood
}

// hasResult returns a test of whether a batch's last call has been written down. Ids can repeat, so it goes by the time too.
func hasResult(batch gjson.Result, since time.Time) func(tail string) bool {
	id := batch.Get("@reverse.0.tool_use_id").Raw
	return func(tail string) bool {
		return slices.ContainsFunc(strings.Split(tail, "\n"), func(line string) bool {
			isEnd := strings.Contains(line, `"callId":`+id) ||
				strings.Contains(line, `"call_id":`+id) && subagentIn(gjson.Get(line, "systemPayload.uiEvent.prompt_id").Str) != ""
			return isEnd && !host.Time(gjson.Get(line, "timestamp").Str).Before(since)
		})
	}
}

// endsInAnswer reports whether the last message is the model's, and asks for no call.
func endsInAnswer(tail string) bool {
	last := tail[max(strings.LastIndex(tail, `"message":{"role":`), 0):]
	return strings.HasPrefix(last, `"message":{"role":"model"`) && !strings.Contains(last, `"functionCall"`)
}
