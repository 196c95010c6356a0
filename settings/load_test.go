package settings

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/agent-tripwire/tripwire/settings/store"
)

func homeWith(t *testing.T, config string) Home {
	t.Helper()
	home := Home(t.TempDir())
	write(t, home.ConfigPath(), config)
	return home
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := store.Replace(path, []byte(text)); err != nil {
		t.Fatal(err)
	}
}

func TestTheExampleIsTheDefaults(t *testing.T) {
	example, err := os.ReadFile(filepath.Join("..", "config.example.jsonc"))
	if err != nil {
		t.Fatal(err)
	}
	for _, config := range []string{string(example), "", "// nothing yet", `{"ignore":null}`} {
		home := homeWith(t, config)
		if got, err := home.Load(); err != nil || !reflect.DeepEqual(got, home.Defaults()) {
			t.Errorf("%.20q: got %+v, %v", config, got, err)
		}
	}
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	const clean = "{\n\"machine\": \"büro\",\n\"ignore\": [\"A,b\"],\n\"burst\": {\"count\": 5},\n" +
		`"notify": [{"name": "x", "otlp": "u", "headers": {"x.y": "Z"}}]` + "\n}"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, config := range map[string]string{
		"clean":       clean,
		"BOM":         "\uFEFF" + clean,
		"CRLF":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":      utf16,
		"comments":    "/* a */" + strings.Replace(clean, "\n}", ", // b\n}", 1) + " // c",
		"letter case": strings.NewReplacer("machine", "Machine", "count", "COUNT", "name", "Name").Replace(clean),
	} {
		s, err := homeWith(t, config).Load()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got := fmt.Sprint(s.Machine, s.Ignore, s.Burst, string(s.Notify[0].Headers["x.y"]))
		if want := "büro[A,b] {5 5m}Z"; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	for config, want := range map[string]string{
		"{\n\"record_error\": true}":                                             `line 2: unknown key "record_error"; did you mean "record_errors"?`,
		`{"extra": {}}`:                                                          `unknown key "extra"; use one of aims, burst, `,
		`{"burst": {"count": 1.9}}`:                                              "burst.count: must be a whole number",
		`{"burst": {"within": 5}}`:                                               "burst.within: must be a length of time",
		`{"ignore": "a,b"}`:                                                      "ignore: must be a list",
		`{"ignore": ["["]}`:                                                      "ignore[0]: ",
		`{"record_errors": "yes"}`:                                               "record_errors: must be true or false",
		`{"machine": "a", "MACHINE": "b"}`:                                       `"machine" is set twice`,
		`{"retention": {"max_files": 0}}`:                                        "retention.max_files: must be at least 2",
		`{"schedule": "CRON_TZ=UTC"}`:                                            "schedule: names no time",
		`{"schedule": "0 0 30 2 *"}`:                                             "schedule: never fires",
		`{"schedule": "@every -1h"}`:                                             "schedule: @every needs at least 1s",
		`{"rules": [{"text": "a"}, {"text": "("}]}`:                              "rules[1].text: error parsing regexp",
		`{"rules": [{"text": "a", "how": "timout"}]}`:                            `rules[0].how: unknown value "timout"; did you mean "timeout"?`,
		`{"rules": [{"text": "(?P<reson>a)"}]}`:                                  `did you mean "reason"?`,
		`{"rules": [{"text": "denied", "unflagged": true}]}`:                     `rules[0].text: an "unflagged" rule needs`,
		`{"notify": [{"name": "a"}]}`:                                            "notify[0]: needs exactly one of",
		`{"notify": [{"name": "a", "url": "ntfy://SECRET\x"}]}`:                  "line 1, column 34: invalid value",
		`{"notify": [{"name": "a b", "url": "u"}, {"name": "A_b", "url": "u"}]}`: "is taken",
		`{"heartbeat_url": "env:https://SECRET"}`:                                "takes the name of a variable",
		`{"notify": [{"ntfy://SECRET": ""}]}`:                                    "notify[0]: a value stands where a key should",
		`[]`:                                                                     "must be an object",
		strings.Repeat("[", 100_000):                                             "nested deeper than the limit",
		strings.Repeat(" ", 1<<20+10):                                            "larger than the limit",
	} {
		home := homeWith(t, config)
		_, err := home.Load()
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), home.ConfigPath()) || strings.Contains(strings.ToUpper(err.Error()), "SECRET") {
			t.Errorf("%.50s: got %v, want %q", config, err, want)
		}
	}
}

