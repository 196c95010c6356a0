package wired

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

const keyPrefix = "wiring "

// saveTime is enough for an editor, a host or an install to finish saving a file.
const saveTime = 150 * time.Millisecond

// Warn checks the wiring, raises a warning for each new problem, and withdraws
// those that are over. It reads a few small files, so call it before each digest.
// The fixes quote program as tripwire's command.
func Warn(s *settings.Settings, program string) error {
	log := events.Open(s)
	standing := slices.DeleteFunc(log.Warnings(), func(w events.Warning) bool { return !Raised(w) })
	due := warnings(s, program)
	if slices.ContainsFunc(due, func(w events.Warning) bool { return !hasKey(standing, w.Key) }) {
		time.Sleep(saveTime)
		due = warnings(s, program)
	}
	for _, w := range standing {
		if !hasKey(due, w.Key) {
			log.Withdraw(w.Key)
		}
	}
	var err error
	for _, w := range due {
		if failure := log.Warn(w); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s (this warning could not be saved: %w)", w, failure))
		}
	}
	return err
}

// Raised reports whether a warning is one of [Warn]'s, whose problem [Check] gives too.
func Raised(w events.Warning) bool { return strings.HasPrefix(w.Key, keyPrefix) }

func warnings(s *settings.Settings, program string) (due []events.Warning) {
	for _, f := range Check(s, program) {
		for _, problem := range f.Problems {
			if problem.kind != "" && f.recordsIn(s.Home) {
				key := fmt.Sprint(keyPrefix, problem.kind, " ", f.File)
				// Old hooks still record, so they must not hold back the heartbeat.
				due = append(due, events.Warning{Key: key, What: problem.What, Fix: problem.Fix, Lasting: problem.kind != oldHooks})
			}
		}
	}
	return due
}

func hasKey(warnings []events.Warning, key string) bool {
	return slices.ContainsFunc(warnings, func(w events.Warning) bool { return w.Key == key })
}
