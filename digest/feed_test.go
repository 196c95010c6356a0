package digest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/digest/rowsort"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

func (in testInbox) send(feed *Feed, minLevel string, occasion Occasion) (sent []*Digest) {
	in.t.Helper()
	policy := PolicyOf(in.Settings, settings.Destination{MinLevel: minLevel})
	if err := feed.Send(in.t.Context(), in.Inbox, policy, occasion, func(d *Digest) error { sent = append(sent, d); return nil }); err != nil {
		in.t.Fatal(err)
	}
	return sent
}

func refusedNow(session, tool string, aim events.Aim, how events.How) events.Row {
	row := refusal(session, tool, 0)
	row.Time, row.Aim, row.How = time.Now(), aim, how
	return row
}

func TestMinLevelAndTheSummary(t *testing.T) {
	for minLevel, want := range map[string]string{
		"urgent":  "urgent 1; ; ; summary 3; ",
		"":        "urgent 1; notice 1; ; summary 2; ",
		"routine": "urgent 1; notice 2; routine 1; ; ",
	} {
		synctest.Test(t, func(t *testing.T) {
			in := newTestInbox(t)
			var got []string
			pass := func(occasion Occasion) {
				said := ""
				for _, d := range in.send(NewFeed(Destination("phone")), minLevel, occasion) {
					said += fmt.Sprint(d.Class(), " ", d.Unread)
				}
				got = append(got, said)
			}
			in.add(refusedNow("a", "Read", events.Credentials, events.HookRefused), refusedNow("b", "Bash", "", events.HookRefused), refusedNow("c", "Bash", "", events.Timeout))
			pass(AnyTime)
			pass(OnSchedule)
			in.add(refusedNow("c", "Bash", "", events.Timeout))
			pass(OnSchedule)
			time.Sleep(24 * time.Hour)
			pass(AnyTime)
			time.Sleep(24 * time.Hour)
			pass(OnSchedule)
			if got := strings.Join(got, "; "); got != want {
				t.Errorf("min_level %q: got %q, want %q", minLevel, got, want)
			}
		})
	}
}

func TestAMuteThatEndsBeforeItIsToldIsToldAsEnded(t *testing.T) {
	in, feed := newTestInbox(t), NewFeed(Destination("phone"))
	mute, err := in.Mute(t.Context(), triage.Mute{Kind: triage.Kind{Project: "api"}}, 0)
	_, collectErr := feed.Collect(t.Context(), in.Inbox)
	_, unmuteErr := in.Unmute(t.Context(), mute.ID)
	if err := errors.Join(err, collectErr, unmuteErr); err != nil {
		t.Fatal(err)
	}
	text := in.send(feed, "", OnSchedule)[0].Text()
	if strings.Count(text, "MUTED") != 1 || !strings.Contains(text, "project api, ended") {
		t.Error(text)
	}
}

func TestPeekKeepsABaselineOfItsOwn(t *testing.T) {
	in := newTestInbox(t)
	row := refusedNow("a", "Bash", "", events.Timeout)
	in.add(slices.Repeat([]events.Row{row}, 2*peekRows)...)
	_, peekErr := in.Peek()
	before := in.Log().Last(0)
	in.add(row)
	if _, err := in.Highlights(before); errors.Join(peekErr, err) != nil {
		t.Fatal(peekErr, err)
	}
	if _, at := in.loadBaseline(peeking, triage.Rules{}); at.Seq != peekRows {
		t.Errorf("the next peek would start from seq %d", at.Seq)
	}
}

