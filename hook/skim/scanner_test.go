package skim

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The seed is fixed. Pass -rapid.seed=0 for a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

var (
	testShape Shape
	whole     = testShape.Whole(1<<16, "a")
	inner     = testShape.Whole(1<<16, "b", "c")
	condensed = testShape.Condensed(16<<10, "text")
)

// feed returns the three fields of each message, having cut the input every size bytes.
func feed(input []byte, size int, landmarks ...string) (messages [][3]string) {
	s := testShape.NewScanner()
	s.Landmarks = func() []string { return landmarks }
	for chunk := range slices.Chunk(input, size) {
		for done := true; done; {
			if chunk, done = s.Feed(chunk); done {
				messages = append(messages, [3]string{string(s.Raw(whole)), string(s.Raw(inner)), string(s.Raw(condensed))})
			}
		}
	}
	return messages
}

func TestFields(t *testing.T) {
	for input, want := range map[string][][3]string{
		`{"a":1,"b":{"x":{"c":0},"c":[2,{"a":3}]}}`:     {{"1", `[2,{"a":3}]`, ""}},
		` [ {"a" : "x\\" } , {"a":"\"}"} ] `:            {{`"x\\"`, "", ""}, {`"\"}"`, "", ""}},
		"\uFEFF" + `{"\u0061":1,"b":"c","a":2}`:         {{"2", "", ""}},
		`{"a":null,"text":"hi"}`:                        {{"", "", `"hi"`}},
		`log: {"a":1}`:                                  nil,
		`{"a":1`:                                        nil,
		`{"x":` + nested(1<<18) + `,"a":"after depth"}`: {{`"after depth"`, "", ""}},
	} {
		for _, size := range []int{1, 3, len(input)} {
			if got := feed([]byte(input), size); !reflect.DeepEqual(got, want) {
				t.Errorf("%.60s in pieces of %d: got %q, want %q", input, size, got, want)
			}
		}
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestCondensedTextKeepsItsEndsAndLandmarks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		padding := func(label string) string {
			unit := rapid.StringOfN(rapid.RuneFrom([]rune("x\\\"\n<é")), 1, 5, -1).Draw(t, label)
			return strings.Repeat(unit, rapid.IntRange(0, 9000).Draw(t, label+" repeats"))
		}
		text := "START" + padding("before") + " the LANDMARK " + padding("after") + " the END"
		input, _ := json.Marshal(map[string][]string{"text": {text, "next"}})
		raw := feed(input, rapid.IntRange(1, 20000).Draw(t, "size"), "LANDMARK")[0][2]

		var got []string
		if err := json.Unmarshal([]byte(raw), &got); err != nil || len(raw) > 16<<10 {
			t.Fatalf("%d bytes: %v", len(raw), err)
		}
		if !strings.HasPrefix(got[0], "START") || !strings.Contains(got[0], "the LANDMARK") || !strings.HasSuffix(got[0], "END") || got[1] != "next" {
			t.Fatalf("lost something: %q", got)
		}
	})
}

// FuzzScanner holds the scanner against encoding/json, however the input is cut.
func FuzzScanner(f *testing.F) {
	f.Add([]byte(`{"a":{"b":"\\\"}"},"b":{"c":[1,2]},"text":"x"}`), 2)
	f.Add([]byte(`[{"a":1},{"b":{"c":"\u00e9"}}]`), 5)
	f.Fuzz(func(t *testing.T, input []byte, size int) {
		got := feed(input, max(1, size))
		if len(input) > 4<<10 {
			return
		}
		if atOnce := feed(input, len(input)+1); !reflect.DeepEqual(got, atOnce) {
			t.Fatalf("in pieces %q, at once %q", got, atOnce)
		}
		var object map[string]json.RawMessage
		if json.Unmarshal(input, &object) != nil || object == nil {
			return
		}
		if want := bytes.TrimPrefix(object["a"], []byte("null")); len(got) != 1 || got[0][0] != string(want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestASpillGetsAllOfALongValueAndNoneOfAShortOne(t *testing.T) {
	var shape Shape
	field := shape.Spilled(16, "a")
	s := shape.NewScanner()
	s.NewSpill = func() io.Writer { return new(strings.Builder) }
	for _, value := range []string{`{"long":["` + strings.Repeat(`\"x`, 50) + `",1]}`, `"short"`} {
		for _, c := range []byte(`{"a":` + value + `,"b":2}`) {
			s.Feed([]byte{c})
		}
		got := string(s.Raw(field))
		if spill, ok := s.TakeSpill(field).(*strings.Builder); ok {
			got = spill.String()
		}
		if got != value || s.Clipped(field) != (len(value) > 16) {
			t.Errorf("got %s, want %s", got, value)
		}
	}
}
