package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

var now = time.Date(2027, time.January, 2, 12, 0, 0, 0, time.UTC)

func secondsIn(i int) time.Time { return now.AddDate(0, -1, 0).Add(time.Duration(i) * time.Second) }

// made is a page, with what it was written as.
type made struct {
	*page
	text string
	held pageData
}

// pageOf makes the page of rows that are in no file.
func pageOf(t *testing.T, query listing.Query, now time.Time, count int, rowAt func(i int) events.Row) made {
	t.Helper()
	filter, err := query.Filter(now)
	if err != nil {
		t.Fatal(err)
	}
	p, _ := gather(newScope(filter, now), false, func(_ time.Time, visit listing.Visitor) (events.Reading, error) {
		engine := triage.New(triage.Rules{Burst: settings.Burst{Count: 3, Within: settings.Duration(5 * time.Minute)}})
		for i := range count {
			row := rowAt(i).Cleaned()
			row.Seq = uint64(i + 1)
			visit(&row, new(engine.Assess(&row)))
		}
		return events.Reading{}, nil
	})
	html, err := p.html()
	if err != nil || len(html) >= 2_000_000 {
		t.Fatalf("%d bytes, %v", len(html), err)
	}
	m := made{page: p, text: string(html)}
	if err := json.Unmarshal([]byte(p.Data), &m.held); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestAFloodHidesNothingUrgentOrRare(t *testing.T) {
	const flood = 2*maxRows + 500
	for name, vary := range map[string]func(*events.Row, string){
		"many sessions": func(row *events.Row, n string) { row.Session = n },
		"many reasons":  func(row *events.Row, n string) { row.Why = n },
		"made-up tools": func(row *events.Row, n string) { row.Tool, row.How = n, events.NotOffered },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := pageOf(t, listing.Query{}, now, flood, func(i int) events.Row {
				row := events.Row{Time: secondsIn(i), Tool: "Bash", How: events.HookRefused, By: "sandbox"}
				switch i {
				case 100:
					row.Tool = "send_sms"
				case 200:
					row.Why = "rule one-off"
				case 300:
					row.Aim, row.Session = events.Credentials, "probing"
				default:
					vary(&row, fmt.Sprint(i))
				}
				return row
			})
			for _, text := range []string{"send_sms", "one-off", "probing"} {
				if !slices.Contains(p.held.Texts, text) {
					t.Errorf("the page has no row with %s", text)
				}
			}
			for _, tally := range p.held.Tallies {
				counted := 0
				for _, cell := range tally.Cells {
					counted += cell[0]
				}
				if counted != flood {
					t.Errorf("a tally counts %d rows", counted)
				}
			}
			if len(p.Stories) != 1 || len(p.held.Rows) >= flood {
				t.Errorf("%d stories, %d rows", len(p.Stories), len(p.held.Rows))
			}
		})
	}
}

func TestTheLongestRowsFitIn2MB(t *testing.T) {
	long := func(n int) string { return fmt.Sprintf("n%079d", n) }
	p := pageOf(t, listing.Query{}, now, 8000, func(i int) events.Row {
		return events.Row{
			Time: secondsIn(i), Tool: long(i), Session: long(i / 12), Source: long(i), Agent: long(i), By: long(i), Project: long(i), Machine: long(i / 12),
			Aim: events.Aims[i%len(events.Aims)], How: events.HookRefused, Why: fmt.Sprint(i, strings.Repeat("<", events.MaxWhy-6)),
		}
	})
	if len(p.text) < 1_900_000 || !p.MoreStories || !strings.Contains(p.text, "The others are among the urgent rows") {
		t.Errorf("a page of %d bytes must be full, and say what it left out", len(p.text))
	}
}

func TestEveryUrgentRowIsHeldWhenItsStoryHasNoRoom(t *testing.T) {
	const urgent = 3 * maxStories
	p := pageOf(t, listing.Query{}, now, urgent+maxRows, func(i int) events.Row {
		if i < urgent {
			return events.Row{Time: secondsIn(i), Session: fmt.Sprint(i), Aim: events.Upload, How: events.HookRefused}
		}
		return events.Row{Time: secondsIn(i), How: events.Timeout}
	})
	if last := p.held.Rows[urgent-1]; p.Urgent != urgent || last[1] != urgent {
		t.Errorf("of %d urgent rows, the last that is held has seq %d", p.Urgent, last[1])
	}
}

