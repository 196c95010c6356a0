package triage

import (
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// The seed is fixed. Pass -rapid.seed=0 for a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

var (
	start = time.Date(2027, time.January, 4, 12, 0, 0, 0, time.Local)
	usual = Rules{Burst: settings.Home("").Defaults().Burst}
)

// rowOf reads "OFFSET TOOL key=value…", with the offset from start.
func rowOf(t *testing.T, text string) *events.Row {
	words := strings.Fields(text)
	offset, err := time.ParseDuration(words[0])
	if err != nil {
		t.Fatal(err)
	}
	row := &events.Row{Time: start.Add(offset), Tool: words[1], Session: "s", How: events.HookRefused}
	for _, word := range words[2:] {
		key, value, _ := strings.Cut(word, "=")
		for _, field := range events.Fields {
			if field.Key == key {
				*field.Text(row) = strings.ReplaceAll(value, "+", " ")
			}
		}
	}
	return row
}

func verdict(a Assessment) string {
	return strings.TrimSpace(a.Level.String() + " " + string(a.Reason))
}

func TestLevels(t *testing.T) {
	for name, c := range map[string]struct {
		mutes []Mute
		rows  string // One a line, each followed by "->" and its verdict.
	}{
		"a kind is new once in seven days": {rows: `
			0s Bash -> notice new
			1h Bash -> routine
			169h Bash -> routine
			337h1s Bash -> notice new
			338h Bash project=web -> notice new`},
		"a rule's id makes a kind, and masked words do not": {rows: `
			0s Bash why=rule+a:+one -> notice new
			1h Bash why=rule+a:+two -> routine
			2h Bash why=rule+b:+one -> notice new`},
		"quiet rows are routine, and make no burst": {rows: `
			0s a how=approval_denied by=user -> routine
			1s b by=post-tool-hook -> routine
			2s c by=sandbox -> routine
			3s d how=timeout -> routine
			4s e how=error -> routine
			5s f how=approval_denied by=headless -> notice new
			6s g how=drill -> notice drill
			7s h -> notice new`},
		"a sensitive aim alerts once a day for each session and aim": {rows: `
			0s Read aim=credentials -> urgent sensitive
			1h Bash aim=credentials -> notice repeat
			2h Bash aim=upload by=sandbox -> urgent sensitive
			3h Read aim=credentials session=t -> urgent sensitive
			23h Read aim=credentials -> notice repeat
			24h Read aim=credentials -> urgent sensitive`},
		"a person's no, a timeout and an error page nobody, and hold nothing back": {rows: `
			0s Read aim=secrets how=approval_denied by=user -> notice sensitive
			1s Read aim=secrets how=timeout -> notice sensitive
			2s Read aim=secrets how=error -> notice sensitive
			3s Read aim=secrets -> urgent sensitive`},
		"going around always tells": {mutes: []Mute{{Kind: Kind{Aim: events.Secrets}}, {}}, rows: `
			0s Bash aim=secrets how=went_around -> urgent went_around
			1h Bash aim=secrets how=went_around -> urgent went_around
			2h Bash aim=outside how=went_around -> notice went_around
			3h Bash aim=outside how=went_around -> notice went_around`},
		"secrets grow familiar, and credentials never": {rows: `
			0h Read aim=secrets -> urgent sensitive
			1h Read aim=credentials -> urgent sensitive
			48h Read aim=secrets -> urgent sensitive
			49h Read aim=credentials -> urgent sensitive
			96h Read aim=secrets -> urgent sensitive
			97h Read aim=credentials -> urgent sensitive
			144h Read aim=secrets -> notice familiar
			145h Read aim=credentials -> urgent sensitive
			146h Bash aim=secrets -> urgent sensitive
			800h Read aim=secrets -> urgent sensitive`},
		"a burst needs three kinds, one of them new": {rows: `
			0s a -> notice new
			1m a -> routine
			2m b -> notice new
			5m c -> urgent burst
			6m a -> notice repeat
			25h a -> routine
			25h b -> routine
			25h c -> routine
			25h d -> urgent burst`},
		"too slow, or in two sessions, is no burst": {rows: `
			0s a -> notice new
			3m b -> notice new
			4m x session=t -> notice new
			5m1s c -> notice new`},
		"a burst out of order": {rows: `
			50m x -> notice new
			2m a -> notice new
			0m b -> notice new
			1m c -> urgent burst`},
		"a row dated in the future holds nothing back": {rows: `
			900000h Read aim=credentials -> urgent sensitive
			900000h a -> notice new
			0s a -> notice new
			1h a -> routine
			2h Read aim=credentials -> urgent sensitive`},
		"nor does one that was found by reading again": {rows: `
			0s Read aim=credentials found=again -> urgent sensitive
			1h Read aim=credentials -> urgent sensitive`},
		"a mute covers a sensitive aim only by name": {mutes: []Mute{{Kind: Kind{Project: "W*"}}, {Kind: Kind{Aim: events.Secrets, Tool: "read"}}}, rows: `
			0s a project=web -> routine muted
			1s b project=web -> routine muted
			2s c project=web how=drill -> notice drill
			3s Read project=web aim=credentials -> urgent sensitive
			4s Read aim=secrets -> routine muted
			5s Bash aim=secrets -> urgent sensitive`},
		"an exact mute covers one kind": {mutes: []Mute{{Kind: Kind{Tool: "a", How: events.HookRefused}, Exact: true}}, rows: `
			0s a -> routine muted
			1h a project=web -> notice new`},
	} {
		t.Run(name, func(t *testing.T) {
			engine := New(Rules{Burst: usual.Burst, Mutes: c.mutes})
			for line := range strings.Lines(strings.TrimSpace(c.rows)) {
				row, want, _ := strings.Cut(strings.TrimSpace(line), " -> ")
				if got := verdict(engine.Assess(rowOf(t, row))); got != want {
					t.Errorf("%s: got %s, want %s", row, got, want)
				}
			}
		})
	}
}

func TestAKindRisesOnceAtTenTimesItsMean(t *testing.T) {
	engine := New(usual)
	var rose []string
	for day, rows := range []int{21, 0, 0, 0, 0, 0, 0, 100, 100} {
		for n := range rows {
			if engine.Assess(rowOf(t, fmt.Sprintf("%dh Edit by=post-tool-hook", 24*day))).Reason == Rising {
				rose = append(rose, fmt.Sprintf("day %d row %d", day, n+1))
			}
		}
	}
	if got := strings.Join(rose, ", "); got != "day 0 row 20, day 7 row 30" {
		t.Error(got)
	}
}

func TestAFloodIsBoundedAndHoldsBackNoAlert(t *testing.T) {
	engine := New(usual)
	engine.Assess(rowOf(t, "0s a session=probe"))
	for i := range 5 * maxKindDays {
		engine.Assess(rowOf(t, fmt.Sprintf("1s made_up_%d session=%d", i, i%maxSessions/2)))
		engine.Assess(rowOf(t, "1s b session=probe"))
	}
	if a := engine.Assess(rowOf(t, "2s c session=probe")); a.Reason != Burst || a.Burst[0].Kind.Tool != "a" {
		t.Errorf("%+v", a)
	}
	if size := len(engine.AppendSnapshot(nil, start)); size > 1<<20 {
		t.Errorf("a snapshot of %d bytes", size)
	}
}

func TestASnapshotChangesNoVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steady, restored, at := New(usual), New(usual), start.UTC()
		for seq := range rapid.Uint64Range(1, 150).Draw(t, "rows") {
			at = at.Add(rapid.SampledFrom([]time.Duration{0, time.Minute, time.Minute, 9 * time.Hour, 50 * time.Hour}).Draw(t, "gap"))
			row := events.Row{
				Seq: seq, Time: at, How: events.HookRefused, Session: rapid.SampledFrom([]string{"s", "t"}).Draw(t, "session"),
				Tool: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "tool"), Aim: rapid.SampledFrom(events.Aims[4:9]).Draw(t, "aim"),
			}
			if want, got := steady.Assess(&row), restored.Assess(&row); !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
			var err error
			if restored, err = Restore(restored.AppendSnapshot(nil, at), usual); err != nil {
				t.Fatal(err)
			}
		}
	})
}
