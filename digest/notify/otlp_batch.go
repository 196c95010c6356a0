package notify

import (
	"math"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// event is a kind of log record.
type event struct {
	name, severityText string
	severity           int64
}

var (
	refusalEvents = map[Level]event{
		Routine: {"tripwire.refusal", "INFO", 9},
		Notice:  {"tripwire.refusal", "WARN", 13},
		Urgent:  {"tripwire.refusal", "ERROR", 17},
	}
	warningEvent = event{"tripwire.warning", "ERROR", 17}
	drillEvent   = event{"tripwire.drill", "INFO", 9}
)

// batch is an ExportLogsServiceRequest in OTLP's JSON encoding. It is written
// by hand because a protobuf runtime would slow the start of every hook.
type batch struct {
	json          []byte
	records, rows int
	machine       string
	now           time.Time
}

func newBatch(s *settings.Settings) *batch {
	b := &batch{machine: events.Name(s.MachineName()), now: time.Now()}
	b.raw(`{"resourceLogs":[{"resource":{"attributes":[`)
	b.attribute("service.name", "tripwire")
	b.attribute("host.name", b.machine)
	b.raw(`]},"scopeLogs":[{"logRecords":[`)
	return b
}

func (b *batch) addRow(row *events.Row, level Level) {
	b.rows++
	b.open(refusalEvents[level], row.Time, row.Tool+" "+string(row.How)+": "+row.Why)
	b.attribute("log.record.uid", row.ID)
	b.attribute("tripwire.machine", row.Machine)
	b.attribute("tripwire.source", row.Source)
	b.attribute("tripwire.session", row.Session)
	b.attribute("tripwire.agent", row.Agent)
	b.attribute("tripwire.tool", row.Tool)
	b.attribute("tripwire.how", string(row.How))
	b.attribute("tripwire.by", row.By)
	b.attribute("tripwire.why", row.Why)
	b.attribute("tripwire.call", row.Call)
	b.attribute("tripwire.prev", row.Prev)
	b.raw(`,{"key":"tripwire.seq","value":{"intValue":"`)
	b.number(int64(min(row.Seq, math.MaxInt64)))
	b.raw(`"}}]}`)
}

// size returns how many bytes the records take.
func (b *batch) size() int { return len(b.json) }

func (b *batch) addNotice(kind event, text string) {
	b.open(kind, b.now, text)
	b.attribute("tripwire.machine", b.machine)
	b.raw(`]}`)
}

// open writes a record up to its attributes.
func (b *batch) open(kind event, at time.Time, body string) {
	b.records++
	b.comma()
	b.raw(`{"timeUnixNano":"`)
	b.number(unixNano(at))
	b.raw(`","observedTimeUnixNano":"`)
	b.number(unixNano(b.now))
	b.raw(`","severityNumber":`)
	b.number(kind.severity)
	b.raw(`,"severityText":`)
	b.text(kind.severityText)
	b.raw(`,"eventName":`)
	b.text(kind.name)
	b.raw(`,"body":{"stringValue":`)
	b.text(body)
	b.raw(`},"attributes":[`)
}

// unixNano gives 0, OTLP's "unknown", for a time that would make a collector refuse the whole batch.
func unixNano(t time.Time) int64 {
	if seconds := t.Unix(); seconds < 0 || seconds >= math.MaxInt64/int64(time.Second) {
		return 0
	}
	return t.UnixNano()
}

// close returns the request. The head is known only once the rows have been read.
func (b *batch) close(head events.Head) []byte {
	b.raw(`],"scope":{"name":"tripwire","attributes":[`)
	if head.Seq > 0 {
		b.attribute("tripwire.head", head.String())
	}
	b.raw(`]}}]}]}`)
	return b.json
}

func (b *batch) attribute(key, value string) {
	if value == "" {
		return
	}
	b.comma()
	b.raw(`{"key":`)
	b.text(key)
	b.raw(`,"value":{"stringValue":`)
	b.text(value)
	b.raw(`}}`)
}

func (b *batch) comma() {
	if b.json[len(b.json)-1] != '[' {
		b.raw(",")
	}
}

func (b *batch) raw(json string)  { b.json = append(b.json, json...) }
func (b *batch) text(text string) { b.json = gjson.AppendJSONString(b.json, text) }
func (b *batch) number(n int64)   { b.json = strconv.AppendInt(b.json, n, 10) }