func TestSevenIsSunday(t *testing.T) {
	for _, line := range []string{"0 9 * * 7", "CRON_TZ=UTC 0 9 * * 1,6-7"} {
		schedule, err := ParseSchedule(line)
		saturdayNoon := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
		if err != nil || schedule.Next(saturdayNoon).Weekday() != time.Sunday {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestSecretsAreNeverShownOrCopied(t *testing.T) {
	home := homeWith(t, `{"heartbeat_url": "https://h/SECRET", "notify": [
		{"name": "a", "url": "file:token"}, {"name": "b", "command": ["send", "SECRET"]},
		{"name": "c", "otlp": "https://SECRET", "headers": {"k": "env:TRIPWIRE_TEST_KEY"}}]}`)
	write(t, home.Path("token"), "\uFEFFSECRET 1\r\n")
	t.Setenv("TRIPWIRE_TEST_KEY", "SECRET 2")
	s, err := home.Load()
	if err != nil {
		t.Fatal(err)
	}
	shown, _ := json.Marshal(s)
	kept, _ := os.ReadFile(home.lastGoodPath())
	if text := string(shown) + string(kept) + fmt.Sprint(s.HeartbeatURL); strings.Contains(text, "SECRET") {
		t.Error(text)
	}
	for secret, want := range map[Secret]string{s.Notify[0].URL: "SECRET 1", s.Notify[2].Headers["k"]: "SECRET 2", s.HeartbeatURL: "https://h/SECRET"} {
		if got, err := secret.Reveal(home); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestLiveOutlastsABrokenFile(t *testing.T) {
	home, warnings := homeWith(t, "{"), 0
	warn := func(error) { warnings++ }
	live := home.Live(warn)
	if s := live.Current(); !s.Unknown || s.RecordReasons || live.Current() != s || warnings != 1 {
		t.Fatalf("never good: %+v, %d warnings", s, warnings)
	}
	write(t, home.ConfigPath(), `{"events_file": "mine.jsonl"}`)
	if s := live.Current(); s.Unknown || s.EventsFile != "mine.jsonl" {
		t.Fatalf("mended: %+v", s)
	}
	write(t, home.ConfigPath(), `{"events_file": 7}`)
	for _, s := range []*Settings{live.Current(), home.Live(warn).Current()} {
		if s.Unknown || s.EventsFile != "mine.jsonl" {
			t.Errorf("broken again: %+v", s)
		}
	}
}

func TestALinkThatDanglesIsABrokenConfig(t *testing.T) {
	dotfiles, dir := homeWith(t, `{"record_reasons": false}`), t.TempDir()
	linked, inLinked := Home(t.TempDir()), Home(filepath.Join(dir, "link"))
	if os.Symlink(dotfiles.ConfigPath(), linked.ConfigPath()) != nil || os.Symlink(string(dotfiles), string(inLinked)) != nil {
		t.Skip("no symlinks here")
	}
	live := linked.Live(func(error) {})
	live.Current()
	if err := os.RemoveAll(string(dotfiles)); err != nil {
		t.Fatal(err)
	}
	for _, home := range []Home{linked, inLinked} {
		if _, err := home.Load(); err == nil || !strings.Contains(err.Error(), "which is not there") {
			t.Errorf("%s: %v", home, err)
		}
	}
	if live.Current().RecordReasons || linked.Live(func(error) {}).Current().RecordReasons {
		t.Error("the defaults came back")
	}
}

func TestVersionsWithOneDateAndSizeAreToldApart(t *testing.T) {
	home := Home(t.TempDir())
	live := home.Live(func(error) {})
	for _, step := range [][2]string{{`{"machine":"a"}`, "a"}, {`{"machine":"b"}`, "b"}, {`{"mashine":"c"}`, "b"}} {
		write(t, home.ConfigPath(), step[0])
		if err := os.Chtimes(home.ConfigPath(), time.Time{}, time.Unix(1, 0)); err != nil {
			t.Fatal(err)
		}
		if running, started := live.Current().Machine, home.Live(func(error) {}).Current().Machine; running != step[1] || started != step[1] {
			t.Errorf("%s: got %q and %q", step[0], running, started)
		}
	}
}
