package copilot

import (
	"context"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
)

const (
	// writeTimeout allows for Copilot's writes, which lag by about 100 ms.
	writeTimeout = 500 * time.Millisecond
	// dialogTimeout is how long a hook waits for an approval dialog to be answered.
	dialogTimeout = 10 * time.Minute
)

// awaitWrites waits until all that came before an event is written.
func awaitWrites(path string, event time.Time) func(context.Context) {
	return func(ctx context.Context) {
		jsonl.Await(ctx, path, time.Until(event.Add(writeTimeout)), func(tail string) bool { return reaches(tail, event) })
	}
}

// awaitAnswers waits until no dialog is open. A headless run closes one even before it tells of it.
func awaitAnswers(path string, event time.Time) func(context.Context) {
	return func(ctx context.Context) {
		jsonl.Await(ctx, path, dialogTimeout, func(tail string) bool { return reaches(tail, event) && !hasOpenDialog(tail) })
	}
}

// reaches reports whether the last line is no older than an event.
func reaches(tail string, event time.Time) bool {
	tail = strings.TrimSpace(tail)
	last := tail[strings.LastIndexByte(tail, '\n')+1:]
	return !host.Time(gjson.Get(last, "timestamp").Str).Before(event)
}

func hasOpenDialog(tail string) bool {
	open := map[string]bool{}
	for line := range strings.Lines(tail) {
		switch typeOf(line) {
		case dialogOpened:
			open[gjson.Get(line, "data.requestId").Str] = true
		case dialogAnswered:
			delete(open, gjson.Get(line, "data.requestId").Str)
		case "session.shutdown", "session.resume":
			clear(open)
		}
	}
	return len(open) > 0
}
