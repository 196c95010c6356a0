//go:build integration && linux

package integration

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// modelCall is a tool call that the scripted model makes. Input is JSON, or for a patch its text.
type modelCall struct{ tool, input string }

// scriptedModel speaks Anthropic's, OpenAI's and Google's streaming APIs. It makes
// one call of its script a turn, and then says that it has finished.
type scriptedModel struct {
	url string

	mu       sync.Mutex
	script   []modelCall
	requests []string // Of the agent's own turns, and not of side jobs such as titles.
}

const modelFinished = "The script has ended."

func startModel(t *testing.T) *scriptedModel {
	m := &scriptedModel{}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *scriptedModel) play(script ...modelCall) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = script
}

// heard reports whether any turn's request matched the pattern.
func (m *scriptedModel) heard(pattern string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.requests, regexp.MustCompile(pattern).MatchString)
}

func (m *scriptedModel) turns() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.requests)
}

// next returns the call for a request, which has no tool if there is none to make.
func (m *scriptedModel) next(request string, sideJob bool) (call modelCall, turn int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if sideJob {
		return modelCall{}, 0
	}
	if m.requests = append(m.requests, request); len(m.script) > 0 {
		call, m.script = m.script[0], m.script[1:]
	}
	return call, len(m.requests)
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := string(body)
	var events []string
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/v1/messages"):
		warmUp := strings.Contains(gjson.Get(request, "messages.0").Raw, `"Warmup"`) // Old releases start their subagents so.
		events = anthropicEvents(m.next(request, warmUp || !gjson.Get(request, "tools.0").Exists()))
	case strings.HasSuffix(path, "/responses"):
		events = openAIEvents(m.next(request, gjson.Get(request, "text.format").IsObject()))
	case strings.HasSuffix(path, "/chat/completions"):
		call, turn := m.next(request, !gjson.Get(request, "tools.1").Exists())
		if !gjson.Get(request, "stream").Bool() {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, chatCompletion(call, turn, "message"))
			return
		}
		events = []string{chatCompletion(call, turn, "delta"), "[DONE]"}
	case strings.HasSuffix(path, ":streamGenerateContent"):
		call, _ := m.next(request, false)
		events = []string{googleAnswer(call, modelFinished)}
	case strings.HasSuffix(path, ":generateContent"):
		fmt.Fprint(w, googleAnswer(modelCall{}, `{"reasoning":"scripted","next_speaker":"user"}`))
		return
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if kind := gjson.Get(event, "type"); kind.Exists() {
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

func anthropicEvents(call modelCall, turn int) []string {
	block, delta, stop := `{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text_delta","text":%q}`, modelFinished), "end_turn"
	if call.tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, turn, call.tool)
		delta, stop = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, call.input), "tool_use"
	}
	return []string{
		fmt.Sprintf(`{"type":"message_start","message":{"id":"msg_%d","type":"message","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`, turn),
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	}
}

func openAIEvents(call modelCall, turn int) []string {
	item := fmt.Sprintf(`{"type":"function_call","call_id":"call_%d","name":%q,"arguments":%q}`, turn, call.tool, call.input)
	switch server, tool, _ := strings.Cut(call.tool, "."); call.tool {
	case server + "." + tool:
		item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%d","namespace":%q,"name":%q,"arguments":%q}`, turn, server, tool, call.input)
	case "":
		item = fmt.Sprintf(`{"type":"message","role":"assistant","id":"msg_%d","content":[{"type":"output_text","text":%q}]}`, turn, modelFinished)
	case "apply_patch":
		item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":"call_%d","name":%q,"input":%q}`, turn, call.tool, call.input)
	}
	response := `"response":{"id":"resp_` + strconv.Itoa(turn) + `"}`
	return []string{
		`{"type":"response.created",` + response + `}`,
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed",` + response + `}`,
	}
}

// chatCompletion is a whole answer, as a "message" or as the one "delta" of a stream.
func chatCompletion(call modelCall, turn int, form string) string {
	content, finish := fmt.Sprintf(`"content":%q`, modelFinished), "stop"
	if call.tool != "" {
		content = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":%q}}]`, turn, call.tool, call.input)
		finish = "tool_calls"
	}
	return fmt.Sprintf(`{"id":"chat_%d","object":"chat.completion.chunk","created":1,"model":"scripted",`+
		`"choices":[{"index":0,%q:{"role":"assistant",%s},"finish_reason":%q}],"usage":{"prompt_tokens":1,"completion_tokens":1,"total_tokens":2}}`,
		turn, form, content, finish)
}

func googleAnswer(call modelCall, text string) string {
	part := fmt.Sprintf(`{"text":%q}`, text)
	if call.tool != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, call.tool, call.input)
	}
	return `{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}]}`
}
