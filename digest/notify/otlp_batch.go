package notify

import (
	"math"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// These are the messages of OTLP's logs service, in its JSON encoding.
type (
	exportRequest struct {
		ResourceLogs []resourceLogs `json:"resourceLogs"`
	}
	resourceLogs struct {
		Resource  entity      `json:"resource"`
		ScopeLogs []scopeLogs `json:"scopeLogs"`
	}
	scopeLogs struct {
		Scope      entity      `json:"scope"`
		LogRecords []logRecord `json:"logRecords"`
	}
	// entity is a resource or a scope.
	entity struct {
		Name       string      `json:"name,omitempty"`
		Attributes []attribute `json:"attributes,omitempty"`
	}
	logRecord struct {
		Time     int64 `json:"timeUnixNano,string"`
		Observed int64 `json:"observedTimeUnixNano,string"`
		severity
		EventName  string      `json:"eventName"`
		Body       anyValue    `json:"body"`
		Attributes []attribute `json:"attributes"`
	}
	severity struct {
		Number int    `json:"severityNumber"`
		Text   string `json:"severityText"`
	}
	attribute struct {
		Key   string   `json:"key"`
		Value anyValue `json:"value"`
	}
	anyValue struct {
		String string `json:"stringValue,omitempty"`
		Int    *int64 `json:"intValue,omitempty,string"`
	}
)

func textAttribute(key, text string) attribute { return attribute{key, anyValue{String: text}} }

func severityOf(level triage.Level) severity {
	switch level {
	case triage.Urgent:
		return severity{17, "ERROR"}
	case triage.Notice:
		return severity{13, "WARN"}
	default:
		return severity{9, "INFO"}
	}
}

// event is a kind of log record that stands for no row.
type event struct {
	name  string
	level triage.Level
}

var (
	warningEvent = event{"tripwire.warning", triage.Urgent}
	drillEvent   = event{"tripwire.drill", triage.Routine}
)

// batch gathers the records of one request.
type batch struct {
	logRecords           []logRecord
	records, rows, bytes int
	machine              string
	job                  digest.Job
	now                  time.Time
}

func newBatch(inbox digest.Inbox) *batch {
	return &batch{machine: events.Name(inbox.Settings.MachineName()), job: inbox.Job, now: time.Now()}
}

// size returns about how many bytes the records take once encoded.
func (b *batch) size() int { return b.bytes }

// addRow keeps none of the row's memory, which the log's reader reuses.
func (b *batch) addRow(read *events.Row, level triage.Level) {
	row := new(read.Clone())
	attributes := make([]attribute, 0, len(events.Fields)+1)
	for _, field := range events.Fields {
		if text := field.Of(row); field.Key == "id" {
			attributes = append(attributes, textAttribute("log.record.uid", text))
		} else if text != "" {
			attributes = append(attributes, textAttribute("tripwire."+field.Key, text))
		}
	}
	attributes = append(attributes, attribute{"tripwire.seq", anyValue{Int: new(int64(min(row.Seq, math.MaxInt64)))}})
	b.rows++
	b.add(event{"tripwire.refusal", level}, row.Time, row.Tool+" "+string(row.How)+": "+row.Why, attributes)
}

func (b *batch) addNotice(kind event, text string) {
	b.add(kind, b.now, text, []attribute{textAttribute("tripwire.machine", b.machine)})
}

func (b *batch) add(kind event, at time.Time, body string, attributes []attribute) {
	b.logRecords = append(b.logRecords, logRecord{
		Time: unixNano(at), Observed: unixNano(b.now), severity: severityOf(kind.level),
		EventName: kind.name, Body: anyValue{String: body}, Attributes: attributes,
	})
	b.records++
	const recordSyntax, attributeSyntax = 200, 40
	b.bytes += recordSyntax + len(body)
	for _, a := range attributes {
		b.bytes += attributeSyntax + len(a.Key) + len(a.Value.String)
	}
}

// unixNano gives 0, OTLP's "unknown", for a time that would make a collector refuse the whole batch.
func unixNano(t time.Time) int64 {
	if seconds := t.Unix(); seconds < 0 || seconds >= math.MaxInt64/int64(time.Second) {
		return 0
	}
	return t.UnixNano()
}

// close returns the request. The head is known only once the rows have been read.
func (b *batch) close(head events.Head) exportRequest {
	scope := entity{Name: "tripwire"}
	if head.Seq > 0 {
		scope.Attributes = []attribute{textAttribute("tripwire.head", head.String())}
	}
	return exportRequest{[]resourceLogs{{
		Resource:  resourceOf(b.machine, b.job),
		ScopeLogs: []scopeLogs{{Scope: scope, LogRecords: b.logRecords}},
	}}}
}
