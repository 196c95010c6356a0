package host

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/runs"
)

// trouble is a file or folder that could not be read.
type trouble struct {
	host *Host
	path string
	err  error
}

func (t trouble) Error() string {
	cause := t.err
	if failure, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = failure.Err
	}
	return fmt.Sprintf("%s cannot be read: %v", events.Line(t.path), cause)
}

func (t trouble) Unwrap() error { return t.err }

// maxNamed is how many files or sessions of one host get a warning of their own at a time.
const maxNamed = 3

func unreadableKey(h *Host, path string) string { return "unreadable " + h.Name + " " + path }

// warnUnreadable raises a warning for the first few troubles of each host, and returns them all.
// A warning that cannot be stored is still in the error.
func (b *batch) warnUnreadable() error {
	slices.SortFunc(b.troubles, func(x, y trouble) int { return strings.Compare(x.path, y.path) })
	var all []error
	total, named := map[*Host]int{}, map[*Host]int{}
	for _, t := range b.troubles {
		total[t.host]++
	}
	for _, t := range b.troubles {
		all = append(all, t)
		if named[t.host]++; named[t.host] > maxNamed {
			continue
		}
		what := fmt.Sprintf("%s's refusals may go unseen, because %v", t.host.Title, t)
		if others := total[t.host] - maxNamed; named[t.host] == maxNamed && others > 0 {
			what += fmt.Sprintf(" (and %d more)", others)
		}
		_ = events.Open(b.settings).Warn(events.Warning{
			Key: unreadableKey(t.host, t.path), What: what, Fix: "mend or remove it, then run `tripwire scan`", Lasting: true,
		})
	}
	return errors.Join(all...)
}

// unreadable returns the paths of a host's that a warning stands for.
func (b *batch) unreadable(h *Host) (paths []string) {
	for _, warning := range events.Open(b.settings).Warnings() {
		if path, ours := strings.CutPrefix(warning.Key, unreadableKey(h, "")); ours {
			paths = append(paths, path)
		}
	}
	return paths
}

func isUnder(path string, tops []folder) bool {
	return slices.ContainsFunc(tops, func(top folder) bool { return isWithin(path, top.path) })
}

// strays returns the transcripts that a hook named and could not read, and that no listing of tops finds.
func (b *batch) strays(h *Host, tops []folder) (found []transcript) {
	for _, path := range b.unreadable(h) {
		if isUnder(path, tops) {
			continue
		}
		if t, err := askUnlessStalled(path, h.stat); err == nil {
			found = append(found, t)
		}
	}
	return found
}

// withdrawMended ends the warnings about the host's folder and what lies under tops, was listed or is gone, if it gave this batch no trouble.
func (b *batch) withdrawMended(h *Host, tops []folder, listed map[string]bool) {
	for _, path := range b.unreadable(h) {
		troubled := slices.ContainsFunc(b.troubles, func(t trouble) bool { return isWithin(path, t.path) })
		if !troubled && (path == h.Folder.Name || isUnder(path, tops) || listed[path] || isGone(path)) {
			events.Open(b.settings).Withdraw(unreadableKey(h, path))
		}
	}
}

func notUnderstoodKey(path string) string {
	return "not understood " + time.Now().Format(time.DateOnly) + " " + path
}

// warnNotUnderstood tells of records that may hide a refusal, in one warning for
// each host. Those of a transcript that was named today are only counted.
func (b *batch) warnNotUnderstood(spans []span) {
	if len(spans) == 0 {
		return
	}
	log, byHost := events.Open(b.settings), map[*Host][]span{}
	standing := log.Warnings()
	counts := map[*Host]int{}
	for _, s := range spans {
		counts[s.host] += s.unread
		key := notUnderstoodKey(s.path)
		if !slices.ContainsFunc(standing, func(w events.Warning) bool { return w.Key == key }) {
			byHost[s.host] = append(byHost[s.host], s)
		}
	}
	for h, count := range counts {
		h.countNotUnderstood(b.settings, count)
	}
	for h, spans := range byHost {
		count, where := 0, spans[0].path
		for _, s := range spans {
			count += s.unread
		}
		if len(spans) > 1 {
			where += " and " + events.Plural(len(spans)-1, "more transcript")
		}
		_ = log.Warn(events.Warning{ // The count still shows in status.
			Key:  notUnderstoodKey(spans[0].path),
			What: fmt.Sprintf("%s of %s could not be understood, so a refusal there may be missing", events.Plural(count, "line"), where),
			Fix:  fmt.Sprintf("a crash can tear a line; if it goes on, %s has changed its format: upgrade tripwire", h.Title),
		})
	}
}

func blindKey(h *Host, session string) string { return "blind " + h.Name + " " + h.sessionKey(session) }

// warnBlind tells of a session that ended a turn with no transcript. A script
// may start such sessions all day, so only the day's first few are named.
func (b *batch) warnBlind(h *Host, session string) {
	if above := b.recorder.Runs; len(above) > 0 { // A run knows whether it has read the session's output, and warns if not.
		above.Tell(runs.Message{Host: h.Name, Session: session, Unsaved: true})
		return
	}
	log, today := events.Open(b.settings), 0
	warning := events.Warning{
		Key:  blindKey(h, session),
		What: fmt.Sprintf("%s's session %s keeps no transcript, so most of its refusals cannot be seen", h.Title, events.Name(session)),
		Fix:  "run it without the option that turns saving off",
	}
	if h.Stream != nil {
		warning.Fix += ", or under `tripwire run` with " + h.Stream.Flags
	}
	for _, standing := range log.Warnings() {
		if standing.Key == warning.Key {
			return
		}
		if strings.HasPrefix(standing.Key, "blind "+h.Name+" ") && standing.Raised.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
			today++
		}
	}
	if today >= maxNamed {
		warning.Key = "blind " + h.Name + " " + time.Now().Format(time.DateOnly)
		warning.What = fmt.Sprintf("more of %s's sessions keep no transcript; today's are no longer named", h.Title)
	}
	_ = log.Warn(warning) // The next turn tries again.
}
