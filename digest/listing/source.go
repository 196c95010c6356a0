package listing

import (
	"fmt"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Visitor takes a row and its assessment, which are valid only during the call.
// It returns false to stop.
type Visitor func(*events.Row, *triage.Assessment) bool

// Source is where rows come from: the inbox's log, or else Files.
type Source struct {
	digest.Inbox
	Files *Files
}

// Each visits every row from a time on, and may visit older ones. The zero time
// is the start. Files have no reading.
func (s Source) Each(since time.Time, visit Visitor) (events.Reading, error) {
	if s.Files != nil {
		return events.Reading{}, s.Files.each(s.Inbox, visit)
	}
	return readLog(s.Log(), s.start(since, triage.Memory), triage.New(s.Rules()), visit)
}

// start returns where the log has all the rows from some while before a time on.
func (s Source) start(since time.Time, before time.Duration) events.Position {
	if since.IsZero() {
		return events.Position{}
	}
	return s.Log().SinceOnly(since.Add(-before))
}

// search is [Source.Each] for a look that needs no levels.
func (s Source) search(since time.Time, look func(*events.Row) bool) error {
	if s.Files != nil {
		return s.Files.sorter.Each(look)
	}
	_, err := readLog(s.Log(), s.start(since, 0), nil, func(row *events.Row, _ *triage.Assessment) bool { return look(row) })
	return err
}

// readLog takes every row for routine if engine is nil.
func readLog(log *events.Log, from events.Position, engine *triage.Engine, visit Visitor) (events.Reading, error) {
	var a triage.Assessment
	reading, err := log.Read(from, func(row *events.Row) bool {
		if engine != nil {
			a = engine.Assess(row)
		}
		return visit(row, &a)
	})
	if err != nil {
		err = fmt.Errorf("cannot read the log: %w", err)
	}
	return reading, err
}
