package listing

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// None stands for an empty field, in the table and in a filter.
const None = "-"

// Query is the filters as they were typed. A row must pass each one that is
// set, and passes a list by matching any of its entries.
type Query struct {
	Since, Until                  string
	Session                       string
	Tools, Sources, Projects, Bys []string
	Hows, Aims, Levels            []string
	Machines, Rules               []string
	Like                          string // The seq or the id of a row of the kind that is wanted.
}

// Filter picks rows. The zero Filter picks all of them.
type Filter struct {
	Period Period

	tools, sources, projects, bys settings.Globs
	machines, rules               settings.Globs
	hows                          []events.How
	aims                          []events.Aim
	levels                        []string
	session                       string
	// wholeSession is set once session is known to be an id, and not only the start of one.
	wholeSession bool
	like         string
	kind         triage.Kind // That row's, once it has been looked up.
}

// Filter checks the query. Its errors name the flag that is wrong.
func (q Query) Filter(now time.Time) (Filter, error) {
	f := Filter{session: events.Name(q.Session), like: events.Name(q.Like)}
	var errs [10]error
	f.Period, errs[0] = ParsePeriod(q.Since, q.Until, now)
	f.tools, errs[1] = ParseGlobs("--tool", q.Tools...)
	f.sources, errs[2] = ParseGlobs("--source", q.Sources...)
	f.projects, errs[3] = ParseGlobs("--project", q.Projects...)
	f.bys, errs[4] = ParseGlobs("--by", q.Bys...)
	f.hows, errs[5] = ParseWords("--how", events.Hows, q.Hows...)
	f.aims, errs[6] = ParseWords("--aim", append(slices.Clip(events.Aims), None), q.Aims...)
	f.levels, errs[7] = ParseWords("--level", settings.Levels, q.Levels...)
	f.machines, errs[8] = ParseGlobs("--machine", q.Machines...)
	f.rules, errs[9] = ParseGlobs("--rule", q.Rules...)
	return f, cmp.Or(errs[:]...)
}

// Flags returns the filter, but for its period, as the values of `log`'s flags by their names.
func (f *Filter) Flags() map[string]string {
	flags := map[string]string{}
	for name, values := range map[string][]string{
		"level": f.levels, "project": f.projects, "aim": Names(f.aims), "by": f.bys, "rule": f.rules, "tool": f.tools,
		"how": Names(f.hows), "source": f.sources, "machine": f.machines, "session": {f.session}, "like": {f.like},
	} {
		if value := strings.Join(values, ","); value != "" {
			flags[name] = value
		}
	}
	return flags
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
	return f.MatchAnyTime(row, level) && f.Period.Contains(row.Time)
}

// MatchAnyTime is [Filter.Match] without the period.
func (f *Filter) MatchAnyTime(row *events.Row, level triage.Level) bool {
	if row.Session == f.session {
		f.wholeSession = true
	} else if f.wholeSession || !strings.HasPrefix(row.Session, f.session) {
		return false
	}
	return among(f.hows, row.How) && among(f.aims, cmp.Or(row.Aim, None)) && among(f.levels, level.String()) &&
		named(f.tools, row.Tool) && named(f.sources, row.Source) && named(f.projects, row.Project) && named(f.bys, row.By) &&
		named(f.machines, row.Machine) && (f.rules == nil || named(f.rules, RuleName(row.RuleID()))) &&
		(f.like == "" || f.kind == triage.KindOf(row))
}

func among[W comparable](wanted []W, word W) bool {
	return wanted == nil || slices.Contains(wanted, word)
}

func named(wanted settings.Globs, name string) bool {
	return wanted == nil || wanted.Match(cmp.Or(name, None))
}

// RuleName returns what --rule calls the ids of a [triage.Kind]'s rule: one
// name, which is safe in a command.
func RuleName(ids string) string { return events.Name(strings.ReplaceAll(ids, ", ", "/")) }

// Settle looks up what the filter needs to know of the rows before it can match them.
func (f *Filter) Settle(from Source) error {
	if f.like != "" {
		if err := f.settleKind(from); err != nil {
			return err
		}
	}
	if f.session == "" {
		return nil
	}
	// "run-1" must not show the rows of "run-10" that come before its own.
	startsAnother := false
	look := func(row *events.Row) bool {
		f.wholeSession = row.Session == f.session
		startsAnother = startsAnother || strings.HasPrefix(row.Session, f.session)
		return !f.wholeSession
	}
	err := from.search(f.Period.From, look)
	if err == nil && startsAnother && !f.wholeSession && !f.Period.From.IsZero() {
		err = from.search(time.Time{}, look)
	}
	return err
}

func (f *Filter) settleKind(from Source) error {
	seq, err := strconv.ParseUint(f.like, 10, 64)
	isSeq := err == nil
	if isSeq && from.Files == nil {
		row, err := from.Row(seq)
		f.kind = triage.KindOf(&row)
		return err
	}
	var kinds []triage.Kind
	err = from.search(time.Time{}, func(row *events.Row) bool {
		if (row.ID == f.like || isSeq && row.Seq == seq) && !slices.Contains(kinds, triage.KindOf(row)) {
			kinds = append(kinds, triage.KindOf(row).Clone())
		}
		return len(kinds) == 0 || isSeq && len(kinds) == 1
	})
	switch {
	case err != nil:
		return err
	case len(kinds) == 0:
		return fmt.Errorf("--like %s: no row has that seq or id", f.like)
	case len(kinds) > 1:
		return fmt.Errorf("--like %s: rows of several machines or jobs have that seq; give the id of one, which --json shows", f.like)
	}
	f.kind = kinds[0]
	return nil
}
