package digest

import (
	"errors"
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// The seed is fixed. Pass -rapid.seed=0 for a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

type testInbox struct {
	Inbox
	t *testing.T
}

func newTestInbox(t *testing.T) testInbox {
	return testInbox{Inbox{Settings: settings.Home(t.TempDir()).Defaults()}, t}
}

func refusal(session, tool string, minute int) events.Row {
	at := time.Date(2027, 1, 2, 0, minute, 0, 0, time.UTC)
	return events.Row{ID: events.ByRecord.ID(0), Time: at, Source: "host", Session: session, Tool: tool, How: events.HookRefused, Why: "no"}
}

func (in testInbox) add(rows ...events.Row) {
	in.t.Helper()
	entries := make([]events.Entry, len(rows))
	for i, row := range rows {
		entries[i].Row = row
	}
	if _, err := in.Log().Append(entries...); err != nil {
		in.t.Fatal(err)
	}
}

func (in testInbox) read(reader Reader) (got *Digest) {
	in.t.Helper()
	if err := in.Deliver(in.t.Context(), reader, func(d *Digest) error { got = d; return nil }); err != nil {
		in.t.Fatal(err)
	}
	return got
}

func TestEachReaderHasItsOwnMark(t *testing.T) {
	in := newTestInbox(t)
	in.add(refusal("s", "Bash", 0))
	readers := []Reader{Model("owner"), Model("../owner"), Model("destination.phone"), Model("notify"), Destination("phone"), Cron, Owner}
	for _, want := range []int{1, 0} {
		for _, reader := range readers {
			if got := in.read(reader).Unread; got != want {
				t.Errorf("%s: %d unread, want %d", reader, got, want)
			}
		}
	}
}

func TestAMarkMovesOnlyAfterDelivery(t *testing.T) {
	in := newTestInbox(t)
	in.add(refusal("s", "Bash", 0))
	broken := errors.New("broken pipe")
	if err := in.Deliver(t.Context(), Owner, func(*Digest) error { return broken }); !errors.Is(err, broken) || in.read(Owner).Unread != 1 {
		t.Errorf("the row was swallowed: %v", err)
	}
}

func TestADamagedMarkStartsAgainAndSaysSo(t *testing.T) {
	in := newTestInbox(t)
	in.add(refusal("s", "Bash", 0))
	in.read(Owner)
	for _, damage := range []string{"", "{}", "null", `{"seq":"x"}`} {
		if err := os.WriteFile(in.markPath(Owner, ".json"), []byte(damage), 0o600); err != nil {
			t.Fatal(err)
		}
		if d := in.read(Owner); d.Unread != 1 || !strings.Contains(d.Text(), "mark was damaged") || !in.read(Owner).Quiet() {
			t.Errorf("%q: %s", damage, d.Text())
		}
	}
}

func TestUnreadRowsNeverVanishInSilence(t *testing.T) {
	for want, vanish := range map[string]func(in testInbox){
		"leaving 1 unread row in": func(in testInbox) { in.Settings.EventsFile = "other.jsonl" },
		"replaced or deleted": func(in testInbox) {
			_, _ = os.Remove(in.Settings.LogPath()), os.RemoveAll(in.Settings.StatePath())
		},
	} {
		in := newTestInbox(t)
		in.add(refusal("s", "Bash", 0))
		vanish(in)
		if d := in.read(Owner); d.Quiet() || !strings.Contains(d.Text(), want) || !in.read(Owner).Quiet() {
			t.Errorf("want %q once, got %s", want, d.Text())
		}
	}
}

func TestADigestInTheMiddleOfABurstDoesNotHideIt(t *testing.T) {
	for name, disturb := range map[string]func(path string) error{
		"with the baseline":  func(string) error { return nil },
		"when it is missing": os.Remove,
		"when it is damaged": func(path string) error { return os.Truncate(path, 60) },
	} {
		in := newTestInbox(t)
		for minute, tool := range []string{"Bash", "Read", "Edit"} {
			in.add(refusal("s", tool, minute))
			summary := in.read(Owner).Summary()
			if summary.Unread != 1 || summary.BurstCount != minute/2 || disturb(in.baselinePath(Owner)) != nil {
				t.Errorf("%s, after row %d: %s", name, minute+1, summary.Text)
			}
		}
	}
}

func TestAReplacedLogStartsNoCoolDown(t *testing.T) {
	in := newTestInbox(t)
	in.add(refusal("s", "Bash", 0), refusal("s", "Bash", 0))
	in.read(Owner)
	_, _ = os.Remove(in.Settings.LogPath()), os.Remove(in.Settings.StatePath("head"))
	key := refusal("s", "Read", 1)
	key.Aim = events.Credentials
	if in.add(key); in.read(Owner).Level() != triage.Urgent {
		t.Error("the row is not urgent")
	}
}

func TestOnlyDamageAndLossMakeTheRecordNotWhole(t *testing.T) {
	in := newTestInbox(t)
	_ = in.Log().Warn(events.Warning{Key: "k", What: "a transcript cannot be read", Fix: "mend it"})
	if text := in.read(Owner).Text(); !strings.HasPrefix(text, "TRIPWIRE: 1 warning on ") || !strings.Contains(text, "be read; mend it") {
		t.Error(text)
	}
	in.Log().Lose(events.Unwritten, 1)
	if text := in.read(Owner).Text(); !strings.Contains(text, "is not whole") || strings.Contains(text, "mend it") {
		t.Error(text)
	}
}

func TestAStaleWarningIsNewsOnlyToTheOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := newTestInbox(t)
		_ = in.Log().Warn(events.Warning{Key: "past", What: "past"})
		_ = in.Log().Warn(events.Warning{Key: "lasting", What: "lasting", Lasting: true})
		time.Sleep(staleAfter + time.Hour)
		if owner, phone := in.read(Owner).Notes(), in.read(Destination("phone")).Notes(); len(owner) != 2 || len(phone) != 1 || phone[0].Text != "lasting; " {
			t.Errorf("the owner hears %v, and a new destination %v", owner, phone)
		}
	})
}

