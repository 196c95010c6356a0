package schedule

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// runsOf keeps a schedule for a length of waking time, and returns the clock's
// reading at each run. After an hour, the clock jumps as it does in sleep.
func runsOf(t *testing.T, line, zone, from string, awake, jump time.Duration) (runs []string) {
	place, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	start, _ := time.ParseInLocation("2006-01-02 15:04", from, place)
	synctest.Test(t, func(t *testing.T) {
		timetable, err := Parse("CRON_TZ=" + zone + " " + line)
		if err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		now := func() time.Time {
			if elapsed := time.Since(began); elapsed >= time.Hour {
				return start.Add(elapsed + jump)
			}
			return start.Add(time.Since(began))
		}
		ctx, cancel := context.WithTimeout(t.Context(), awake)
		defer cancel()
		timetable.Keep(ctx, now, start, func() { runs = append(runs, now().In(place).Format("2 15:04 MST")) })
	})
	return runs
}

func TestTimetable(t *testing.T) {
	const newYork, oslo, day = "America/New_York", "Europe/Oslo", 24 * time.Hour
	for name, test := range map[string]struct {
		line, zone, from string
		awake, jump      time.Duration
		want             []string
	}{
		"skipped hour, west":    {"30 2 * * *", newYork, "2027-03-13 00:00", 3 * day, 0, []string{"13 02:30 EST", "14 03:00 EDT", "15 02:30 EDT"}},
		"skipped hour, east":    {"30 2 * * *", oslo, "2027-03-27 00:00", 3 * day, 0, []string{"27 02:30 CET", "28 03:00 CEST", "29 02:30 CEST"}},
		"several runs skipped":  {"*/20 2 * * *", oslo, "2027-03-28 00:00", day, 0, []string{"28 03:00 CEST"}},
		"repeated hour, west":   {"30 1 * * *", newYork, "2027-11-06 00:00", 3 * day, 0, []string{"6 01:30 EDT", "7 01:30 EDT", "8 01:30 EST"}},
		"repeated hour, east":   {"30 2 * * *", oslo, "2027-10-30 00:00", 3 * day, 0, []string{"30 02:30 CEST", "31 02:30 CEST", "1 02:30 CET"}},
		"hourly in spring":      {"30 * * * *", newYork, "2027-03-14 01:00", 2 * time.Hour, 0, []string{"14 01:30 EST", "14 03:30 EDT"}},
		"hourly in autumn":      {"30 * * * *", newYork, "2027-11-07 00:45", 3 * time.Hour, 0, []string{"7 01:30 EDT", "7 01:30 EST", "7 02:30 EST"}},
		"a long sleep":          {"0 8 * * *", oslo, "2027-01-04 12:00", day, 9 * day, []string{"13 13:00 CET", "14 08:00 CET"}},
		"a sleep misses no run": {"0 8 * * *", oslo, "2027-01-04 12:00", day, 5 * time.Hour, []string{"5 08:00 CET"}},
		"a clock set back":      {"0 8 * * *", oslo, "2027-01-20 07:30", day + time.Hour, -10 * day, []string{"20 08:00 CET", "11 08:00 CET"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := runsOf(t, test.line, test.zone, test.from, test.awake, test.jump); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
