package health

import (
	"fmt"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/notify"
	"github.com/agent-tripwire/tripwire/digest/schedule"
	"github.com/agent-tripwire/tripwire/digest/watch"
	"github.com/agent-tripwire/tripwire/settings"
)

const (
	// runTimeout is how late a running watcher may be with a scheduled run.
	runTimeout = 2 * time.Minute
	// cronTimeout allows for a daily `notify`, since cron's own schedule is not known.
	cronTimeout = 25 * time.Hour
)

// Watcher is the state of what sends the digests: `watch`, or `notify` under cron.
type Watcher struct {
	Running    bool      `json:"running"`
	PID        int       `json:"pid,omitempty"`
	Started    time.Time `json:"started,omitzero"`
	NextRun    time.Time `json:"next_run,omitzero"`
	Verified   time.Time `json:"verified,omitzero"`
	LastNotify time.Time `json:"last_notify,omitzero"`
	// Missing means that there is something to send to, and nothing that sends.
	Missing bool `json:"-"`
}

func (r *Report) checkWatcher(s *settings.Settings) {
	state := watch.StateOf(s.Home)
	r.Watcher = Watcher{Running: watch.Running(s.Home), Started: state.Started, Verified: state.Verified, LastNotify: notify.LastPass(s)}
	timetable, err := schedule.Parse(s.Schedule)
	if err != nil {
		r.problem("schedule: "+err.Error(), "mend it in "+s.Home.ConfigPath())
		return
	}
	if !r.Watcher.Running {
		r.checkWithoutWatcher(s, state, timetable)
		return
	}
	if state.Started.IsZero() || !state.Stopped.IsZero() {
		r.say("watcher", "running, but it has not saved its state")
		return
	}
	r.Watcher.PID, r.Watcher.NextRun = state.PID, timetable.Next(state.LastRun)
	r.say("watcher", fmt.Sprintf("running since %s (process %d), next run %s", digest.Clock(state.Started), state.PID, digest.Clock(r.Watcher.NextRun)))
	if time.Since(r.Watcher.NextRun) > runTimeout {
		r.problem("the watcher is stuck: its run of "+digest.Clock(r.Watcher.NextRun)+" has not happened",
			fmt.Sprintf("end process %d, and start it again", state.PID))
	}
}

func (r *Report) checkWithoutWatcher(s *settings.Settings, state watch.State, timetable schedule.Timetable) {
	text, last := "not running", r.Watcher.LastNotify
	switch {
	case !state.Stopped.IsZero():
		text += ", stopped " + digest.Clock(state.Stopped)
	case !state.Started.IsZero():
		text += ", and it did not stop cleanly"
	}
	if !last.IsZero() {
		text += "; notify last ran " + digest.Clock(last)
	}
	r.say("watcher", text)

	// A pass from before the watcher's time is no sign of a cron job.
	recent := time.Since(last) < cronTimeout || time.Since(timetable.Next(last)) < time.Hour
	if cron := last.After(state.Started) && recent; !cron && (len(s.Notify) > 0 || s.HeartbeatURL != "") {
		r.Watcher.Missing = true
		r.problem("nothing is being sent: the watcher is not running, and no cron job has run notify lately",
			fmt.Sprintf("run %s, or %s, or have cron run %s", r.command("install service"), r.command("watch"), r.command("notify")))
	}
}