func TestAFloodHidesNothing(t *testing.T) {
	for name, vary := range map[string]func(row *events.Row, n string){
		"identical":     func(*events.Row, string) {},
		"varied reason": func(row *events.Row, n string) { row.Why = n },
		"many sessions": func(row *events.Row, n string) { row.Session = n[:len(n)-1] },
		"made-up tools": func(row *events.Row, n string) { row.Tool, row.How = n, events.NotOffered },
	} {
		t.Run(name, func(t *testing.T) {
			in := newTestInbox(t)
			rows := make([]events.Row, 20_001)
			for i := range rows {
				rows[i] = refusal("s", "Bash", i/100)
				vary(&rows[i], "n"+strconv.Itoa(i))
			}
			rows[5000] = refusal("s", "send_sms", 0)
			in.add(rows...)
			d := in.read(Owner)
			if text := d.Text(); !strings.Contains(text, "send_sms") || d.Unread != len(rows) || len(text) >= MaxBytes {
				t.Errorf("%d bytes:\n%s", len(text), text)
			}
		})
	}
}

func TestTextFitsAndAccountsForEveryRow(t *testing.T) {
	in := newTestInbox(t)
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"a", "b", "c", strings.Repeat("d", events.MaxName), strings.Repeat("e", events.MaxName)})
		engine, held, now := triage.New(in.Rules()), pile{limit: 8, listsSeqs: true}, refusal("", "", 60).Time
		held.note(Note{WarningNote, strings.Repeat("w", 200)})
		rows := rapid.IntRange(1, 200).Draw(t, "rows")
		for seq := range rows {
			row := refusal(name.Draw(t, "session"), name.Draw(t, "tool"), rapid.IntRange(0, 60).Draw(t, "minute"))
			row.Seq, row.Project, row.Aim = uint64(seq+1), name.Draw(t, "project"), rapid.SampledFrom(events.Aims).Draw(t, "aim")
			row.How, row.Why = rapid.SampledFrom(events.Hows).Draw(t, "how"), strings.Repeat("…", rapid.IntRange(1, events.MaxWhy).Draw(t, "why"))
			held.add(&row, new(engine.Assess(&row)), now)
		}
		d := in.digestOf(held, now)
		d.Machine = name.Draw(t, "machine")

		limit := rapid.IntRange(400, MaxBytes).Draw(t, "limit")
		if text := d.TextWithin(limit); len(text) > limit || !strings.HasPrefix(text, "TRIPWIRE:") || !strings.HasSuffix(text, "head 0:") {
			t.Fatalf("%d bytes:\n%s", len(text), text)
		}
		told := map[uint64]bool{}
		for _, group := range held.allGroups() {
			for _, seq := range group.seqs {
				told[seq] = true
			}
		}
		if d.Unread != rows || len(told) != rows {
			t.Fatalf("of %d rows, %d are counted and %d listed", rows, d.Unread, len(told))
		}
	})
}
