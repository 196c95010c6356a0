package codex

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
)

var stream = host.Stream{
	Flags: "--json",
	IsAskedFor: func(args []string) bool {
		return slices.Contains(args, "--json") || slices.Contains(args, "--experimental-json")
	},
	Opens:      opens,
	NewDecoder: func(s *host.Streaming) host.StreamDecoder { return &streamDecoder{Streaming: s} },
}

func opens(kind, event string) string {
	if kind != "thread.started" {
		return ""
	}
	return gjson.Get(event, "thread_id").Str
}

// streamDecoder reads `codex exec --json`. Its events show the calls that began.
// Why a command or a patch was refused is only in the log, which names no call.
type streamDecoder struct {
	*host.Streaming
	session string
	// inText is set from the banner of a run without --json, whose stderr has the output of commands.
	inText bool
	// aimless is set once the log has told of a blocked call without its arguments, as newer releases do.
	aimless bool

	entry     []byte // The log's last error of a call. More of its lines may come.
	entryTime time.Time
	entryAge  int

	// An approval that fails leaves an item with no reason, and an entry with no call.
	items, reasons []half
}

// half is what one pipe has told of a call.
type half struct {
	host.Call
	age int
}

const (
	// maxAge is how many ticks anything waits for the rest of it.
	maxAge    = 3
	maxHalves = 64

	routerError = " codex_core::tools::router: error="
	maxEntry    = 256 << 10
)

func (d *streamDecoder) ReadEvent(kind, event string) {
	switch kind {
	case "thread.started":
		d.session, d.inText = strings.Clone(opens(kind, event)), false
	case "item.completed":
		// A refusal is judged before any call that may have gone around it.
		if isWhole(d.entry) {
			d.endEntry()
		}
		// The bulk is the output of commands that went well. It comes after the command, and before the status.
		request, _, isCommand := strings.Cut(event, `aggregated_output":`)
		if !isCommand || !strings.HasSuffix(event, `"status":"completed"}}`) || d.MayGoAround(request) {
			d.readItem(item{Result: gjson.Get(event, "item")})
		}
	}
}

func (d *streamDecoder) readItem(ended item) {
	var call host.Call
	call.Session, call.ArgumentsLost = d.session, d.Clipped
	status, neverRan := ended.Get("status").Str, false
	switch ended.Get("type").Str {
	case "mcp_tool_call":
		ended.describeServerCall(&call)
		if data := ended.Get("result.structured_content"); data.IsObject() {
			call.Answer.Data = data.Raw
		}
		if status == "failed" && call.Finding.How == "" {
			call.Answer.Failed, call.Succeeded = true, false
		}
	case "command_execution":
		nameCall(&call.Call, shellTool)
		call.Arguments, call.Succeeded, neverRan = commandOf(ended.Result).arguments(), ended.result().Succeeded(), !ended.result().Ended
		if ended.result().Failed() {
			call.Finding = host.Failed
		}
	case "file_change":
		nameCall(&call.Call, patchTool)
		call.Arguments, call.Succeeded, neverRan = ended.patch(), status == "completed", status != "completed"
	default:
		return
	}
	if !neverRan {
		d.Report(call)
		return
	}
	if call.Time = time.Now(); ended.declined() {
		call.Finding = host.Declined
	}
	d.items = append(d.items, half{Call: call})
	d.pair()
}

func (d *streamDecoder) ReadLog(line string) {
	stamp, rest, _ := strings.Cut(line, " ")
	var logged time.Time
	if strings.HasSuffix(stamp, "Z") {
		logged = host.Time(stamp)
	}
	// A hook's reason can echo an argument, with lines that look like the log's. Their time gives most away.
	echoed := len(d.entry) > 0 && (logged.Before(d.entryTime.Add(-time.Second)) || logged.After(time.Now().Add(time.Second)))
	switch {
	case echoed && len(d.entry) < maxEntry:
		d.entry = append(append(d.entry, '\n'), line...)
	case !logged.IsZero() && !d.inText:
		d.endEntry()
		if _, text, ok := strings.Cut(rest, routerError); ok && strings.HasPrefix(rest, "ERROR ") {
			d.entry, d.entryTime, d.entryAge = append(d.entry, text...), logged, 0
		}
	}
	if strings.HasPrefix(line, "OpenAI Codex v") && !echoed {
		d.inText = true
	}
}

