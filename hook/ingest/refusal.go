// Package ingest takes the refusals that other guards tell of, through `tripwire record`.
package ingest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/settings"
)

const maxReasonBytes = 256 << 10

// Refusal is one refusal, as a guard gave it. None of it is checked or masked yet.
type Refusal struct {
	// Row holds the keys that a row has too.
	Row                        events.Row
	Rule, Time, Arguments, Cwd string
}

// Key is one key of a line, and the flag of the same name.
type Key struct {
	Name, Usage string
	Text        func(*Refusal) *string
}

// Keys lists all that a guard can say.
func Keys() []Key {
	keys := []Key{
		{"rule", "the id of the guard's rule, which is stored unmasked", func(r *Refusal) *string { return &r.Rule }},
		{"ts", "when it was refused, in RFC 3339 (default: now)", func(r *Refusal) *string { return &r.Time }},
		{"arguments", "the call's arguments, which give its aim and are never stored", func(r *Refusal) *string { return &r.Arguments }},
		{"cwd", "the agent's folder, against which paths are judged", func(r *Refusal) *string { return &r.Cwd }},
	}
	for _, field := range events.Fields {
		if field.Usage != "" {
			keys = append(keys, Key{field.Key, field.Usage, func(r *Refusal) *string { return field.Text(&r.Row) }})
		}
	}
	return keys
}

// Call checks a refusal, and returns it as a call. Its errors quote nothing from it.
func (r *Refusal) Call() (hook.Call, error) {
	row := &r.Row
	call := hook.Call{
		Call:     refusal.Call{Tool: row.Tool, Server: row.Source, Arguments: r.Arguments},
		Observer: events.ByRecord, Source: row.Source, Session: row.Session, Agent: row.Agent,
		Project: row.Project, Folder: r.Cwd, ID: row.Call,
		// A guard in Claude Code has the ids that its transcripts have, and must not double their rows.
		GlobalID: strings.HasPrefix(row.Call, "toolu_"),
		Finding: refusal.Finding{
			How: events.How(strings.ToLower(string(row.How))), By: row.By, Firsthand: true,
			RuleID: r.Rule, Reason: row.Why[:min(len(row.Why), maxReasonBytes)],
		},
	}
	if call.Finding.How == events.ApprovalDenied {
		call.Finding.Reason = "" // It may be the person's own words.
	}
	if strings.TrimSpace(row.Tool) == "" {
		return call, errors.New(`"tool" is missing, or is not text`)
	}
	if !call.Finding.How.Valid() {
		return call, fmt.Errorf(`"how" is missing or unknown; %s`, settings.Suggest(string(call.Finding.How), settings.RuleHows))
	}
	if r.Time == "" {
		return call, nil
	}
	call.Time = parseTime(r.Time)
	if call.Time.Year() < 1970 || call.Time.UTC().Year() > 9998 {
		return call, errors.New(`"ts" must be an RFC 3339 time with its zone, such as 2027-01-02T11:25:02Z`)
	}
	if isBackEndsCount(row.Call) {
		call.Occurrence = call.Time.UTC().Format(events.TimeLayout)
	}
	return call, nil
}

// isBackEndsCount reports whether a guard passed on an id that a model's back
// end counts from 0 again and again. Any other id is the guard's word for one call.
func isBackEndsCount(id string) bool {
	stem := strings.TrimRight(id, "0123456789")
	return stem == "call_" || strings.HasPrefix(stem, "functions.") && strings.HasSuffix(stem, ":")
}

// parseTime also reads the forms that databases and date(1) write. It returns the zero time for any other.
func parseTime(text string) time.Time {
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

// fill sets the keys that a line has, in any letter case.
func (r *Refusal) fill(line []byte, keys map[string]Key) error {
	object := gjson.ParseBytes(line)
	// gjson's own check recurses, and deep input would end the process.
	if !object.IsObject() || !json.Valid(line) {
		return errors.New("is not one JSON object on one line, within the limit of 10,000 levels")
	}
	object.ForEach(func(name, value gjson.Result) bool {
		key, known := keys[strings.ToLower(name.Str)]
		if !known {
			return true
		}
		text := value.Str
		if value.Type == gjson.Number || value.Type == gjson.JSON && key.Name == "arguments" {
			text = value.Raw
		}
		field := key.Text(r)
		*field = cmp.Or(text, *field)
		return true
	})
	return nil
}
