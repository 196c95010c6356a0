package events

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

type testLog struct {
	*Log
	t *testing.T
}

func newTestLog(t *testing.T) testLog {
	s := settings.Home(t.TempDir()).Defaults()
	s.Retention = settings.Retention{MaxFileMB: 1, MaxFiles: 4}
	return testLog{Open(s), t}
}

// rowsPerFile is a little more than fit in a test log's file.
const rowsPerFile = 3000

var epoch = time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)

func entry(call string) Entry {
	var key CallKey
	if call != "" {
		key = KeyOf("s", call)
	}
	return Entry{Row: Row{ID: Observer("").ID(key), Time: epoch, Session: "s", Tool: "Bash", How: HookRefused, Why: strings.Repeat("y", 140), Call: call}}
}

func (l testLog) add(count int) {
	l.t.Helper()
	entries := make([]Entry, count)
	for i := range entries {
		entries[i] = entry("")
	}
	l.append(count, entries...)
}

func (l testLog) append(want int, entries ...Entry) {
	l.t.Helper()
	if receipt, err := l.Append(entries...); err != nil || receipt.Accepted != want {
		l.t.Fatalf("got %+v, %v; want %d accepted", receipt, err, want)
	}
}

// read moves a position on, and returns the seqs and the faults that it was given.
func (l testLog) read(position *Position) (seqs []uint64, faults []Fault) {
	l.t.Helper()
	reading, err := l.Read(*position, func(row *Row) bool { seqs = append(seqs, row.Seq); return true })
	l.must(err)
	*position = reading.Next
	return seqs, reading.Faults
}

func (l testLog) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l testLog) edit(path string, change func(lines [][]byte) [][]byte) {
	l.t.Helper()
	data, err := os.ReadFile(path)
	l.must(err)
	l.must(os.WriteFile(path, bytes.Join(change(slices.Collect(bytes.Lines(data))), nil), 0o600))
}

func (l testLog) rotated() []logFile {
	files, err := l.rotatedFiles()
	l.must(err)
	return files
}

func span(from, to uint64) (seqs []uint64) {
	for seq := from; seq <= to; seq++ {
		seqs = append(seqs, seq)
	}
	return seqs
}

// Stored rows must open for ever, so this text never changes.
func TestFormat1(t *testing.T) {
	const stored = `{"v":1,"seq":1,"id":"00112233445566778899aabbccddeeff","ts":"2027-01-02T11:25:02.160Z","machine":"build-3",` +
		`"source":"claude-code","session":"s","agent":"general-purpose","tool":"Bash","how":"hook_refused","by":"cc-safety-net",` +
		`"why":"rule git.reset-hard: … \"x\"","call":"toolu_1","prev":"00000000000000000000000000000000"}`
	var row Row
	if !row.parse(stored) || string(row.AppendJSON(nil)) != stored {
		t.Errorf("got %s", row.AppendJSON(nil))
	}
	if got := hashOf([]byte("abc")).String(); got != "ba7816bf8f01cfea414140de5dae2223" {
		t.Errorf("a hash is the first half of SHA-256, but got %s", got)
	}
}

func TestAPositionSurvivesRotationAndHearsOfRetention(t *testing.T) {
	l := newTestLog(t)
	var eager, late Position
	l.add(10)
	l.read(&late)
	for round := range uint64(6) {
		l.add(rowsPerFile)
		want := span(eager.Seq+1, 10+(round+1)*rowsPerFile)
		if seqs, faults := l.read(&eager); !slices.Equal(seqs, want) || faults != nil {
			t.Fatalf("round %d: %d rows, want %d; %v", round, len(seqs), len(want), faults)
		}
	}
	if got := len(l.rotated()); got != 3 {
		t.Errorf("%d rotated files, want 3", got)
	}
	seqs, faults := l.read(&late)
	if want := []Fault{{Expired, 11, seqs[0] - 11}}; !slices.Equal(faults, want) || seqs[len(seqs)-1] != eager.Seq {
		t.Errorf("got %v, want %v", faults, want)
	}
	if result, err := l.Verify(); err != nil || result.Damage != nil {
		t.Errorf("retention is no damage: %+v, %v", result, err)
	}
}

func TestRotationAfterTheClockSteppedBack(t *testing.T) {
	l := newTestLog(t)
	l.add(3 * rowsPerFile)
	for i, file := range l.rotated() {
		l.must(os.Rename(file.path, l.rotatedPath(time.Now().Add(time.Duration(i+1)*time.Hour))))
	}
	var position Position
	l.read(&position)
	l.add(2 * rowsPerFile)
	if seqs, faults := l.read(&position); !slices.Equal(seqs, span(3*rowsPerFile+1, 5*rowsPerFile)) || faults != nil {
		t.Errorf("%d rows, %v", len(seqs), faults)
	}
}

