package report

import (
	"bytes"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// The seed is fixed. Pass -rapid.seed=0 for a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

var (
	now  = time.Date(2027, time.January, 2, 12, 0, 0, 0, time.UTC)
	rule = settings.Burst{Count: 3, Within: settings.Duration(5 * time.Minute)}
)

// pageOf makes both passes over rows that are in no file.
func pageOf(count int, rowAt func(i int) events.Row) *page {
	each := func(add func(*events.Row, *triage.Assessment)) {
		engine := triage.New(triage.Rules{Burst: rule})
		for i := range count {
			row := rowAt(i)
			row.Seq = uint64(i + 1)
			add(&row, new(engine.Assess(&row)))
		}
	}
	s := newSurvey(now)
	each(s.add)
	p := newPage(s, rule)
	each(p.add)
	p.Made = now
	return p
}

func secondsIn(i int) time.Time { return now.AddDate(0, -1, 0).Add(time.Duration(i) * time.Second) }

func TestAFloodHidesNothing(t *testing.T) {
	const flood = 20_000
	for name, vary := range map[string]func(*events.Row, string){
		"identical rows": func(*events.Row, string) {},
		"many sessions":  func(row *events.Row, n string) { row.Session = n },
		"many reasons":   func(row *events.Row, n string) { row.Why = n },
		"made-up tools":  func(row *events.Row, n string) { row.Tool, row.How = n, events.NotOffered },
	} {
		p := pageOf(flood, func(i int) events.Row {
			row := events.Row{Time: secondsIn(i), Tool: "Bash", How: events.HookRefused}
			if vary(&row, fmt.Sprint(i)); i == flood/2 {
				row.Tool, row.How = "send_sms", events.ApprovalDenied
			}
			return row
		})
		html, err := p.html()
		if err != nil || !bytes.Contains(html, []byte("<td><b>send_sms</b>")) {
			t.Errorf("%s: the table has no send_sms (%v)", name, err)
		}
		if told := bytes.Contains(html, []byte(`id="unlisted"`)); told != (name != "identical rows") {
			t.Errorf("%s: the page must say so exactly when it leaves rows out", name)
		}
	}
}

func TestTheLongestRowsFitIn2MB(t *testing.T) {
	long := func(n int) string { return fmt.Sprintf("n%079d", n) }
	p := pageOf(30_000, func(i int) events.Row {
		session, kind := i%maxTimelines, i%1500
		row := events.Row{
			Time: now.AddDate(-1, 0, 0).Add(time.Duration(i/(3*maxTimelines)*3600+i%(3*maxTimelines)) * time.Second),
			Tool: long(kind), Session: long(session), Source: long(0), Agent: long(0), By: long(kind),
			How: events.How(long(0)), Why: strings.Repeat(`"`, events.MaxWhy),
		}
		if kind%11 == 0 {
			row.How = events.Hows[kind%len(events.Hows)]
		}
		return row
	})
	html, err := p.html()
	if len(p.Lines()) != maxLines || len(p.Timelines()) != maxTimelines {
		t.Fatalf("the page is not full: %d lines, %d timelines", len(p.Lines()), len(p.Timelines()))
	}
	if t.Log(len(html), "bytes"); err != nil || len(html) >= 2_000_000 {
		t.Errorf("too large, or %v", err)
	}
}

func TestTopCountsAreExactAmongManyNames(t *testing.T) {
	p := pageOf(30_000, func(i int) events.Row {
		row := events.Row{Time: secondsIn(i), Session: fmt.Sprint(i), Tool: fmt.Sprint(i)}
		if i%500 == 0 {
			row.Tool = "seldom"
		} else if i >= 29_900 {
			row.Tool = "late"
		}
		return row
	})
	top := p.Tools.Top()
	if got := fmt.Sprint(*top[0], *top[1], " ", p.SessionCount()); got != "{late  100 100} {seldom  60 60} 20,000+" {
		t.Errorf("got %s", got)
	}
}

func TestAnOldBurstComesBeforeNewerSessions(t *testing.T) {
	seconds := []int{0, 500, 600, 700, 2000}
	p := pageOf(3000, func(i int) events.Row {
		if i < len(seconds) {
			return events.Row{Time: secondsIn(seconds[i]), Session: "probing", Tool: fmt.Sprint("tool", i%4), How: events.HookRefused}
		}
		return events.Row{Time: secondsIn(3000 + i), Session: fmt.Sprint(i), How: events.HookRefused}
	})
	first, second := p.Timelines()[0], p.Timelines()[1]
	got := fmt.Sprintln(first.Session, first.Bursts, first.Bands(), first.Ticks(), second.Session)
	if want := "probing 1 M25 3H35V17H25z map[hook_refused:M0 7v6M25 7v6M30 7v6M35 7v6M100 7v6] 2999\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if last := p.Lines()[maxLines-1]; last.Row.Session != "probing" || last.Count != 1 {
		t.Errorf("the table ends with %+v", last)
	}
}

func TestAWrongClockDoesNotSqueezeTheChart(t *testing.T) {
	times := []time.Time{{}, secondsIn(0), secondsIn(600), now.AddDate(7000, 0, 0)}
	p := pageOf(len(times), func(i int) events.Row { return events.Row{Time: times[i]} })
	if p.Chart.Per() != "minute" || p.Chart.Outside != 2 || p.Unlisted() != 0 {
		t.Errorf("per %s, with %d rows not drawn and %d not listed", p.Chart.Per(), p.Chart.Outside, p.Unlisted())
	}
}

func TestTheChartHasABarForEveryTime(t *testing.T) {
	// In each of these, the clocks change within hours of the time.
	changes := map[string]string{
		"Europe/Berlin": "2026-10-25T01:00:00Z", "America/New_York": "2026-11-01T06:00:00Z",
		"America/Santiago": "2026-09-06T04:00:00Z", "Australia/Lord_Howe": "2026-04-04T15:00:00Z",
	}
	for name, text := range changes {
		zone, _ := time.LoadLocation(name)
		change, _ := time.Parse(time.RFC3339, text)
		rapid.Check(t, func(t *rapid.T) {
			first := change.Add(time.Duration(rapid.IntRange(-150, 150).Draw(t, "minutes")) * time.Minute)
			last := time.Unix(first.Unix()+rapid.Int64Range(0, 2e11).Draw(t, "seconds"), 0)
			c := newChart(span{First: first, Last: last}, zone)
			c.add(first, events.Timeout, false)
			c.add(last, events.Timeout, false)
			if c.Outside > 0 || len(c.Bars()) > maxBars+1 {
				t.Fatalf("%s: %d bars of one %s leave out %d", name, len(c.bars), c.Per(), c.Outside)
			}
		})
	}
}
