package hook

import (
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// view is one observer's view of the call that a session made at some minute past noon.
func view(observer events.Observer, session string, minute int) Call {
	call := refused("mcp__db__drop", session, "functions.mcp__db__drop:0")
	call.Observer, call.Source, call.GlobalID = observer, "host", true
	call.Started = noon.Add(time.Duration(minute) * time.Minute)
	call.Time = call.Started.Add(time.Second)
	switch observer {
	case events.ByTranscript:
		call.Occurrence = call.Started.String()
	case events.ByHook:
		call.Occurrence = NewSession()
	case events.ByRelay:
		call.Tool, call.Source, call.Session = "drop", "db", "connection"
	case events.ByRecord:
		call.Tool, call.Source, call.GlobalID, call.Started = "sql", "record", false, time.Time{}
	}
	return call
}

func TestCallsThatShareAnID(t *testing.T) {
	const transcript, relay, hook, record, released = events.ByTranscript, events.ByRelay, events.ByHook, events.ByRecord, ""
	type step struct {
		observer events.Observer
		session  string
		minute   int
		want     int
	}
	for name, steps := range map[string][]step{
		"in three sessions":  {{transcript, "a", 0, 1}, {transcript, "b", 1, 1}, {transcript, "c", 2, 1}},
		"in one session":     {{transcript, "a", 0, 1}, {transcript, "a", 1, 1}, {transcript, "a", 0, 0}, {transcript, "a", 1, 0}},
		"a fork's copy":      {{transcript, "a", 0, 1}, {transcript, "fork", 0, 0}, {transcript, "fork", 1, 1}},
		"twice in a relay":   {{relay, "a", 0, 1}, {relay, "a", 0, 1}},
		"a relay first":      {{relay, "a", 0, 1}, {relay, "a", 1, 1}, {transcript, "a", 0, 0}, {transcript, "a", 1, 0}, {transcript, "a", 2, 1}},
		"a relay last":       {{transcript, "a", 0, 1}, {relay, "a", 0, 0}, {relay, "a", 1, 1}},
		"a relay a day on":   {{transcript, "a", 0, 1}, {relay, "b", 1440, 1}},
		"the drill's hook":   {{hook, "a", 0, 1}, {transcript, "a", 0, 0}, {hook, "a", 1, 1}, {transcript, "a", 1, 0}, {transcript, "b", 30, 1}},
		"record first":       {{record, "a", 0, 1}, {record, "a", 0, 0}, {transcript, "a", 0, 0}, {transcript, "a", 1, 1}},
		"record last":        {{transcript, "a", 0, 1}, {record, "a", 0, 0}, {record, "b", 30, 1}},
		"a released row":     {{released, "a", 0, 1}, {transcript, "b", 1, 1}, {transcript, "a", 0, 0}, {transcript, "a", 0, 0}},
		"one that it missed": {{released, "a", 1, 1}, {transcript, "b", 0, 1}, {transcript, "a", 1, 0}},
	} {
		r := newTestRecorder(t)
		for i, s := range steps {
			if got, _ := r.Record(view(s.observer, s.session, s.minute)); got != s.want {
				t.Errorf("%s, step %d: %d rows, want %d", name, i, got, s.want)
			}
		}
	}
}

func TestOnlyARelaysRowStandsForACallWithAnUnseenID(t *testing.T) {
	for observer, want := range map[events.Observer]int{events.ByRelay: 0, "": 0, events.ByRecord: 1, events.ByHook: 1} {
		r := newTestRecorder(t)
		other, own := view(events.ByRelay, "other", 0), view(events.ByTranscript, "a", 0)
		other.Observer, other.ID, own.UnseenID = observer, "", true
		r.Record(other)
		if got, _ := r.Record(own); got != want {
			t.Errorf("after a row from %q: %d rows, want %d", observer, got, want)
		}
	}
}

func TestWhichIDsArePlainlyRandom(t *testing.T) {
	for id, want := range map[string]bool{
		"toolu_01Hq7Lm2Zx9Rb4Tc8Vd3Kf6W": true, "toolu_bdrk_01HqLmZxRbTcVdKfWaPeYs": true, "call_aBcDeFgHiJkLmNoPqRsTuVwX": true,
		"9987785d-f45e-4e1b-8f7b-fdf99263ba44": true, "read_file-1759912345678-3fa9c1e07b2d4": true,
		"call_0": false, "toolu_12": false, "functions.Bash:0": false, "functions.getS3BucketPolicyV2Status:10": false,
		"call_getS3BucketPolicyV2Status_1": false, "getUserAccountBalanceByName-12": false, "call_00000000000000000001": false,
		"call_getUserAccountBalanceByName": false, "call_getUserAccountBalanceByName12": false,
	} {
		if isRandom(id) != want {
			t.Errorf("%s: want %v", id, want)
		}
	}
}
