package host_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/hosttest"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/host/stdhook"
	"github.com/agent-tripwire/tripwire/hook/skim"
	"github.com/agent-tripwire/tripwire/settings/store"
)

var (
	shape  skim.Shape
	fields = stdhook.Declare(&shape)
)

type plainHooks struct{ stdhook.Replies }

func (plainHooks) Shape() *skim.Shape { return &shape }

func (plainHooks) Decode(p host.Payload) (host.Event, bool) {
	event, understood := fields.Decode(p, map[string]host.Moment{"Stop": host.TurnEnd, "SessionEnd": host.SessionEnd})
	event.Subagents = strings.TrimSuffix(p.Text(fields.Transcript), ".jsonl")
	return event, understood
}

// lab is a machine with the least host that there can be: each line of its transcripts is a refusal.
type lab struct {
	*hosttest.Machine
	dir string

	mu     sync.Mutex
	opened []string
}

func newLab(t *testing.T) *lab {
	l := &lab{}
	decode := func(in *jsonl.Transcript) func(string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.opened = append(l.opened, in.Stem())
		return func(text string) {
			var call host.Call
			call.Name, call.ID, call.Occurrence, call.Finding = "tool", gjson.Get(text, "id").Str, "once", host.BlockedEarly
			call.Time, call.Arguments = gjson.Get(text, "time").Time(), gjson.Get(text, "arguments").Str
			in.Report(call)
		}
	}
	plain := &host.Host{
		Name: "plain", Title: "Plain", Folder: host.Folder{Name: ".plain", Variable: "PLAIN_HOME"}, Hooks: plainHooks{},
		Store: host.Store{
			Archives: func(dir string) []host.Archive { return []host.Archive{{Root: dir, Pattern: "sessions/**"}} },
			Formats:  []host.Format{jsonl.Decoder(decode)},
		},
	}
	l.Machine = hosttest.New(t, hosttest.Dialect{Host: plain, Path: "sessions/s1.jsonl", TurnEnd: `"hook_event_name":"Stop"`}, "")
	l.dir = filepath.Dir(l.Path)
	return l
}

func (l *lab) refuse(path, id string) { l.AddTo(filepath.Join(l.dir, path), `{"id":"`+id+`"}`+"\n") }

// age makes files and folders look long finished.
func (l *lab) age(paths ...string) {
	for i, path := range paths {
		then := time.Now().Add(time.Duration(i)*time.Second - 48*time.Hour)
		l.Check(os.Chtimes(filepath.Join(l.dir, path), then, then))
	}
}

func (l *lab) link(target, path string) {
	if err := os.Symlink(target, filepath.Join(l.dir, path)); err != nil {
		l.T.Skip(err)
	}
}

func TestWhatCannotBeReadIsNamedOnce(t *testing.T) {
	l := newLab(t)
	for spell := range 2 {
		// A link to itself stops root too, as permissions would not.
		l.Check(os.Remove(l.Path))
		l.link(l.Path, "s1.jsonl")
		var told []string
		for range 2 {
			if _, err := l.TryScan(); err == nil || !strings.Contains(err.Error(), l.Path) {
				t.Errorf("the scan returned %v", err)
			}
			_, _ = l.RunHook(l.Payload(l.TurnEnd))
			l.WantWarnings(l.Path + " cannot be read")
			told = append(told, events.Open(l.Settings).Warnings()[0].ID)
		}
		if told[0] != told[1] {
			t.Errorf("spell %d was told twice", spell)
		}
		l.Check(os.Remove(l.Path))
		l.refuse("s1.jsonl", "c1")
		l.Scan()
		l.Want(hosttest.CallID, "c1")
		l.WantWarnings()
	}
}

func TestScanReadsOrNamesEverything(t *testing.T) {
	l := newLab(t)
	elsewhere := t.TempDir()
	l.AddTo(filepath.Join(elsewhere, "moved.jsonl"), `{"id":"linked"}`+"\n")
	l.link(elsewhere, "2026")
	l.link(l.dir, "loop")
	l.link(filepath.Join(elsewhere, "gone"), "dangling.jsonl")
	l.refuse("copy.jsonl.bak", "copied")
	l.AddTo(filepath.Join(l.dir, "packed.jsonl.xz"), "\xfd7zXZ\x00")
	l.AddTo(filepath.Join(l.dir, "torn.jsonl.gz"), "\x1f\x8b\x08\x00")
	l.AddTo(filepath.Join(l.dir, "s1.jsonl.lock"), "123")
	if done, err := l.TryScan(); err == nil || done.Rows != 2 {
		t.Errorf("%d rows, and %v", done.Rows, err)
	}
	l.WantWarnings("dangling.jsonl cannot be read: it is a link", "packed.jsonl.xz cannot be read", "torn.jsonl.gz cannot be read")
}

