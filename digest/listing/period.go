package listing

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Period is the time from From up to, but not including, To. A zero end is open.
type Period struct{ From, To time.Time }

// Contains reports whether t is in the period.
func (p Period) Contains(t time.Time) bool {
	return (p.From.IsZero() || !t.Before(p.From)) && (p.To.IsZero() || t.Before(p.To))
}

// ParsePeriod reads --since and --until as people type them, in now's zone.
// Either may be empty. Each end includes the whole day, minute or second that it names.
func ParsePeriod(since, until string, now time.Time) (Period, error) {
	first, err := parseTime(since, now)
	if err != nil {
		return Period{}, fmt.Errorf("--since %q: %w", since, err)
	}
	last, err := parseTime(until, now)
	if err != nil {
		return Period{}, fmt.Errorf("--until %q: %w", until, err)
	}
	// In the morning, "--since 22:00 --until 23:00" is about last night.
	if lastNight, ok := parseClock(strings.ToUpper(since), now.AddDate(0, 0, -1)); ok && first.From.After(now) {
		first = lastNight
		if lastNight, ok = parseClock(strings.ToUpper(until), first.From); ok && lastNight.To.After(first.From) {
			last = lastNight
		}
	}
	if !last.To.IsZero() && !first.From.Before(last.To) {
		return Period{}, fmt.Errorf("--since %q is later than --until %q", since, until)
	}
	return Period{first.From, last.To}, nil
}

var errNotATime = errors.New(`not a time; write it like 2h, 3d, yesterday, monday, 14:30, 2027-01-02 or "2027-01-02 14:30"`)

// parseTime returns the period that text names.
func parseTime(text string, now time.Time) (Period, error) {
	if text == "" {
		return Period{}, nil
	}
	words := strings.Fields(strings.ReplaceAll(strings.ToUpper(text), ", ", " "))
	text = strings.Join(words, " ")
	if age, ok := parseAge(text); ok {
		return Period{now.Add(-age), now.Add(time.Millisecond - age)}, nil
	}
	if day, ok := parseDay(text, now); ok {
		return Period{day, StartOfDay(day, 1)}, nil
	}
	if clock, ok := parseClock(text, now); ok {
		return clock, nil
	}
	// A day and a time of day, with a space or RFC 3339's T between them.
	for i, c := range text {
		if c != ' ' && c != 'T' {
			continue
		}
		if day, ok := parseDay(text[:i], now); ok {
			if clock, ok := parseClock(text[i+1:], day); ok {
				return clock, nil
			}
		}
	}
	return Period{}, errNotATime
}

// ParseLength reads a length of time above zero, such as "90m" or "7d".
func ParseLength(text string) (time.Duration, bool) {
	if length, err := time.ParseDuration(text); err == nil {
		return length, length > 0
	}
	length, ok := parseAge(strings.ToUpper(text))
	return length, ok && length > 0 && !strings.HasPrefix(text, "-")
}

// parseAge reads "now", "90m", "1d12h" or "2 hours ago".
func parseAge(text string) (time.Duration, bool) {
	if text == "NOW" {
		return 0, true
	}
	rest := strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(text, "-"), "AGO"), " ", "")
	var age float64
	for {
		afterNumber := strings.TrimLeft(rest, "0123456789.")
		afterUnit := strings.TrimLeftFunc(afterNumber, unicode.IsLetter)
		number, err := strconv.ParseFloat(strings.TrimSuffix(rest, afterNumber), 64)
		unit := unitNamed(strings.TrimSuffix(afterNumber, afterUnit))
		if err != nil || unit == 0 {
			return 0, false
		}
		if age, rest = age+number*float64(unit), afterUnit; rest == "" {
			return time.Duration(min(age, math.MaxInt64/2)), true
		}
	}
}

func unitNamed(name string) time.Duration {
	const day = 24 * time.Hour
	switch name {
	case "S", "SEC", "SECS", "SECOND", "SECONDS":
		return time.Second
	case "M", "MIN", "MINS", "MINUTE", "MINUTES":
		return time.Minute
	case "H", "HR", "HRS", "HOUR", "HOURS":
		return time.Hour
	case "D", "DAY", "DAYS":
		return day
	case "W", "WEEK", "WEEKS":
		return 7 * day
	case "MO", "MONTH", "MONTHS":
		return 30 * day
	case "Y", "YEAR", "YEARS":
		return 365 * day
	default:
		return 0
	}
}

// parseDay returns the start of a day. A weekday, or a date with no year, is the latest one so far.
func parseDay(text string, now time.Time) (time.Time, bool) {
	for back := range 7 {
		day := StartOfDay(now, -back)
		weekday := strings.ToUpper(day.Weekday().String())
		if text == weekday || text == weekday[:3] || text == "TODAY" && back == 0 || text == "YESTERDAY" && back == 1 {
			return day, true
		}
	}
	for _, layout := range []string{"2006-1-2", "2006/1/2", "Jan 2 2006", "Jan 2", "January 2", "2 Jan", "2 January"} {
		date, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		year, month, day := date.Date()
		if year == 0 {
			year = now.Year()
			if midnight(year, month, day, now.Location()).After(now) {
				year--
			}
		}
		return midnight(year, month, day, now.Location()), true
	}
	return time.Time{}, false
}

// StartOfDay returns the first moment of the day that is so many after t's, in t's zone.
func StartOfDay(t time.Time, days int) time.Time {
	return midnight(t.Year(), t.Month(), t.Day()+days, t.Location())
}

// midnight returns the first moment of a day, even of one on which the clocks skip 00:00 or repeat it.
func midnight(year int, month time.Month, day int, zone *time.Location) time.Time {
	t, noon := time.Date(year, month, day, 0, 0, 0, 0, zone), time.Date(year, month, day, 12, 0, 0, 0, zone)
	if t.Day() != noon.Day() {
		_, t = t.ZoneBounds()
	} else if earlier := t.Add(-time.Hour); earlier.Day() == noon.Day() {
		t = earlier
	}
	return t
}

// parseClock reads a time of day, with or without a zone, on the given day.
func parseClock(text string, day time.Time) (Period, bool) {
	text = strings.Replace(strings.ReplaceAll(text, " ", ""), "UTC", "Z", 1)
	for _, layout := range []string{"15:04:05", "15:04", "3:04PM", "3PM"} {
		for _, zoneLayout := range []string{"", "Z07:00", "Z0700", "Z07"} {
			clock, err := time.Parse(layout+zoneLayout, text)
			if err != nil {
				continue
			}
			zone, length := day.Location(), time.Minute
			if _, offset := clock.Zone(); zoneLayout != "" {
				zone = time.FixedZone("", offset)
			}
			if strings.ContainsAny(text, ".,") {
				length = time.Millisecond
			} else if layout == "15:04:05" {
				length = time.Second
			}
			from := time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), zone)
			return Period{from, from.Add(length)}, true
		}
	}
	return Period{}, false
}
