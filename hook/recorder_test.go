package hook

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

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

func TestQueuedRowsWaitForTheDisk(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	failed := make(chan error, 1)
	r := NewRecorder(settings.Home(home).Live(func(error) {}), func(err error) { failed <- err })
	if err := os.WriteFile(home, nil, 0o600); err != nil { // No folder can be made there.
		t.Fatal(err)
	}
	queue := r.NewQueue()
	for range 40 {
		queue.Put(refused("a", "s", ""))
	}
	t.Log(<-failed)
	if err := os.Remove(home); err != nil {
		t.Fatal(err)
	}
	queue.Close()
	log := r.refresh().log
	if result, err := log.Verify(); result.Rows != 40 || len(log.Losses()) > 0 {
		t.Errorf("%+v, %v, %v", result, err, log.Losses())
	}
}

func TestRowsThatAreSafeElsewhereAreNoLoss(t *testing.T) {
	home := settings.Home(t.TempDir())
	r := NewRecorder(home.Live(func(error) {}), func(error) {})
	if err := errors.Join(os.Mkdir(home.Path("events.jsonl"), 0o700), os.WriteFile(home.Path("spool"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	call := refused("a", "s", "")
	row, _ := r.Judge(&call)
	if _, err := r.TryStore(row); err == nil || len(r.loaded().log.Losses()) > 0 {
		t.Errorf("TryStore: %v, %v", err, r.loaded().log.Losses())
	}
	if _, ok := r.Store(row); ok || r.loaded().log.Losses()[events.Unwritten] != 1 {
		t.Errorf("Store: %v", r.loaded().log.Losses())
	}
}

// Hosts pass strings that are parts of a buffer, which then holds the next line.
func TestAJudgedRowSharesNoMemoryWithItsCall(t *testing.T) {
	buffer := []byte("a_name")
	var call Call
	var fill func(reflect.Value)
	fill = func(value reflect.Value) {
		for field, inner := range value.Fields() {
			if inner.Kind() == reflect.String {
				inner.SetString(unsafe.String(&buffer[0], len(buffer)))
			} else if inner.Kind() == reflect.Struct && field.Type != reflect.TypeFor[time.Time]() {
				fill(inner)
			}
		}
	}
	fill(reflect.ValueOf(&call).Elem())
	call.UnseenID = true
	row, ok := newTestRecorder(t).Judge(&call)
	copy(buffer, "secret")
	if held := fmt.Sprintf("%#v", row); !ok || strings.Contains(held, "secret") || !strings.Contains(held, "a_name") {
		t.Error(held)
	}
}

func TestRowsAreCountedIfTheFolderHangsToTheEnd(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		home, hung := settings.Home(t.TempDir()), make(chan struct{})
		if err := os.WriteFile(home.ConfigPath(), []byte("{"), 0o600); err != nil {
			t.Fatal(err)
		}
		// The reading of the config never returns.
		queue := NewRecorder(home.Live(func(error) { <-hung }), func(error) {}).NewQueue()
		for range 3 {
			queue.Put(refused("a", "s", ""))
			queue.Put(Call{})
			synctest.Wait()
		}
		queue.Close()
		if losses := events.Open(home.Defaults()).Losses(); losses[events.Unconfirmed] != 3 {
			t.Errorf("%v", losses)
		}
		close(hung)
		synctest.Wait() // The worker writes to the folder until it ends.
	})
}