func TestTheWarningOfAHostsFolderEndsOnceItAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t)
		t.Chdir(os.Getenv("HOME"))
		archives, hang := l.Host.Store.Archives, make(chan struct{})
		l.Host.Store.Archives = func(dir string) []host.Archive { <-hang; return archives(dir) }
		if _, err := l.TryScan(); err == nil {
			t.Error("the scan succeeded")
		}
		l.WantWarnings(".plain cannot be read")
		close(hang)
		synctest.Wait()
		l.Scan()
		l.WantWarnings()
	})
}

func TestPlacesOfDeletedTranscriptsGo(t *testing.T) {
	l := newLab(t)
	for i := range 20 {
		l.refuse(fmt.Sprint("old/", i, ".jsonl"), fmt.Sprint("c", i))
	}
	l.Scan()
	l.Check(os.RemoveAll(l.dir))
	l.Scan()
	if left, _ := filepath.Glob(l.Settings.StatePath("places", "*.json")); len(left) > 0 {
		t.Errorf("%d files of places are left", len(left))
	}
}

func TestCallsOfDeletedTranscriptsLeaveTheIndex(t *testing.T) {
	l := newLab(t)
	l.Check(store.Replace(l.Settings.Home.ConfigPath(), []byte(`{"retention": {"max_file_mb": 1, "max_files": 2}}`)))
	// turnRetention has retention take every row that there is, twice.
	turnRetention := func() {
		flood := hook.Call{Observer: events.ByRecord, Finding: host.BlockedEarly}
		l.Recorder.Record(slices.Repeat([]hook.Call{flood}, 20_000)...)
	}
	l.refuse("kept.jsonl", "kept")
	l.refuse("deleted.jsonl", "deleted")
	l.Scan()
	l.Check(os.Remove(filepath.Join(l.dir, "deleted.jsonl")))
	for range 3 {
		turnRetention()
		if done := l.Scan(); done.Rows != 0 {
			t.Fatalf("a row came back: %+v", done)
		}
	}
	turnRetention()
	turnRetention() // With no scan between, nothing may be forgotten.

	l.refuse("deleted.jsonl", "deleted")
	done, err := host.Scan{Recorder: l.Recorder, Hosts: []*host.Host{l.Host}, Again: true}.Run(t.Context())
	if rows := l.Rows(); err != nil || done.Rows != 1 || rows[len(rows)-1].Call != "deleted" {
		t.Errorf("only the deleted transcript's call should be new: %+v, %v", done, err)
	}
}

func TestRescanLoadsOnlyThePlacesOfWhatChanged(t *testing.T) {
	const count = 20
	l := newLab(t)
	for i := range count {
		l.refuse(fmt.Sprint(i, ".jsonl"), "c1")
	}
	l.Scan()
	// With its place gone, a transcript is read again if that place is looked for.
	shards, _ := filepath.Glob(l.Settings.StatePath("places", "*.json"))
	for _, path := range shards {
		l.Check(os.Remove(path))
	}
	l.refuse("0.jsonl", "c2")
	l.opened = nil
	if done := l.Scan(); done.Rows != 1 || len(l.opened) > count/2 {
		t.Errorf("it read %q: %+v", l.opened, done)
	}
}

func TestHookPassesOverFinishedSubagents(t *testing.T) {
	l := newLab(t)
	var paths []string
	for i := range 100 {
		paths = append(paths, fmt.Sprint("s1/", i, ".jsonl"))
		l.AddTo(filepath.Join(l.dir, paths[i]), "")
	}
	l.age(append(paths, "s1")...)
	l.EndTurn()

	l.refuse("s1/99.jsonl", "running")
	l.opened = nil
	if l.EndTurn(); len(l.opened) != 1 {
		t.Errorf("it opened %q", l.opened)
	}
	l.refuse("s1/new.jsonl", "new")
	l.EndTurn()
	l.age("s1")
	l.EndTurn()
	l.refuse("s1/0.jsonl", "resumed")
	l.Cue(`"hook_event_name":"SessionEnd"`)
	l.Want(hosttest.CallID, "running", "new", "resumed")
}

func TestScannerFollowsWhereTheHostIsAtWork(t *testing.T) {
	l := newLab(t)
	paths := []string{"s1.jsonl"}
	for i := range 200 {
		paths = append(paths, fmt.Sprint("old", i%50, "/", i, ".jsonl"))
		l.AddTo(filepath.Join(l.dir, paths[len(paths)-1]), "")
	}
	l.age(paths...)
	scanner, hosts := host.NewScanner(l.Recorder), []*host.Host{l.Host}
	l.Check(scanner.All(t.Context(), hosts))
	look := func() { l.Check(scanner.Active(t.Context(), hosts)) }

	// The oldest session is resumed, and runs a hook. No hook follows its refusal.
	l.Cue(`"hook_event_name":"UserPromptSubmit"`)
	look()
	l.refuse("s1.jsonl", "resumed")
	look()
	l.refuse("2027/01/02/new.jsonl", "new folder")
	look()
	l.refuse("2027/01/02/next.jsonl", "new file")
	look()
	l.refuse("2027/01/02/new.jsonl", "grown")
	l.opened = nil
	look()
	look()
	l.Want(hosttest.CallID, "resumed", "new_folder", "new_file", "grown")
	if len(l.opened) != 1 {
		t.Errorf("it opened %q", l.opened)
	}
}

