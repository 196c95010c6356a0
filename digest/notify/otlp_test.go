package notify

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

const recordsPath = "resourceLogs.0.scopeLogs.0.logRecords"

func seqsIn(t *testing.T, bodies []string) []int64 {
	var seqs []int64
	for _, body := range bodies {
		if !gjson.Valid(body) || len(body) > 1<<20 {
			t.Fatalf("a request of %d bytes is too large, or not JSON", len(body))
		}
		for _, seq := range gjson.Get(body, recordsPath+`.#.attributes.#(key=="tripwire.seq").value.intValue`).Array() {
			seqs = append(seqs, seq.Int())
		}
	}
	return seqs
}

func TestBacklogGoesOnFromTheLastBatch(t *testing.T) {
	const rows = 3000
	receiver := newServer(t, reply(413, ""), reply(200, ""), reply(503, ""))
	inbox := newInbox(t)
	refuse(t, inbox, slices.Repeat([]string{"Bash"}, rows)...)
	if deliverOnSchedule(t.Context(), inbox, receiver.otlp()) == nil {
		t.Fatal("a 503 passed for success")
	}
	mustDeliver(t, inbox, receiver.otlp())

	got := receiver.received()
	if len(got[1]) > len(got[0])*2/3 {
		t.Errorf("after a 413 for %d bytes came %d", len(got[0]), len(got[1]))
	}
	seqs := seqsIn(t, append(got[1:2:2], got[3:]...))
	if len(seqs) != rows || seqs[rows-1] != rows || !slices.IsSorted(seqs) || len(slices.Compact(seqs)) != rows {
		t.Errorf("%d rows were accepted, want each of %d once", len(seqs), rows)
	}
}

func TestCollectorAnswers(t *testing.T) {
	elsewhere := newServer(t)
	for name, test := range map[string]struct {
		answer     http.HandlerFunc
		moves      bool
		err        string
		final      bool
		retryAfter time.Duration
	}{
		"empty reply":     {answer: reply(200, ""), moves: true},
		"no content":      {answer: reply(204, ""), moves: true},
		"only a warning":  {answer: reply(200, `{"partialSuccess":{"errorMessage":"old schema"}}`), moves: true},
		"partial success": {answer: reply(200, `{"partialSuccess":{"rejectedLogRecords":"1"}}`), moves: true, err: "rejected 1 record"},
		"same host 308":   {answer: reply(308, "", "Location", "/moved"), moves: true},
		"other host 307":  {answer: reply(307, "", "Location", strings.Replace(elsewhere.URL, "127.0.0.1", "localhost", 1)), err: "redirects"},
		"login page":      {answer: reply(200, "\n<html>"), err: "web page"},
		"cut-off reply":   {answer: reply(200, "{", "Content-Length", "99"), err: "dropped"},
		"bad data":        {answer: reply(400, ""), err: "400", final: true},
		"one row too big": {answer: reply(413, ""), err: "413", final: true},
		"bad gateway":     {answer: reply(502, ""), err: "502"},
		"throttled":       {answer: reply(429, "", "Retry-After", "30"), err: "429", retryAfter: 30 * time.Second},
		"away for years":  {answer: reply(503, "", "Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"), err: "503", retryAfter: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			inbox, to := newInbox(t), newServer(t, test.answer).otlp()
			refuse(t, inbox, "Bash")
			err := deliverOnSchedule(t.Context(), inbox, to)
			if (err == nil) != (test.err == "") || err != nil && !strings.Contains(err.Error(), test.err) {
				t.Errorf("got %v, want %q", err, test.err)
			}
			if moved := inbox.Reached(digest.Destination(to.Name)) == 1; moved != test.moves {
				t.Errorf("moved is %v", moved)
			}
			if status, ok := errors.AsType[*StatusError](err); ok && (status.Final != test.final || status.RetryAfter != test.retryAfter) {
				t.Errorf("got %+v", *status)
			}
		})
	}
	if len(elsewhere.received()) > 0 {
		t.Error("the rows and headers followed a redirect to another host")
	}
}

func TestRejectionStaysAProblemUntilASendIsWhole(t *testing.T) {
	receiver := newServer(t, reply(200, `{"partialSuccess":{"rejectedLogRecords":2}}`))
	inbox, to := newInbox(t), receiver.otlp()
	refuse(t, inbox, "Bash", "Read", "Grep")
	_ = deliverOnSchedule(t.Context(), inbox, to)
	mustDeliver(t, inbox, to)
	if state := StateOf(inbox.Settings, to); !state.Failing || state.Rejected != 2 || len(receiver.received()) != 1 {
		t.Errorf("got %+v after %d requests", state, len(receiver.received()))
	}
	refuse(t, inbox, "Bash")
	if mustDeliver(t, inbox, to); StateOf(inbox.Settings, to).Failing {
		t.Error("it is still failing")
	}
}

func TestRequest(t *testing.T) {
	t.Setenv("TRIPWIRE_TEST_TOKEN", "Bearer "+secret)
	receiver := newServer(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/logs" || r.Header.Get("Authorization") != "Bearer "+secret || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("got %s with %v", r.URL, r.Header)
		}
	})
	inbox := newInbox(t)
	ancient := events.Row{ID: "r1", Time: time.Date(1960, 1, 1, 0, 0, 0, 0, time.UTC), Tool: "Bash", How: events.Timeout, Why: `a "b" \ …`}
	if _, err := inbox.Log().Append(events.Entry{Row: ancient}); err != nil {
		t.Fatal(err)
	}
	mustDeliver(t, inbox, settings.Destination{
		Name: "fleet", OTLP: settings.Secret(receiver.URL + "/v1/logs/"), Headers: map[string]settings.Secret{"authorization": "env:TRIPWIRE_TEST_TOKEN"},
	})
	for path, want := range map[string]string{
		"timeUnixNano": "0", "body.stringValue": `Bash timeout: a "b" \ …`, `attributes.#(key=="log.record.uid").value.stringValue`: "r1",
	} {
		if got := gjson.Get(receiver.received()[0], recordsPath+".0."+path).String(); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}

func TestAPathIsAPrefixOrTheWhole(t *testing.T) {
	for configured, served := range map[string]string{"": "/v1/logs", "/otlp/": "/otlp/v1/logs", "/api/ingest/": "/api/ingest/"} {
		mux := http.NewServeMux()
		mux.HandleFunc(strings.Replace(served, "ingest/", "ingest/{$}", 1), reply(200, "{}"))
		inbox := newInbox(t)
		refuse(t, inbox, "Bash")
		mustDeliver(t, inbox, settings.Destination{Name: "fleet", OTLP: settings.Secret(newServer(t, mux.ServeHTTP, mux.ServeHTTP).URL + configured)})
	}
}

func TestARecordHasEveryFieldAndItsLevel(t *testing.T) {
	var row events.Row
	for _, field := range events.Fields {
		*field.Text(&row) = "the " + field.Key
	}
	for level, want := range map[triage.Level]string{triage.Routine: "INFO", triage.Notice: "WARN", triage.Urgent: "ERROR"} {
		b := newBatch(newInbox(t))
		b.addRow(&row, level)
		body, _ := json.Marshal(b.close(events.Head{}))
		record := gjson.GetBytes(body, recordsPath+".0")
		if record.Get("severityText").Str != want || len(record.Get("attributes").Array()) != len(events.Fields)+1 ||
			record.Get(`attributes.#(key=="tripwire.aim").value.stringValue`).Str != "the aim" {
			t.Errorf("%s: %s", level, record)
		}
	}
}