func TestEveryRowIsToldOnceThroughOutagesRestartsAndMutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, random := newTestInbox(t), rand.New(rand.NewPCG(1, 2))
		feed, policy := NewFeed(Destination("phone")), PolicyOf(in.Settings, settings.Destination{})
		stored, told := 0, 0
		for range 150 {
			rows := make([]events.Row, random.IntN(30))
			for i := range rows {
				rows[i] = refusedNow(fmt.Sprint(random.IntN(70)), fmt.Sprint(random.IntN(9)), events.Aims[random.IntN(len(events.Aims))], events.Hows[random.IntN(3)])
				rows[i].Time = rows[i].Time.Add(time.Duration(random.IntN(3)-1) * time.Duration(random.IntN(2)) * 30 * time.Hour)
			}
			in.add(rows...)
			stored += len(rows)
			switch random.IntN(8) {
			case 0, 1:
				feed = NewFeed(Destination("phone"))
			case 2:
				_, _ = in.Mute(t.Context(), triage.Mute{Kind: triage.Kind{Tool: fmt.Sprint(random.IntN(9))}}, time.Hour)
			case 3:
				time.Sleep(5 * time.Hour)
			}
			_ = feed.Send(t.Context(), in.Inbox, policy, Occasion(random.IntN(2)), func(d *Digest) error {
				if random.IntN(2) == 0 {
					return errors.New("down")
				}
				told += d.Unread
				return nil
			})
		}
		time.Sleep(24 * time.Hour)
		for _, d := range in.send(feed, "", AnyTime) {
			told += d.Unread
		}
		if told != stored {
			t.Errorf("%d rows were stored, and %d told", stored, told)
		}
	})
}

func TestALateRowHoldsBackNoAlert(t *testing.T) {
	in, feed := newTestInbox(t), NewFeed(Destination("phone"))
	for _, c := range []struct{ hoursAgo, messages int }{{25, 0}, {3, 1}, {2, 0}} {
		row := refusedNow("s", "Read", events.Credentials, events.HookRefused)
		row.Time = row.Time.Add(-time.Duration(c.hoursAgo) * time.Hour)
		if in.add(row); len(in.send(feed, "", AnyTime)) != c.messages {
			t.Errorf("want %d messages for a row of %d hours ago", c.messages, c.hoursAgo)
		}
	}
}

func TestAnAlertGoesAheadOfABacklog(t *testing.T) {
	in := newTestInbox(t)
	rows := make([]events.Row, backlogRows+2)
	for i := range rows {
		rows[i] = refusedNow("noisy", "Bash", "", events.HookRefused)
	}
	in.add(append(rows, refusedNow("s", "Read", events.Credentials, events.HookRefused))...)
	sent := in.send(NewFeed(Destination("phone")), "", LastChance)
	if len(sent) != 2 || !sent[0].Pages() || sent[0].Unread != 1 || sent[1].Pages() || sent[1].Unread != len(rows) {
		t.Errorf("%d messages, the first of them:\n%s", len(sent), sent[0].Text())
	}
}

func TestAReplaySortsMoreRowsThanFitInMemory(t *testing.T) {
	in := newTestInbox(t)
	rows := make([]events.Row, rowsort.ChunkRows+500)
	for i, minute := range rand.New(rand.NewPCG(3, 4)).Perm(len(rows)) {
		rows[i] = refusal("s", "Bash", minute-1_000_000)
	}
	in.add(rows...)
	var times []time.Time
	seen := map[uint64]int{}
	waiting, _, err := in.Replay(PolicyOf(in.Settings, settings.Destination{}), time.Time{}, func(m Replayed) error {
		times = append(times, m.Time)
		for _, seq := range m.Seqs {
			if seen[seq]++; seen[seq] > 1 || rows[seq-1].Time.After(m.Time) || m.Time.Sub(rows[seq-1].Time) > 25*time.Hour {
				return fmt.Errorf("the row of %s is told at %s", rows[seq-1].Time, m.Time)
			}
		}
		return nil
	})
	if err != nil || waiting > 0 || len(seen) != len(rows) || !slices.IsSortedFunc(times, time.Time.Compare) {
		t.Errorf("%d of %d rows were told, and %d wait: %v", len(seen), len(rows), waiting, err)
	}
}