func TestAStoryKeepsTheOrderOfItsCalls(t *testing.T) {
	tools := []string{"Read", "Bash", "WebFetch", "Bash", "Bash", "Read"}
	p := pageOf(t, listing.Query{}, now, len(tools), func(i int) events.Row {
		return events.Row{Time: secondsIn(i), Session: "s", Tool: tools[i], How: events.HookRefused}
	})
	var got string
	for _, step := range p.Stories[0].Steps {
		got += fmt.Sprint(step.Tool, step.Count, " ")
	}
	if want := "Read1 Bash1 WebFetch1 Bash2 Read1 "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyWhatWasFollowedIsSaidToHaveHeld(t *testing.T) {
	for observer, want := range map[events.Observer]string{events.ByTranscript: ">Held<", events.ByHook: ">Not followed<"} {
		p := pageOf(t, listing.Query{}, now, 1, func(i int) events.Row {
			return events.Row{ID: observer.ID(0), Time: secondsIn(i), Aim: events.Credentials, How: events.HookRefused}
		})
		if !strings.Contains(p.text, want) {
			t.Errorf("the page of a row by %q lacks %s", observer, want)
		}
	}
}

func TestAFilterCannotMakeARefusalHold(t *testing.T) {
	p := pageOf(t, listing.Query{Tools: []string{"Read"}}, now, 2, func(i int) events.Row {
		return events.Row{Time: secondsIn(i), Session: "s", Aim: events.Credentials, Tool: []string{"Read", "Bash"}[i], How: []events.How{events.HookRefused, events.WentAround}[i]}
	})
	if p.Rows != 1 || !strings.Contains(p.text, "Did not hold") {
		t.Errorf("%d rows, and it says that the refusal held", p.Rows)
	}
}

func TestTheChartRunsToTodayAndNoFurther(t *testing.T) {
	times := []time.Time{time.Unix(0, 0), secondsIn(0), now.AddDate(7000, 0, 0)}
	p := pageOf(t, listing.Query{}, now, len(times), func(i int) events.Row { return events.Row{Time: times[i]} })
	if want := (bounds{First: "2026-12-02", Last: "2027-01-02"}); p.held.Asked != want || len(p.held.Rows) != len(times) {
		t.Errorf("%+v, with %d rows", p.held.Asked, len(p.held.Rows))
	}
}

func TestSinceComparesWithTheRowsBefore(t *testing.T) {
	p := pageOf(t, listing.Query{Since: "7d"}, now, 20, func(i int) events.Row {
		return events.Row{Time: now.AddDate(0, 0, i-20), Session: fmt.Sprint(i), Tool: "Bash", How: events.HookRefused}
	})
	if p.Rows != 7 || p.Total.This != 7 || p.Total.Before != 7 || len(p.News) != 0 {
		t.Errorf("%d rows, %+v, %d new kinds", p.Rows, p.Total, len(p.News))
	}
}

func TestDaysAreLogsDaysWhenTheClocksChange(t *testing.T) {
	for name, date := range map[string]string{"Europe/Berlin": "2026-10-25", "America/Santiago": "2026-09-06", "America/Havana": "2026-11-01"} {
		zone, _ := time.LoadLocation(name)
		midnight, _ := time.Parse(time.DateOnly, date)
		period, _ := listing.ParsePeriod(date, date, now.In(zone))
		days := dayNames{zone: zone}
		for at := midnight.Add(-day); at.Before(midnight.Add(2 * day)); at = at.Add(30 * time.Minute) {
			if want := at.In(zone).Format(time.DateOnly); days.of(at) != want || period.Contains(at) != (want == date) {
				t.Errorf("%s: %s is on %s, and log has %v", name, at.In(zone), days.of(at), period)
			}
		}
	}
}

func TestFileNamesAreSafeToPaste(t *testing.T) {
	for path, want := range map[string]string{"a.jsonl": "a.jsonl", "it's $(x)": `'it'\''s $(x)'`, "-f": "./-f", "-": "FILE...", "a\nb": "FILE..."} {
		if got := logCommand("tripwire", []string{path}); got != "tripwire log "+want {
			t.Errorf("%q: %s", path, got)
		}
	}
}