func TestOneCallIsOneRow(t *testing.T) {
	l := newTestLog(t)
	calls := make([]Entry, 2*rowsPerFile)
	for i := range calls {
		calls[i] = entry(strconv.Itoa(i))
	}
	l.append(len(calls), append(calls, entry("0"))...)
	l.append(0, calls...)
	l.must(os.Remove(l.settings.StatePath("calls")))
	l.append(1, entry("17"), entry("new"))
}

func TestTheIndexGrowsPastAFullBucket(t *testing.T) {
	index := keyTable{path: filepath.Join(t.TempDir(), "calls")}
	defer func() { _ = index.file.Close() }()
	for _, wantNew := range []bool{true, false} {
		for i := range CallKey(1000) {
			if isNew, err := index.add(i * firstBuckets); isNew != wantNew || err != nil {
				t.Fatalf("key %d: %v, %v", i, isNew, err)
			}
		}
	}
}

func TestADuplicateStandsForOneEntry(t *testing.T) {
	l := newTestLog(t)
	relayed, first, second := entry(""), entry("a"), entry("b")
	first.Duplicates, second.Duplicates = []string{relayed.Row.ID}, []string{relayed.Row.ID}
	l.append(1, relayed)
	l.append(1, first, second)
	l.append(0, first, second)
}

func TestRowsWaitInTheSpoolWhileTheLockIsHeld(t *testing.T) {
	l := newTestLog(t)
	unlock, err := store.Lock(t.Context(), l.settings.StatePath("lock"), 0)
	l.must(err)
	l.add(2)
	if reading, _ := l.Read(Position{}, func(*Row) bool { return true }); reading.Backlog.Rows != 2 {
		t.Errorf("a reader must hear of them: %+v", reading)
	}
	// As if the process that empties the spool were killed before it removed the file.
	path := l.spooled()[0]
	data, err := os.ReadFile(path)
	l.must(err)
	unlock()
	l.add(1)
	l.must(os.WriteFile(path, data, 0o600))
	if seqs, faults := l.read(&Position{}); !slices.Equal(seqs, span(1, 3)) || faults != nil || l.spooled() != nil {
		t.Errorf("got %v, %v", seqs, faults)
	}
}

func TestRowsBehindAWriterAreStuckOnlyIfItStops(t *testing.T) {
	for holds, want := range map[time.Duration]int{readerTimeout * 3 / 2: 0, time.Minute: 1} {
		synctest.Test(t, func(t *testing.T) {
			l, backlog := newTestLog(t), make(chan Backlog, 1)
			l.must(l.write(0, func(w *writer) error {
				l.add(1)
				go func() { backlog <- l.settle() }()
				synctest.Wait()
				_, _, err := w.append([]Entry{entry("")}, false)
				time.Sleep(holds)
				return err
			}))
			if got := <-backlog; got.Rows != want {
				t.Errorf("with the lock held for %v: %v", holds, got)
			}
		})
	}
}

func TestAWriterKilledBeforeItSavedTheTip(t *testing.T) {
	l := newTestLog(t)
	l.add(2)
	stale, err := os.ReadFile(l.tipPath())
	l.must(err)
	l.add(rowsPerFile)
	l.must(os.WriteFile(l.tipPath(), stale, 0o600))
	l.add(1)
	if seqs, faults := l.read(&Position{}); !slices.Equal(seqs, span(1, rowsPerFile+3)) || faults != nil {
		t.Errorf("%d rows, %v", len(seqs), faults)
	}
}

func TestSinceAndLast(t *testing.T) {
	l := newTestLog(t)
	entries := make([]Entry, 2*rowsPerFile)
	for i := range entries {
		entries[i] = entry("")
		entries[i].Row.Time = epoch.Add(time.Duration(i%5000) * time.Minute) // The last thousand are old, as from a scan.
	}
	l.append(len(entries), entries...)
	since, last := l.Since(epoch.Add(4000*time.Minute)), l.Last(5)
	if since.Seq > 4000 || since.Seq < 4000-rowsPerGroup {
		t.Errorf("Since starts after row %d, want just before 4001", since.Seq)
	}
	if seqs, faults := l.read(&last); !slices.Equal(seqs, span(5996, 6000)) || faults != nil {
		t.Errorf("Last: %v, %v", seqs, faults)
	}
}

func TestNames(t *testing.T) {
	long := strings.Repeat("a", 200)
	seen := map[string]bool{}
	for _, name := range []string{long + "1", long + "2", "rm -rf", "\x1b[2J", "\x1b[3J", "<b>é</b>", "mcp__fs__read"} {
		got := Name(name)
		if !IsName(got) || seen[got] || Name(got) != got {
			t.Errorf("Name(%q) = %q", name, got)
		}
		seen[got] = true
	}
}