func (d *streamDecoder) endEntry() {
	if len(d.entry) == 0 {
		return
	}
	call := loggedCall(string(d.entry))
	call.Session, call.Time, d.entry = d.session, d.entryTime, d.entry[:0]
	switch {
	case call.Finding.How == "" || call.Finding == host.Failed:
	case call.Arguments == "" && call.Finding.How != events.NotOffered && call.Finding.By != host.BlockedEarly.By:
		d.reasons = append(d.reasons, half{Call: call})
		d.pair()
	default:
		blocked := d.Report(call) && call.Finding.By == host.BlockedEarly.By
		d.aimless = d.aimless || blocked && call.Arguments == ""
	}
}

// isWhole reports whether an entry has come as far as the call that it is about.
func isWhole(entry []byte) bool { return len(entry) > 0 && quotedCommand(string(entry)) != "" }

// loggedCall returns all that an entry of the log says of its call.
func loggedCall(text string) (call host.Call) {
	call.Finding = findingOf(text)
	tool, quoted := shellTool, quotedCommand(text)
	switch {
	case call.Finding.How == events.NotOffered:
		_, tool, _ = strings.Cut(text, ": ")
	case strings.HasPrefix(text, "Tool call blocked"):
		_, tool, _ = strings.Cut(text, toolSuffix)
	case strings.HasPrefix(quoted, "*** Begin Patch"):
		tool, call.Arguments = patchTool, quoted
	case quoted != "":
		call.Arguments = command{line: quoted}.arguments()
	case !strings.Contains(strings.ToLower(text), "command"): // Every word on a command names it as one.
		tool = patchTool
	}
	tool, _, _ = strings.Cut(tool, "\n")
	nameCall(&call.Call, tool)
	call.ArgumentsLost = call.Arguments == ""
	return call
}

// pair gives each reason the oldest item of its tool.
func (d *streamDecoder) pair() {
	d.reasons = slices.DeleteFunc(d.reasons, func(reason half) bool {
		at := slices.IndexFunc(d.items, func(item half) bool { return item.Tool == reason.Tool })
		if at < 0 {
			return false
		}
		call := d.items[at].Call
		call.Finding, call.Time, d.items = reason.Finding, reason.Time, slices.Delete(d.items, at, at+1)
		d.Report(call)
		return true
	})
	d.items, d.reasons = d.reportOld(d.items), d.reportOld(d.reasons)
}

// reportOld stops waiting for the halves that are too old or too many, and returns the others.
func (d *streamDecoder) reportOld(halves []half) []half {
	for len(halves) > 0 && (halves[0].age >= maxAge || len(halves) > maxHalves) {
		call := halves[0].Call
		call.Finding, halves = cmp.Or(call.Finding, host.Failed), halves[1:]
		d.Report(call)
	}
	return halves
}

func (d *streamDecoder) Tick(last bool) {
	ticks := 1
	if last {
		ticks = maxAge
	}
	// An entry is written in one piece, so it ends before any item is given up.
	if d.entryAge += ticks; d.entryAge > 1 {
		d.endEntry()
	}
	for _, halves := range [][]half{d.items, d.reasons} {
		for i := range halves {
			halves[i].age += ticks
		}
	}
	d.pair()
}

func (d *streamDecoder) Unlogged() (cause, cure string) {
	switch {
	case !showsRouterErrors(strings.ToLower(os.Getenv("RUST_LOG"))):
		return "RUST_LOG turns that off", "unset it, or add codex_core=error to it"
	case d.aimless:
		return "did not say there what a call that a hook blocked reached for, so it could not be urgent", "drop --ephemeral"
	default:
		return "", ""
	}
}

// showsRouterErrors reads a filter for Rust's log: a list of levels, each for all or for one part of a program.
func showsRouterErrors(filter string) bool {
	shown := filter == ""
	for directive := range strings.SplitSeq(filter, ",") {
		part, level, forPart := strings.Cut(directive, "=")
		if !forPart && slices.Contains([]string{"off", "error", "warn", "info", "debug", "trace"}, part) {
			part, level = "", part
		}
		if directive != "" && strings.HasPrefix(routerError, " "+part) {
			shown = level != "off"
		}
	}
	return shown
}
