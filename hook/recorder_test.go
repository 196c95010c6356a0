package hook

import (
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/settings"
)

var noon = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)

func newTestRecorder(t *testing.T) *Recorder {
	warn := func(err error) { t.Error(err) }
	return NewRecorder(settings.Home(t.TempDir()).Live(warn), warn)
}

func refused(tool, session, id string) Call {
	return Call{Call: refusal.Call{Tool: tool}, Session: session, ID: id, Finding: refusal.Finding{How: events.HookRefused}}
}

func TestTheScopeOfACallID(t *testing.T) {
	global := func(call Call) Call { call.GlobalID = true; return call }
	r := newTestRecorder(t)
	for i, c := range []struct {
		call Call
		want int
	}{
		{refused("a", "s1", "1"), 1},
		{refused("a", "s1", "1"), 0},
		{refused("a", "s2", "1"), 1},
		{global(refused("a", "s1", "toolu_1")), 1},
		{global(refused("a", "fork", "toolu_1")), 0},
		{refused("a", "s1", ""), 1},
		{refused("a", "s1", ""), 1},
	} {
		if got, ok := r.Record(c.call); got != c.want || !ok {
			t.Errorf("call %d: %d rows, want %d", i, got, c.want)
		}
	}
}

func TestAHostWithNoIDsIsPairedWithTheRelay(t *testing.T) {
	r := newTestRecorder(t)
	r.Record(refused("read", "relay", ""))
	seenByHost := func(tool, id string, later time.Duration) Call {
		call := refused(tool, "host", id)
		call.Name, call.UnseenID, call.Time = "mcp_files_"+tool, true, time.Now().Add(later)
		return call
	}
	for i, c := range []struct {
		call Call
		want int
	}{
		{seenByHost("write", "another tool", 0), 1},
		{seenByHost("read", "much later", time.Hour), 1},
		{seenByHost("read", "the same call", 0), 0},
		{seenByHost("read", "the same call", 0), 0},
		{seenByHost("read", "a second call", 0), 1},
	} {
		if got, _ := r.Record(c.call); got != c.want {
			t.Errorf("call %d: %d rows, want %d", i, got, c.want)
		}
	}
}

func TestAFullQueueLosesNoRow(t *testing.T) {
	r := newTestRecorder(t)
	queue := r.NewQueue()
	big := refused("a", "s", "")
	big.Arguments = string(make([]byte, maxQueuedBytes/4))
	for range 100 {
		queue.Put(big)
	}
	queue.Close()
	if result, err := r.loaded().log.Verify(); result.Rows != 100 {
		t.Errorf("%+v, %v", result, err)
	}
}
