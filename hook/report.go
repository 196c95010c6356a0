package hook

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Report is a refusal as some other guard tells of it, through `tripwire record`.
type Report struct {
	Tool, How, Why, Rule             string
	Source, Session, Agent, By, Call string
	Time                             string
	Arguments                        string // Used only to mask Why.
	argumentsLost                    bool
}

// Check turns a report into a call. Its errors quote nothing from the report.
func (r *Report) Check() (Call, error) {
	call := Call{
		Call:   refusal.Call{Tool: r.Tool, Server: r.Source, Arguments: r.Arguments, ArgumentsLost: r.argumentsLost},
		Source: r.Source, Session: r.Session, Agent: r.Agent, ID: r.Call, Observer: events.ByRecord,
		Finding: refusal.Finding{How: events.How(strings.ToLower(r.How)), By: r.By, RuleID: r.Rule, Reason: r.Why, Firsthand: true},
		// A guard in Claude Code has the ids that its transcripts have, and must not double their rows.
		GlobalID: strings.HasPrefix(r.Call, "toolu_"),
	}
	if call.Finding.How == events.ApprovalDenied {
		call.Finding.Reason = "" // It may be the person's own words.
	}
	if strings.TrimSpace(r.Tool) == "" {
		return call, errors.New(`"tool" is missing, or is not text`)
	}
	if !call.Finding.How.Valid() {
		return call, fmt.Errorf(`"how" is missing or unknown; %s`, settings.Suggest(string(call.Finding.How), settings.RuleHows))
	}
	if r.Time != "" {
		if call.Time = parseTime(r.Time); call.Time.Year() < 1970 || call.Time.UTC().Year() > 9998 {
			return call, errors.New(`"ts" must be an RFC 3339 time with its zone, such as 2027-01-02T11:25:02Z`)
		}
	}
	return call, nil
}

// parseTime also reads the forms that databases and date(1) write. It returns the zero time for any other.
func parseTime(text string) time.Time {
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
		if t, err := time.Parse("2006-01-02T15:04:05"+zone, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

const (
	maxReportLine     = 64 << 20
	maxReportArgument = 256 << 10
	maxBatchesWaiting = 200 // Of about 4 KiB of input each.
)

// ErrLost means that rows could not be stored. The recorder has said why.
var ErrLost = errors.New("some rows could not be stored")

// RecordLines stores one report per JSON line, as the lines come. What a line
// leaves out is taken from defaults. A bad line goes to bad, and the rest are kept.
func (r *Recorder) RecordLines(input io.Reader, defaults Report, bad func(error)) error {
	lines := bufio.NewReaderSize(store.Text(input), 4<<10)
	batches, lost := make(chan []Judged, maxBatchesWaiting), make(chan error)
	go func() { lost <- r.storeAll(batches) }()
	err := r.judgeLines(lines, defaults, bad, batches)
	close(batches)
	return cmp.Or(err, <-lost)
}

// storeAll gives one write and one sync to all that was judged during the last.
func (r *Recorder) storeAll(batches <-chan []Judged) (lost error) {
	for entries := range batches {
		for range len(batches) {
			entries = append(entries, <-batches...)
		}
		if _, ok := r.Store(entries...); !ok {
			lost = ErrLost
		}
	}
	return lost
}

func (r *Recorder) judgeLines(lines *bufio.Reader, defaults Report, bad func(error), batches chan<- []Judged) error {
	var batch []Call
	unreadable := 0
	for number := 1; ; number++ {
		line, err := readLine(lines)
		if len(bytes.TrimSpace(line)) > 0 {
			if call, err := parseReport(line, defaults); err != nil {
				bad(fmt.Errorf("line %d: %w", number, err))
				unreadable++
			} else {
				batch = append(batch, call)
			}
		}
		// A guard that pipes its log in must not wait for a batch to fill.
		if waiting, _ := lines.Peek(lines.Buffered()); bytes.IndexByte(waiting, '\n') < 0 {
			r.refresh()
			batches <- r.judgeAll(batch)
			r.Lose(events.Unreadable, unreadable)
			batch, unreadable = batch[:0], 0
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// readLine keeps one byte more than the limit of a line that is past it.
func readLine(lines *bufio.Reader) ([]byte, error) {
	var long []byte
	for {
		piece, err := lines.ReadSlice('\n')
		if !errors.Is(err, bufio.ErrBufferFull) && long == nil {
			return piece, err
		}
		if long = append(long, piece[:min(len(piece), maxReportLine+1-len(long))]...); !errors.Is(err, bufio.ErrBufferFull) {
			return long, err
		}
	}
}

func parseReport(line []byte, report Report) (Call, error) {
	if len(line) > maxReportLine {
		return Call{}, errors.New("is longer than the limit of 64 MiB")
	}
	object := gjson.ParseBytes(line)
	// gjson's own check recurses, and deep input would end the process.
	if !object.IsObject() || !json.Valid(line) {
		return Call{}, errors.New("is not one JSON object on one line, within the limit of 10,000 levels")
	}
	object.ForEach(func(key, value gjson.Result) bool {
		report.set(strings.ToLower(key.Str), value)
		return true
	})
	return report.Check()
}

func (r *Report) set(key string, value gjson.Result) {
	text := value.Str
	if value.Type == gjson.Number {
		text = value.Raw
	}
	var field *string
	switch key {
	case "tool":
		field = &r.Tool
	case "how":
		field = &r.How
	case "why":
		field, text = &r.Why, text[:min(len(text), maxReportArgument)]
	case "rule":
		field = &r.Rule
	case "source":
		field = &r.Source
	case "session":
		field = &r.Session
	case "agent":
		field = &r.Agent
	case "by":
		field = &r.By
	case "call":
		field = &r.Call
	case "ts":
		field = &r.Time
	case "arguments":
		if r.argumentsLost = len(value.Raw) > maxReportArgument; r.argumentsLost {
			return
		}
		field, text = &r.Arguments, value.Raw
	default:
		return
	}
	*field = cmp.Or(text, *field)
}
