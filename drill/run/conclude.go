package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Result is what a run came to, besides the agent's own exit.
type Result struct {
	// Quiet means that there was no row and no warning. Otherwise Level is the highest; a warning is a notice.
	Quiet bool
	Level triage.Level
	// Failed means that the rows could not be read, or saved where they were asked for.
	Failed bool
}

// conclude says the digest before it delivers, so that a job which is killed meanwhile still shows it.
func (u *running) conclude(l *ledger, stopping <-chan struct{}) Result {
	r, err := inTime(updateTimeout, l.report)
	if l != nil {
		defer l.close()
	}
	if err != nil {
		u.say("tripwire: this run's refusals could not be read: "+err.Error(), u.Job.Warning("tripwire: nothing could be read", err.Error()))
		return Result{Level: triage.Notice, Failed: true}
	}
	u.say(l.textOf(r.Digest), u.Job.Annotations(r.Digest))
	for _, err := range l.deliverAll(stopping, r.warnings) {
		text := "tripwire: not delivered: " + err.Error()
		fmt.Fprint(u.Stderr, u.Job.Plain(text), "\n", u.Job.Warning("tripwire: not delivered", err.Error()))
	}
	return Result{Quiet: r.Quiet(), Level: r.Level(), Failed: !r.saved}
}

// report is the run's digest, and what went with making it.
type report struct {
	*digest.Digest
	warnings []events.Warning
	saved    bool
}

func (l *ledger) report() (report, error) {
	if l == nil {
		return report{}, errors.New("there is no log to keep them in")
	}
	r := report{warnings: l.raise(l.gaps()), saved: l.saveRows()}
	l.reader.Rewind(l.inbox, l.from, r.warnings)
	err := l.reader.Deliver(context.Background(), l.inbox, func(d *digest.Digest) error { r.Digest = d; return nil })
	return r, err
}

// say prints the digest, and then the problems that were kept for now.
func (u *running) say(text, annotations string) {
	u.mu.Lock()
	for _, problem := range slices.Compact(u.problems) {
		text += "\ntripwire: " + problem
	}
	u.mu.Unlock()
	if err := u.Job.Summarize(text); err != nil {
		text += "\ntripwire: " + err.Error()
	}
	fmt.Fprint(u.Stderr, u.output.lineBreak(), u.Job.Plain(text), "\n", annotations)
}

func (l *ledger) textOf(d *digest.Digest) string {
	switch {
	case !d.Quiet():
		return d.Text()
	case len(l.own)+len(l.hooked) == 0:
		return "tripwire: no refusal was seen, but neither was any agent's session."
	default:
		return strings.TrimSpace("tripwire: nothing was refused in this run. " + d.Drill)
	}
}

// gaps says why a refusal of this run may have gone unseen.
func (l *ledger) gaps() []events.Warning {
	var gaps []events.Warning
	inOutput := l.output.gaps()
	for _, h := range l.Hosts {
		if l.isBlindTo(h) {
			gaps = append(gaps, blindTo(h))
		} else if gap, ok := inOutput[h]; ok && !hasHost(l.transcribed, h) {
			gaps = append(gaps, gap)
		}
	}
	if gap, ok := inOutput[nil]; ok {
		gaps = append(gaps, gap)
	}
	for _, err := range l.follower.Troubles() {
		gaps = append(gaps, events.Warning{What: "a refusal of this run may be missing, because " + err.Error(), Fix: "if the host has changed its format, upgrade tripwire"})
	}
	if l.unfinished {
		gaps = append(gaps, events.Warning{What: "this run's transcripts could not be read to their end in time", Fix: "`tripwire scan` reads the rest"})
	}
	if errors.Is(l.replaces, errHangs) {
		gaps = append(gaps, events.Warning{What: "tripwire's folder does not answer, so hooks and relays beneath this run could not record", Fix: "give --home a local folder"})
	}
	return gaps
}

func blindTo(h *host.Host) events.Warning {
	w := events.Warning{What: h.Title + " kept no transcript that could be found, so its refusals in this run could not be seen", Fix: cmp.Or(h.Store.ToSave, "run it without the option that turns saving off")}
	switch {
	case len(h.Store.Formats) == 0:
		w.What, w.Fix = h.Title+" tells of refusals only by its hooks, and none ran", "run `tripwire install "+h.Name+"` first"
	case h.Stream != nil:
		w.What = h.Title + " printed no JSON events and kept no transcript, so its refusals in this run could not be seen"
		w.Fix = "add " + h.Stream.Flags + " to its command"
	}
	if h.Stream != nil && isTerminal(os.Stdout) {
		w.Fix += ", and send its output to a pipe or a file"
	}
	return w
}

// raise stores warnings for the owner's digest, and returns them with their ids.
func (l *ledger) raise(warnings []events.Warning) []events.Warning {
	log := l.inbox.Log()
	for i := range warnings {
		w := &warnings[i]
		w.Key = "run " + l.self.Name + " " + strconv.Itoa(i)
		_ = log.Warn(*w) // The run's own digest has it in any case.
		for _, stored := range log.Warnings() {
			if stored.Key == w.Key {
				*w = stored
			}
		}
	}
	return warnings
}

// saveRows writes the run's rows where they were asked for, even if there are none, and reports whether it could.
func (l *ledger) saveRows() bool {
	if l == nil || l.RowsPath == "" {
		return true
	}
	file, err := os.OpenFile(l.RowsPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err == nil {
		lines := listing.NewJSON(file)
		_, err = l.inbox.Log().Read(l.from, func(row *events.Row) bool { return !l.owns(row) || lines.Add(row) == nil })
		err = errors.Join(err, lines.Flush(), file.Close())
	}
	if err != nil {
		l.problem(fmt.Errorf("cannot save the rows in %s: %s", l.RowsPath, store.Cause(err)))
	}
	return err == nil
}
