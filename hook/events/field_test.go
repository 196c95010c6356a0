package events

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unsafe"
)

func TestEveryFieldIsDeclared(t *testing.T) {
	row := Row{Seq: 7, Time: epoch}
	for _, field := range Fields {
		*field.Text(&row) = strings.ToUpper(field.Key)
	}
	var decoded Row
	if !decoded.parse(string(row.AppendJSON(nil))) || decoded != row {
		t.Errorf("decoded %+v, want %+v", decoded, row)
	}
	clone := reflect.ValueOf(row.Clone())
	for field, value := range reflect.ValueOf(row).Fields() {
		if field.IsExported() && value.IsZero() {
			t.Errorf("Row.%s is not in Fields", field.Name)
		} else if field.IsExported() && value.Kind() == reflect.String &&
			unsafe.StringData(value.String()) == unsafe.StringData(clone.FieldByIndex(field.Index).String()) {
			t.Errorf("a clone shares the memory of Row.%s", field.Name)
		}
	}
}

func TestALaterVersionsRowIsKept(t *testing.T) {
	const line = `{"v":2,"seq":1,"id":"a","ts":"2027-01-02T11:25:02.160Z","machine":"m","source":"x","session":"s",` +
		`"later":{"a":[1,"é"]},"tool":"Bash","how":"hook_refused","why":"x","prev":"0"}`
	for stored, want := range map[string]string{
		line:                                       line,
		strings.Replace(line, "é", "\u009b", 1):    strings.Replace(line, "é", `\u009b`, 1),
		strings.Replace(line, "Bash", "a b", 1):    strings.Replace(line, "Bash", "a_b", 1),
		strings.Replace(line, `[1,`, "[\n 1, ", 1): line,
	} {
		var row Row
		if err := json.Unmarshal([]byte(stored), &row); err != nil {
			t.Fatal(err)
		}
		if clone := row.Clone(); string(clone.AppendJSON(nil)) != want {
			t.Errorf("got  %s\nwant %s", clone.AppendJSON(nil), want)
		}
	}
}

func TestRuleID(t *testing.T) {
	for why, want := range map[string]string{
		"rule git.reset-hard":                      "git.reset-hard",
		"held for review: rule a:1, b/2: Access …": "a:1, b/2",
		"rule does not allow …":                    "",
		"refused by a guard":                       "",
	} {
		if got := (&Row{Why: why}).RuleID(); got != want {
			t.Errorf("%q: got %q, want %q", why, got, want)
		}
	}
}
