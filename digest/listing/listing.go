// Package listing prints the stored rows that pass a filter, as a table or as
// JSON lines, and follows the log as it grows. It also reads exported rows. It moves no mark.
//
// Start with [Query.Filter], then [Listing.Print] or [Listing.Follow].
package listing

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// pollInterval is how often Follow looks. A look costs a folder listing and one
// row, and unlike file notifications it works on every file system.
const pollInterval = 250 * time.Millisecond

// Output is a form in which rows are printed: [NewTable] or [NewJSON].
type Output interface {
	// Add takes a row, which is valid only during the call.
	Add(*events.Row) error
	// Flush writes all that Add has held back.
	Flush() error
}

// Listing is one run of `tripwire log`.
type Listing struct {
	Filter Filter
	Output Output
	// Warn is told all that keeps the rows from being the whole story.
	Warn func(error)
	// Program is how the owner runs tripwire, for an error that names a command.
	Program string

	engine     *triage.Engine // Nil unless the filter goes by level.
	position   events.Position
	waiting    int  // Rows in the spool at the last look.
	read       bool // Whether there was a row, printed or not.
	exported   bool
	printed    bool
	incomplete bool
}

// Print writes the rows that are stored now.
func (l *Listing) Print(ctx context.Context, s *settings.Settings) error {
	in, withLevels := digest.Inbox{Settings: s, Program: l.Program}, l.Filter.levels != nil
	from := Source{Inbox: in}
	if err := l.Filter.Settle(from); err != nil {
		return err
	}
	var baselines time.Duration
	if withLevels {
		l.engine, baselines = triage.New(triage.Rules{}), triage.Memory
	}
	l.position = from.start(l.Filter.Period.From, baselines)
	reading, err := l.readOn(ctx, in)
	warnings, retention := digest.Caveats(reading)
	if retention != "" {
		l.Warn(errors.New(retention))
	}
	l.warn(warnings)
	return err
}

// PrintFiles writes the rows of exported files.
func (l *Listing) PrintFiles(ctx context.Context, s *settings.Settings, files *Files) error {
	from := Source{digest.Inbox{Settings: s}, files}
	if err := l.Filter.Settle(from); err != nil {
		return err
	}
	l.exported = true
	defer l.warn(files.Notes)
	return l.write(ctx, func(visit Visitor) error {
		_, err := from.Each(time.Time{}, visit)
		return err
	})
}

// Follow is Print, and then writes each new row until ctx ends or the filter's
// period does. It keeps to the log that the current settings name.
func (l *Listing) Follow(ctx context.Context, current func() *settings.Settings) error {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	s := current()
	err := l.Print(ctx, s)
	for end := l.Filter.Period.To; err == nil && (end.IsZero() || time.Now().Before(end)); {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if next := current(); next.LogPath() == s.LogPath() {
			err = l.printNew(ctx, next)
		} else {
			s, err = next, l.Print(ctx, next)
		}
	}
	return err
}

func (l *Listing) printNew(ctx context.Context, s *settings.Settings) error {
	told := l.waiting
	reading, err := l.readOn(ctx, digest.Inbox{Settings: s})
	if reading.Backlog.Rows == told {
		reading.Backlog = events.Backlog{}
	}
	l.warn(digest.NotesOf(reading))
	return err
}

func (l *Listing) readOn(ctx context.Context, in digest.Inbox) (events.Reading, error) {
	if l.engine != nil {
		l.engine.Rules = in.Rules()
	}
	var reading events.Reading
	err := l.write(ctx, func(visit Visitor) (err error) {
		reading, err = readLog(in.Log(), l.position, l.engine, visit)
		return err
	})
	l.position, l.waiting = reading.Next, reading.Backlog.Rows
	return reading, err
}

// write prints those of the rows that pass the filter.
func (l *Listing) write(ctx context.Context, rows func(Visitor) error) error {
	var writeErr error
	err := rows(func(row *events.Row, a *triage.Assessment) bool {
		l.read = true
		if !l.Filter.Match(row, a.Level) {
			return true
		}
		writeErr, l.printed = l.Output.Add(row), true
		return writeErr == nil && ctx.Err() == nil
	})
	if writeErr == nil {
		writeErr = l.Output.Flush()
	}
	return cmp.Or(err, writeErr)
}

func (l *Listing) warn(notes []digest.Note) {
	for _, note := range notes {
		l.incomplete = l.incomplete || note.Incomplete()
		l.Warn(errors.New("warning: " + note.Text))
	}
}

// WhyEmpty says why no row was printed, or nothing if one was.
func (l *Listing) WhyEmpty() string {
	switch {
	case l.printed:
		return ""
	case l.exported && !l.read:
		return "the files have no rows"
	case l.incomplete:
		return "no row to show, but the record is not whole"
	case l.read || l.position.Seq > 0:
		return "no row matches"
	default:
		return "nothing has been refused yet"
	}
}
