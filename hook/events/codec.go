package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

// TimeLayout is how a row's time is written, always in UTC.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// AppendJSON appends the row as the log stores it, with no newline.
func (r *Row) AppendJSON(line []byte) []byte {
	if r.stored != "" {
		return r.appendOverStored(line)
	}
	return r.appendKnown(line)
}

func (r *Row) appendKnown(line []byte) []byte {
	line = strconv.AppendUint(append(line, `{"v":1,"seq":`...), r.Seq, 10)
	for i := range Fields {
		if text := *Fields[i].Text(r); text != "" {
			line = append(append(append(line, `,"`...), Fields[i].Key...), `":`...)
			line = gjson.AppendJSONString(line, text)
		}
		if i == 0 { // The time follows the id.
			line = append(r.Time.UTC().AppendFormat(append(line, `,"ts":"`...), TimeLayout), '"')
		}
	}
	return append(line, '}')
}

// appendOverStored keeps the members of a later version's row, in their order.
// Those that this version knows take their cleaned values.
func (r *Row) appendOverStored(line []byte) []byte {
	known := gjson.ParseBytes(r.appendKnown(nil))
	values, written := known.Map(), map[string]bool{}
	start, separator, foreign := len(line), byte('{'), false
	add := func(key, value gjson.Result) bool {
		own, isKnown := values[key.Str]
		if isKnown && key.Str != "v" {
			value = own
		}
		if member, ok := printableMember(key.Raw, value.Raw); ok && !written[key.Str] {
			line = append(append(line, separator), member...)
			separator, written[key.Str] = ',', true
			foreign = foreign || value.Raw != own.Raw && (key.Str == "v" || fieldIndex(key.Str, 0) < 0)
		}
		return true
	}
	gjson.Parse(r.stored).ForEach(add)
	known.ForEach(add)
	if !foreign { // What was unknown was only junk.
		return append(line[:start], known.Raw...)
	}
	return append(line, '}')
}

// printableMember writes a member as one line of JSON that no terminal can take
// for a command. It reports false if the member is not JSON.
func printableMember(key, value string) ([]byte, bool) {
	var object bytes.Buffer
	if json.Compact(&object, []byte("{"+key+":"+value+"}")) != nil {
		return nil, false
	}
	var member []byte
	for _, c := range object.String()[1 : object.Len()-1] {
		if unicode.IsPrint(c) {
			member = append(member, string(c)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			member = fmt.Appendf(member, `\u%04x`, unit)
		}
	}
	return member, true
}

// MarshalJSON gives every JSON output the same row as the log.
func (r Row) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil), nil }

// UnmarshalJSON reads a row, whether or not the log has chained it yet.
func (r *Row) UnmarshalJSON(data []byte) error {
	if !r.decode(string(data)) {
		return errors.New("a row must be a JSON object")
	}
	return nil
}

// parse fills r from one line of the log, and reports whether that was a row.
// gjson answers from a torn line too, so the last member must be there.
func (r *Row) parse(line string) bool { return r.decode(line) && r.Seq > 0 && r.Prev != "" }

// decode fills r from an object, whose memory its strings then share.
func (r *Row) decode(object string) bool {
	*r = Row{}
	if !strings.HasPrefix(object, "{") || !strings.HasSuffix(object, "}") {
		return false
	}
	next := 0
	gjson.Parse(object).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "v":
			if value.Raw != "1" {
				r.stored = object
			}
		case "seq":
			r.Seq = value.Uint()
		case "ts":
			r.Time, _ = time.Parse(time.RFC3339, value.Str) // An edited time shows in the chain.
		default:
			if next = fieldIndex(key.Str, next) + 1; next > 0 {
				*Fields[next-1].Text(r) = value.Str
			} else {
				r.stored = object
			}
		}
		return true
	})
	r.clean()
	return true
}
