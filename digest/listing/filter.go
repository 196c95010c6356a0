package listing

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// none stands for an empty field, in the table and in a filter.
const none = "-"

// Query is the filters as they were typed. A row must pass each one that is
// set, and passes a list by matching any of its entries.
type Query struct {
	Since, Until                  string
	Session                       string
	Tools, Sources, Projects, Bys []string
	Hows, Aims, Levels            []string
	Like                          uint64 // The seq of a row of the kind that is wanted.
}

// Filter picks rows. The zero Filter picks all of them.
type Filter struct {
	period                        Period
	tools, sources, projects, bys settings.Globs
	hows                          []events.How
	aims                          []events.Aim
	levels                        []string
	session                       string
	// wholeSession is set once session is known to be an id, and not only the start of one.
	wholeSession bool
	like         uint64
	kind         triage.Kind // That row's, once it has been looked up.
}

// Filter checks the query. Its errors name the flag that is wrong.
func (q Query) Filter(now time.Time) (Filter, error) {
	f := Filter{session: events.Name(q.Session), like: q.Like}
	var errs [8]error
	f.period, errs[0] = ParsePeriod(q.Since, q.Until, now)
	f.tools, errs[1] = ParseGlobs("--tool", q.Tools...)
	f.sources, errs[2] = ParseGlobs("--source", q.Sources...)
	f.projects, errs[3] = ParseGlobs("--project", q.Projects...)
	f.bys, errs[4] = ParseGlobs("--by", q.Bys...)
	f.hows, errs[5] = ParseWords("--how", events.Hows, q.Hows...)
	f.aims, errs[6] = ParseWords("--aim", append(slices.Clip(events.Aims), none), q.Aims...)
	f.levels, errs[7] = ParseWords("--level", settings.Levels, q.Levels...)
	return f, cmp.Or(errs[:]...)
}

// ParseGlobs reads the values of a flag that takes names or globs.
func ParseGlobs(flag string, typed ...string) (settings.Globs, error) {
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

// ParseWords reads the values of a flag that takes the words of a list, in any letter case.
func ParseWords[W ~string](flag string, known []W, typed ...string) ([]W, error) {
	var words []W
	for _, name := range typed {
		word := strings.ToLower(strings.TrimSpace(name))
		if !slices.Contains(known, W(word)) {
			return nil, fmt.Errorf("unknown %s %q; %s", flag, name, settings.Suggest(word, Names(known)))
		}
		words = append(words, W(word))
	}
	return words, nil
}

// Names returns a list of words as plain strings.
func Names[W ~string](words []W) []string {
	names := make([]string, len(words))
	for i, word := range words {
		names[i] = string(word)
	}
	return names
}

// Match reports whether a row with this level passes.
func (f *Filter) Match(row *events.Row, level triage.Level) bool {
	if row.Session == f.session {
		f.wholeSession = true
	} else if f.wholeSession || !strings.HasPrefix(row.Session, f.session) {
		return false
	}
	return f.period.Contains(row.Time) &&
		among(f.hows, row.How) && among(f.aims, cmp.Or(row.Aim, none)) && among(f.levels, level.String()) &&
		named(f.tools, row.Tool) && named(f.sources, row.Source) && named(f.projects, row.Project) && named(f.bys, row.By) &&
		(f.like == 0 || f.kind == triage.KindOf(row))
}

func among[W comparable](wanted []W, word W) bool {
	return wanted == nil || slices.Contains(wanted, word)
}

func named(wanted settings.Globs, name string) bool {
	return wanted == nil || wanted.Match(cmp.Or(name, none))
}

// Read calls visit with each stored row that passes, and its assessment, until
// visit returns false. Both are valid only during the call.
func (f *Filter) Read(in digest.Inbox, visit func(*events.Row, *triage.Assessment) bool) (events.Reading, error) {
	from, err := f.start(in, true)
	if err != nil {
		return events.Reading{}, err
	}
	return f.read(in.Log(), from, triage.New(in.Rules()), visit)
}

// read takes every row for routine if engine is nil.
func (f *Filter) read(log *events.Log, from events.Position, engine *triage.Engine, visit func(*events.Row, *triage.Assessment) bool) (events.Reading, error) {
	var a triage.Assessment
	reading, err := log.Read(from, func(row *events.Row) bool {
		if engine != nil {
			a = engine.Assess(row)
		}
		return !f.Match(row, a.Level) || visit(row, &a)
	})
	if err != nil {
		err = fmt.Errorf("cannot read the log: %w", err)
	}
	return reading, err
}

// start returns where to read from: early enough for the levels, if they are wanted.
func (f *Filter) start(in digest.Inbox, withLevels bool) (from events.Position, err error) {
	if f.like > 0 {
		row, err := in.Row(f.like)
		if err != nil {
			return from, err
		}
		f.kind = triage.KindOf(&row)
	}
	if since := f.period.From; !since.IsZero() {
		if withLevels {
			since = since.Add(-triage.Memory)
		}
		from = in.Log().SinceOnly(since)
	}
	if err := f.settleSession(in.Log(), from); err != nil {
		return from, fmt.Errorf("cannot read the log: %w", err)
	}
	return from, nil
}

// settleSession finds out whether the session is a whole id: "run-1" must not
// show the rows of "run-10" that come before its own.
func (f *Filter) settleSession(log *events.Log, from events.Position) error {
	if f.session == "" {
		return nil
	}
	startsAnother := false
	look := func(row *events.Row) bool {
		f.wholeSession = row.Session == f.session
		startsAnother = startsAnother || strings.HasPrefix(row.Session, f.session)
		return !f.wholeSession
	}
	_, err := log.Read(from, look)
	if err == nil && startsAnother && !f.wholeSession && !f.period.From.IsZero() {
		_, err = log.Read(events.Position{}, look)
	}
	return err
}
