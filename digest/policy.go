package digest

import (
	"fmt"
	"time"

	"github.com/agent-tripwire/tripwire/digest/schedule"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/settings"
)

// Occasion is why a destination is being served.
type Occasion int

// Each occasion sends what those before it would, and more.
const (
	AnyTime    Occasion = iota // Only an alert goes, or a summary that is due.
	OnSchedule                 // So does whatever reaches the destination's min_level.
	LastChance                 // Everything goes, since there will be no later message.
)

// Policy says what a destination is sent, and when. The zero Policy sends every
// row on the schedule, and so needs no summary.
type Policy struct {
	MinLevel triage.Level
	Summary  schedule.Timetable
}

// PolicyOf returns the policy of an entry of the notify setting.
func PolicyOf(s *settings.Settings, to settings.Destination) Policy {
	policy := Policy{MinLevel: triage.Notice}
	// Both were checked when the settings were loaded.
	if level, err := triage.ParseLevel(to.MinLevel); err == nil {
		policy.MinLevel = level
	}
	policy.Summary, _ = schedule.Parse(s.Summary)
	return policy
}

// PolicyNamed returns the policy of the destination with a name. With no name it
// is that of the first one that gets messages, or else the default.
func PolicyNamed(s *settings.Settings, name string) (Policy, error) {
	for _, to := range s.Notify {
		if to.OTLP == "" && (name == "" || Destination(name) == Destination(to.Name)) {
			return PolicyOf(s, to), nil
		}
	}
	if name != "" {
		return Policy{}, fmt.Errorf("no destination that gets messages is named %q", name)
	}
	return PolicyOf(s, settings.Destination{}), nil
}

// due returns the message that is due, if any, and what goes on waiting after it.
// The watcher, notify and the replay all decide here.
func (p Policy) due(in Inbox, held *pile, occasion Occasion, summaryTime bool, now time.Time) (*Digest, pile) {
	var least triage.Level
	switch {
	case held.empty():
		return nil, *held
	case summaryTime || occasion == LastChance:
		least = triage.Routine
	case occasion == OnSchedule && held.reaches(p.MinLevel):
		least = min(p.MinLevel, triage.Notice)
	case held.pages():
		least = triage.Urgent
	default:
		return nil, *held
	}
	taken, left := held.split(least)
	d := in.digestOf(taken, now)
	d.pushed, d.summary = p != Policy{}, summaryTime
	return d, left
}
