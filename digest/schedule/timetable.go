// Package schedule gives the times of a cron line, through clock changes and a machine's sleep.
package schedule

import (
	"context"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/agent-tripwire/tripwire/settings"
)

// readClockEvery is how often the wall clock is looked at. Timers stand still
// while a machine sleeps, so none can be trusted for longer.
const readClockEvery = 10 * time.Second

// Timetable is a schedule that a clock change neither skips nor doubles. The zero Timetable has no times.
type Timetable struct{ cron cron.Schedule }

// Parse reads the schedule or the summary setting.
func Parse(line string) (Timetable, error) {
	parsed, err := settings.ParseSchedule(line)
	return Timetable{parsed}, err
}

// Next returns the first run after t, or the zero time if there is none.
//
// A schedule for every hour goes by elapsed time. One that names its hours goes
// by the clock's face, on which each time comes once a day.
func (tt Timetable) Next(t time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if tt.cron == nil {
		return time.Time{}
	}
	spec, ok := tt.cron.(*cron.SpecSchedule)
	if !ok || spec.Hour&everyHour == everyHour {
		return tt.cron.Next(t)
	}
	byFace := *spec
	byFace.Location = time.UTC
	for face := byFace.Next(faceOf(t.In(spec.Location))); !face.IsZero(); face = byFace.Next(face) {
		if next := momentOf(face, spec.Location); next.After(t) {
			return next
		}
	}
	return time.Time{}
}

// faceOf returns what a clock in t's zone shows, as a time in UTC.
func faceOf(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// momentOf returns when a clock first shows face, or jumps over it.
func momentOf(face time.Time, zone *time.Location) time.Time {
	t := time.Date(face.Year(), face.Month(), face.Day(), face.Hour(), face.Minute(), face.Second(), 0, zone)
	start, end := t.ZoneBounds()
	switch faceOf(t).Compare(face) {
	case -1:
		return end
	case 1:
		return start
	}
	_, earlierOffset := start.Add(-time.Second).Zone()
	if first := face.Add(-time.Duration(earlierOffset) * time.Second).In(zone); first.Before(t) && faceOf(first).Equal(face) {
		return first
	}
	return t
}

// Keep calls run at each time after last, until ctx ends. However many runs
// were missed, in sleep or before the start, one makes up for them all.
func (tt Timetable) Keep(ctx context.Context, now func() time.Time, last time.Time, run func()) {
	for ctx.Err() == nil {
		t := now()
		if SetBack(t, last) {
			last = t
		}
		switch next := tt.Next(last); {
		case next.IsZero():
			sleep(ctx, readClockEvery)
		case next.After(t):
			sleep(ctx, min(next.Sub(t), readClockEvery))
		default:
			last = t
			run()
		}
	}
}

// SetBack reports whether the clock has been set back since an earlier reading.
// Counting from that reading would bring a long silence.
func SetBack(now, earlier time.Time) bool { return now.Before(earlier.Add(-time.Minute)) }

// Now leaves out the monotonic reading, which does not count a machine's sleep.
func Now() time.Time { return time.Now().Round(0) }

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