func FuzzRow(f *testing.F) {
	row := entry("c").Row
	row.Seq, row.Prev = 1, Hash{}.String()
	f.Add(string(row.AppendJSON(nil)))
	f.Add(`{"seq":2,"tool":"\u001b[2J","why":"a\nb\u202e","ts":"0000-01-01T00:00:00+01:00","prev":"x"}`)
	f.Add(`{"seq":1,"junk":9"y","prev":"x"}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, line := range (block{data: []byte(text)}).parse(nil) {
			if line.kind != rowLine {
				continue
			}
			written := string(line.row.AppendJSON(nil))
			var again Row
			if !again.parse(written) || string(again.AppendJSON(nil)) != written || strings.ContainsFunc(written, func(c rune) bool { return !strconv.IsPrint(c) }) {
				t.Fatalf("%q became %q, then %s", text, written, fmt.Sprint(again))
			}
		}
	})
}

func TestReadingByTimePassesOverOldRows(t *testing.T) {
	l := newTestLog(t)
	entries := make([]Entry, 2*rowsPerFile)
	for i := range entries {
		entries[i] = entry("")
	}
	entries[5].Row.Time, entries[4000].Row.Time = epoch.AddDate(70, 0, 0), epoch.Add(time.Hour)
	l.append(len(entries), entries...)
	check := func(most int) {
		t.Helper()
		position := l.SinceOnly(epoch.Add(time.Minute))
		seqs, faults := l.read(&position)
		if !slices.Contains(seqs, 6) || !slices.Contains(seqs, 4001) || len(seqs) > most || faults != nil || position.Seq != 6000 {
			t.Errorf("read %d rows, up to %d; %v", len(seqs), position.Seq, faults)
		}
	}
	check(3 * rowsPerGroup)
	// Release 06d5e00 noted the latest time in the whole log.
	for seq := uint64(rowsPerGroup); seq < 6000; seq += rowsPerGroup {
		l.noteLatest(seq, entries[5].Row.Time.UnixMilli())
	}
	check(6000)
	check(3 * rowsPerGroup)
}

func TestTheIndexForgetsOnlyWhatCannotComeBack(t *testing.T) {
	l := newTestLog(t)
	seenBy := func(observer Observer, call string) Entry {
		e := entry(call)
		e.Row.ID = observer.ID(KeyOf("s", call))
		return e
	}
	l.append(3, seenBy(ByTranscript, "scanned"), seenBy(ByRelay, "both"), seenBy(ByRecord, "recorded"))
	l.append(0, seenBy(ByTranscript, "both"))
	var all []Entry
	for round := range 10 {
		for i := range rowsPerFile {
			all = append(all, seenBy(ByRecord, fmt.Sprint(round, "-", i)))
		}
		l.append(rowsPerFile, all[round*rowsPerFile:]...)
	}
	kept, _ := l.read(&Position{})
	l.append(0, all[len(all)-len(kept):]...)
	l.append(0, seenBy(ByTranscript, "scanned"), seenBy(ByTranscript, "both"))
	l.append(1, seenBy(ByRecord, "recorded"))
}

func TestAFailedRotationIsToldAndLosesNoRow(t *testing.T) {
	s := settings.Home(t.TempDir()).Defaults()
	// The name has no room for the time that a rotation adds.
	s.EventsFile, s.Retention.MaxFileMB = strings.Repeat("e", 235)+".jsonl", 1
	l := testLog{Open(s), t}
	l.add(2 * rowsPerFile)
	rows := 0
	reading, err := l.Read(Position{}, func(*Row) bool { rows++; return true })
	if err != nil || rows != 2*rowsPerFile || reading.Faults != nil || len(reading.Warnings) != 1 || reading.Warnings[0].Key != notRotated {
		t.Errorf("%d rows, %+v, %v", rows, reading, err)
	}
}

func TestALossIsCountedWhileTheFolderTakesNothing(t *testing.T) {
	l := newTestLog(t)
	l.must(os.WriteFile(string(l.lossDir()), nil, 0o600))
	spare, _ := l.spareLossDir()
	defer os.RemoveAll(string(spare))
	l.Lose(Unwritten, 2)
	l.Lose(Unwritten, 3)
	before := l.Losses()[Unwritten]
	l.must(os.Remove(string(l.lossDir())))
	if during, after := l.Losses()[Unwritten], l.Losses()[Unwritten]; before != 5 || during != 5 || after != 5 || spare.counters() != nil {
		t.Errorf("%d, %d and %d losses, want 5; %v left", before, during, after, spare.counters())
	}
}
