package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
)

var stream = host.Stream{
	Flags: "--output-format stream-json",
	IsAskedFor: func(args []string) bool {
		return host.HasOption(args, "--output-format", "stream-json") || host.HasOption(args, "-o", "stream-json")
	},
	Opens:      opens,
	NewDecoder: func(s *host.Streaming) host.StreamDecoder { return &streamDecoder{Streaming: s} },
}

func opens(kind, event string) string {
	if kind != "init" {
		return ""
	}
	return gjson.Get(event, "session_id").Str
}

// serverPrefix opens the name of an MCP tool, which goes on with the server, an underscore and the tool.
const serverPrefix = "mcp_"

type streamDecoder struct {
	*host.Streaming
	session string
	// guarded is set once a request has named something that was refused. From then on every result is read.
	guarded bool
}

func (d *streamDecoder) ReadEvent(kind, event string) {
	switch kind {
	case "init":
		d.session = strings.Clone(opens(kind, event))
	case "tool_use":
		d.Keep(event)
		d.guarded = d.guarded || d.MayGoAround(event)
	case "tool_result":
		// The id opens with the tool's name, and the output comes last.
		head, _, _ := strings.Cut(event, `"output"`)
		if d.guarded || d.WantsFailures || !strings.Contains(head, `"success"`) || strings.Contains(head, serverPrefix) || opensWithNotice(event[len(head):]) {
			d.readResult(gjson.Parse(event))
		}
	}
}

// opensWithNotice takes an event from the key of its output on.
func opensWithNotice(rest string) bool {
	return strings.HasPrefix(strings.TrimLeft(strings.TrimPrefix(rest, `"output"`), `: "`), "Command ")
}

func (d *streamDecoder) readResult(result gjson.Result) {
	var call host.Call
	call.Session, call.ID, call.Time, call.ArgumentsLost = d.session, result.Get("tool_id").Str, host.Time(result.Get("timestamp").Str), true
	for event, clipped := range d.Kept(call.ID) {
		if request := gjson.Parse(event); request.Get("tool_id").Str == call.ID {
			call.Name, call.Arguments, call.ArgumentsLost = request.Get("tool_name").Str, request.Get("parameters").Raw, clipped
			call.Started = host.Time(request.Get("timestamp").Str)
			break
		}
	}
	output, failure := result.Get("output").Str, result.Get("error.message")
	call.Server, call.Tool = splitName(call.Name, failure.Str)
	switch status := result.Get("status").Str; {
	case status == "success":
		judgeOutput(&call, output)
	case failure.Exists():
		call.Finding, call.Answer = failureOf(call.Call, failure.Str, output)
	case status != "cancelled":
		d.NotUnderstood()
	}
	// A call that Gemini itself stopped never reached a relay.
	call.UnseenID = call.Server != "" && call.Finding.How == ""
	d.Report(call)
}

// splitName guesses that a server's name has no underscore, unless the error names the tool.
func splitName(name, failure string) (server, tool string) {
	both, ofServer := strings.CutPrefix(name, serverPrefix)
	if !ofServer {
		return "", name
	}
	tool, _, _ = strings.Cut(strings.TrimPrefix(failure, "MCP tool '"), "'")
	if server, named := strings.CutSuffix(both, "_"+tool); named {
		return server, tool
	}
	server, tool, _ = strings.Cut(both, "_")
	return server, tool
}
