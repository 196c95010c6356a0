package digest

import (
	"cmp"
	"fmt"

	"github.com/agent-tripwire/tripwire/digest/rowsort"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// readByTime calls visit with the rows after a position in order of time, each in
// memory of its own. The log has them in the order of storing.
func readByTime(log *events.Log, from events.Position, visit func(*events.Row) error) (events.Reading, error) {
	var sorter rowsort.Sorter
	defer sorter.Close()
	var sortErr, visitErr error
	reading, err := log.Read(from, func(row *events.Row) bool {
		sortErr = sorter.Add(row)
		return sortErr == nil
	})
	switch {
	case err != nil:
		return reading, fmt.Errorf("cannot read the log: %w", err)
	case sortErr != nil:
		return reading, fmt.Errorf("%w, or give --since", sortErr)
	}
	err = sorter.Each(func(row *events.Row) bool {
		visitErr = visit(row)
		return visitErr == nil
	})
	return reading, cmp.Or(err, visitErr)
}
