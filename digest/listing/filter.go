package listing

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// Query is the filters as they were typed. A row must pass each one that is
// set, and passes a list by matching any of its entries.
type Query struct {
	Since, Until         string
	Session              string
	Tools, Hows, Sources []string
}

// Filter picks rows. The zero Filter picks all of them.
type Filter struct {
	period         Period
	tools, sources settings.Globs
	hows           []events.How
	session        string
	// wholeSession is set once session is known to be an id, and not only the start of one.
	wholeSession bool
}

// Filter checks the query. Its errors name the flag that is wrong.
func (q Query) Filter(now time.Time) (Filter, error) {
	f := Filter{session: events.Name(q.Session)}
	var err error
	if f.period, err = ParsePeriod(q.Since, q.Until, now); err != nil {
		return f, err
	}
	if f.tools, err = parseGlobs("--tool", q.Tools); err != nil {
		return f, err
	}
	if f.sources, err = parseGlobs("--source", q.Sources); err != nil {
		return f, err
	}
	f.hows, err = parseHows(q.Hows)
	return f, err
}

func parseGlobs(flag string, typed []string) (settings.Globs, error) {
	var globs settings.Globs
	for _, glob := range typed {
		if glob = strings.TrimSpace(glob); !strings.ContainsAny(glob, "*?[") {
			glob = events.Name(glob) // As the log stored it.
		}
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("%s %q is not a valid glob", flag, glob)
		}
		globs = append(globs, glob)
	}
	return globs, nil
}

// HowNames lists the values that --how takes.
func HowNames() []string {
	names := make([]string, len(events.Hows))
	for i, how := range events.Hows {
		names[i] = string(how)
	}
	return names
}

func parseHows(typed []string) ([]events.How, error) {
	var hows []events.How
	for _, name := range typed {
		how := events.How(strings.ToLower(strings.TrimSpace(name)))
		if !how.Valid() {
			return nil, fmt.Errorf("unknown --how %q; %s", name, settings.Suggest(string(how), HowNames()))
		}
		hows = append(hows, how)
	}
	return hows, nil
}

func (f *Filter) match(row *events.Row) bool {
	if row.Session == f.session {
		f.wholeSession = true
	} else if f.wholeSession || !strings.HasPrefix(row.Session, f.session) {
		return false
	}
	return f.period.Contains(row.Time) &&
		(f.hows == nil || slices.Contains(f.hows, row.How)) &&
		(f.tools == nil || f.tools.Match(row.Tool)) &&
		(f.sources == nil || f.sources.Match(row.Source))
}

// start returns where to read from, having settled whether the session is a
// whole id: "run-1" must not show the rows of "run-10" that come before its own.
func (f *Filter) start(log *events.Log) (events.Position, error) {
	var from events.Position
	if !f.period.From.IsZero() {
		from = log.SinceOnly(f.period.From)
	}
	if f.session == "" {
		return from, nil
	}
	startsAnother := false
	look := func(row *events.Row) bool {
		f.wholeSession = row.Session == f.session
		startsAnother = startsAnother || strings.HasPrefix(row.Session, f.session)
		return !f.wholeSession
	}
	_, err := log.Read(from, look)
	if err == nil && startsAnother && !f.wholeSession && from.Seq > 0 {
		_, err = log.Read(events.Position{}, look)
	}
	return from, err
}
