package listing

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// The seed is fixed. Pass -rapid.seed=0 for a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

func scratchSettings(t *testing.T) *settings.Settings { return settings.Home(t.TempDir()).Defaults() }

func appendRows(t *testing.T, s *settings.Settings, rows ...events.Row) {
	t.Helper()
	entries := make([]events.Entry, len(rows))
	for i, row := range rows {
		row.ID, row.How = events.ByRecord.ID(0), events.HookRefused
		entries[i].Row = row
	}
	if _, err := events.Open(s).Append(entries...); err != nil {
		t.Fatal(err)
	}
}

// audience keeps the seq of each row that was flushed, and each warning.
type audience struct {
	mu         sync.Mutex
	held, seqs []uint64
	warnings   []string
}

func (a *audience) Add(row *events.Row) error {
	a.held = append(a.held, row.Seq)
	return nil
}

func (a *audience) Flush() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seqs, a.held = append(a.seqs, a.held...), nil
	return nil
}

func (a *audience) warn(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.warnings = append(a.warnings, err.Error())
}

func (a *audience) heard() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return fmt.Sprint(a.seqs, a.warnings)
}

func listingOf(t *testing.T, q Query) (*Listing, *audience) {
	t.Helper()
	filter, err := q.Filter(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	a := &audience{}
	return &Listing{Filter: filter, Output: a, Warn: a.warn}, a
}

func TestSkippingAheadChangesNoResult(t *testing.T) {
	s, start := scratchSettings(t), time.Date(2026, time.May, 1, 0, 0, 0, 0, time.UTC)
	rows := make([]events.Row, 900)
	for i := range rows {
		rows[i] = events.Row{Time: start.Add(time.Duration(i) * time.Minute), Session: fmt.Sprint("run-", i/30)}
		if i%7 == 0 { // As scan adds them.
			rows[i].Time = start.Add(time.Duration(i/3) * time.Minute)
		}
	}
	appendRows(t, s, rows...)
	rapid.Check(t, func(r *rapid.T) {
		since := start.Add(time.Duration(rapid.IntRange(0, 910).Draw(r, "minutes")) * time.Minute)
		session := rapid.SampledFrom([]string{"", "run-", "run-1", "run-2", "run-29", "un"}).Draw(r, "session")
		whole := slices.ContainsFunc(rows, func(row events.Row) bool { return row.Session == session })
		var want []uint64
		for i, row := range rows {
			if !row.Time.Before(since) && (row.Session == session || !whole && strings.HasPrefix(row.Session, session)) {
				want = append(want, uint64(i+1))
			}
		}
		list, a := listingOf(t, Query{Since: since.Format(time.RFC3339), Session: session})
		if err := list.Print(t.Context(), s); err != nil || !slices.Equal(a.seqs, want) || a.warnings != nil {
			r.Fatalf("got %s, %v; want %v", a.heard(), err, want)
		}
	})
}

// follow runs until the test ends. The function that it returns waits for the next look.
func follow(t *testing.T, current func() *settings.Settings) (heard func() string) {
	list, a := listingOf(t, Query{Tools: []string{"bash"}})
	var done sync.WaitGroup
	done.Go(func() {
		if err := list.Follow(t.Context(), current); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(done.Wait)
	return func() string {
		time.Sleep(4*pollInterval + time.Millisecond)
		synctest.Wait()
		return a.heard()
	}
}

func TestFollowTellsEachRowAndFaultOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := scratchSettings(t)
		var current atomic.Pointer[settings.Settings]
		current.Store(s)
		heard := follow(t, current.Load)
		want := func(want string) {
			t.Helper()
			if got := heard(); got != want {
				t.Fatalf("heard %s, want %s", got, want)
			}
		}
		want("[] []")
		appendRows(t, s, events.Row{Tool: "Bash"}, events.Row{Tool: "Read"})
		want("[1] []")

		appendRows(t, s, events.Row{Tool: "Bash"})
		if err := os.Remove(s.LogPath()); err != nil {
			t.Fatal(err)
		}
		const gone = " [warning: 3 rows (seq 1 to 3) were removed: the log was cut, truncated, replaced or deleted]"
		want("[1]" + gone)
		appendRows(t, s, events.Row{Tool: "Bash"})
		want("[1 4]" + gone)

		moved := scratchSettings(t)
		appendRows(t, moved, events.Row{Tool: "Read"}, events.Row{Tool: "Bash"})
		current.Store(moved)
		want("[1 4 2]" + gone)
	})
}

func TestFollowEndsWithItsPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, end := scratchSettings(t), time.Now().Add(5*time.Second)
		list, _ := listingOf(t, Query{Until: end.Format(time.RFC3339)})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := list.Follow(ctx, func() *settings.Settings { return s })
		if late := time.Since(end); err != nil || late != time.Second {
			t.Errorf("ended %v after the start of its last second: %v", late, err)
		}
	})
}

func TestAFailedWriteIsAnError(t *testing.T) {
	s := scratchSettings(t)
	appendRows(t, s, events.Row{})
	closed, err := os.CreateTemp(t.TempDir(), "")
	if err != nil || closed.Close() != nil {
		t.Fatal(err)
	}
	for _, output := range []Output{NewJSON(closed), NewTable(closed, time.UTC, false, false)} {
		if err := (&Listing{Output: output}).Print(t.Context(), s); !errors.Is(err, os.ErrClosed) {
			t.Errorf("%T: got %v", output, err)
		}
	}
}

func tableOf(t *testing.T, colour bool, rows []events.Row) string {
	var text strings.Builder
	table := NewTable(&text, time.FixedZone("", 2*60*60), colour, false)
	for i := range rows {
		if err := table.Add(&rows[i]); err != nil {
			t.Fatal(err)
		}
	}
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestEveryRowLinesUpWithTheHeadingAboveIt(t *testing.T) {
	rows := make([]events.Row, 2*rowsMeasured+1)
	for i := range rows {
		rows[i] = events.Row{Seq: uint64(i), Time: time.Unix(0, 0), Tool: strings.Repeat("t", 1+i/900), How: events.Timeout, Why: "…"}
	}
	text, column := tableOf(t, false, rows), 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "SEQ") {
			column = strings.Index(line, "WHY")
		} else if strings.Index(line, "…") != column || !strings.Contains(line, "1970-01-01 02:00:00") {
			t.Fatalf("want local time, and the reason at %d: %q", column, line)
		}
	}
	if got := strings.Count(text, "…"); got != len(rows) {
		t.Errorf("got %d rows, want %d", got, len(rows))
	}
	coloured := tableOf(t, true, rows)
	if coloured == text || regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "") != text {
		t.Error("colour must add escape sequences, and nothing else")
	}
}