func TestScannerReadsAgainInTheBackground(t *testing.T) {
	l := newLab(t)
	l.refuse("s1.jsonl", "c1")
	l.Scan()
	l.Host.Store.Revision++
	hosts := []*host.Host{l.Host}
	for restart, want := range []int{1, 0} {
		scanner := host.NewScanner(l.Recorder)
		l.opened = nil
		l.Check(scanner.All(t.Context(), hosts))
		if len(l.opened) > 0 {
			t.Errorf("the sweep itself read %q", l.opened)
		}
		l.Check(scanner.Active(t.Context(), hosts))
		l.Check(scanner.Active(t.Context(), hosts))
		if len(l.opened) != want {
			t.Errorf("start %d read %q", restart, l.opened)
		}
	}
	l.Want(hosttest.CallID, "c1")
}

func TestBlindSessionsAreNamedOnlyAFewADay(t *testing.T) {
	l := newLab(t)
	for i := range 6 {
		_, err := l.RunHook(fmt.Sprintf(`{"hook_event_name":"Stop","session_id":"job%d"}`, i))
		l.Check(err)
	}
	l.WantWarnings("session job0 ", "session job1 ", "session job2 ", "no longer named")
}

func TestSlowFirstWriteIsNoBlindSession(t *testing.T) {
	l := newLab(t)
	l.Check(os.Remove(l.Path))
	l.EndTurn()
	l.WantWarnings("keeps no transcript")
	l.refuse("s1.jsonl", "c1")
	l.EndTurn()
	l.WantWarnings()
}

func TestScanMendsWhatOnlyAHookNamed(t *testing.T) {
	l := newLab(t)
	l.Path = filepath.Join(t.TempDir(), "elsewhere.jsonl")
	l.Check(os.Mkdir(l.Path, 0o700))
	_, _ = l.RunHook(l.Payload(l.TurnEnd))
	l.Scan()
	l.WantWarnings(l.Path + " cannot be read")

	l.Check(os.Remove(l.Path))
	l.Add(`{"id":"c1"}` + "\n")
	l.Scan()
	l.Want(hosttest.CallID, "c1")
	l.WantWarnings()
}

func TestATranscriptThatWasNamedHidesNoOther(t *testing.T) {
	l := newLab(t)
	l.refuse("s1.jsonl", "")
	l.Scan()
	l.refuse("s1.jsonl", "")
	l.refuse("s1/agent.jsonl", "")
	l.EndTurn()
	l.WantWarnings("s1.jsonl could not be understood", "agent.jsonl could not be understood")
	l.WantUnreadable(3)
}

func TestWhatIsWrittenDuringAScanIsNotFoundAgain(t *testing.T) {
	l := newLab(t)
	l.refuse("s1.jsonl", "old")
	l.Scan()
	l.refuse("s2.jsonl", "other")
	write := sync.OnceFunc(func() { l.refuse("s1.jsonl", "live") })
	_, err := host.Scan{Recorder: l.Recorder, Hosts: []*host.Host{l.Host}, Again: true, Progress: func(host.Progress) { write() }}.Run(t.Context())
	l.Check(err)
	l.Want(func(row events.Row) string { return row.Call + row.Found }, "old", "other", "live")
}

func TestFindTellsCallsWithOneIDApart(t *testing.T) {
	l := newLab(t)
	then := time.Now().Add(-time.Hour)
	call := func(arguments string, after time.Duration) {
		l.Add(fmt.Sprintf(`{"id":"call_0","time":%q,"arguments":%q}`+"\n", then.Add(after).Format(time.RFC3339Nano), arguments))
	}
	call("earlier", -time.Minute)
	call("wanted", time.Second)
	call("later", time.Minute)
	row := events.Row{ID: events.ByHook.ID(0), Time: then, Source: l.Host.Name, Session: "s1", Call: "call_0"}
	found, err := l.Host.Find(t.Context(), l.Recorder, &row)
	if err != nil || found.Call.Arguments != "wanted" || len(found.Before) != 1 {
		t.Errorf("it found %+v, and %v", found, err)
	}
	row.Session = "unsaved"
	if found, err := l.Host.Find(t.Context(), l.Recorder, &row); !errors.Is(err, host.ErrNotFound) {
		t.Errorf("for another session it found %+v, and %v", found, err)
	}
}
