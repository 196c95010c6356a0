package host

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/hook/runs"
	"github.com/agent-tripwire/tripwire/settings"
)

// Hook is one run of a host's hook.
type Hook struct {
	Host     *Host
	Recorder *hook.Recorder
	Drill    func(*settings.Settings) hook.Drill
	// Command answers /tripwire. Nothing may count as read unless show succeeded.
	Command func(ctx context.Context, verb Verb, show func(text string) error) error
}

// Run handles one payload. It writes to stdout only for the drill and for
// /tripwire. Its error is worth a warning, and never a failure.
func (k Hook) Run(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	event, err := k.decode(stdin)
	switch {
	case errors.Is(err, errNoPayload), event.Moment == Foreign:
		return err
	case event.Moment == BeforeCall:
		return k.drill(event.Call, stdout)
	}
	k.Recorder.Runs.Tell(runs.Message{Host: k.Host.Name, Session: event.Session})
	found := newBatch(k.Recorder)
	k.Host.noteHeard(found.settings, event.Transcripts)
	if err != nil {
		k.Recorder.Lose(events.Unreadable, 1)
		k.Host.countNotUnderstood(found.settings, 1)
		return err
	}
	for i := range event.Ended {
		k.Host.own(&event.Ended[i])
	}
	// These come first, because a headless run ends its hooks when it exits.
	k.Recorder.Record(event.Ended...)
	ReleaseHeld(k.Recorder, found.settings)
	err = found.catchUp(ctx, k.Host, event)

	if event.Command != nil {
		return errors.Join(err, k.command(ctx, *event.Command, stdout))
	}
	if event.Moment != SessionStart && !event.TakesNotice {
		return err
	}
	if drill := k.Drill(found.settings); drill.On() {
		err = errors.Join(err, k.Host.Hooks.Reply(stdout, Reply{Notice, "tripwire: " + drill.Notice}))
	}
	return err
}

func (k Hook) decode(stdin io.Reader) (Event, error) {
	fields, err := awaitPayload(stdin, k.Host.Hooks.Shape())
	if err != nil {
		return Event{}, err
	}
	event, understood := k.Host.Hooks.Decode(Payload{fields, k.Host, k.Recorder})
	if !understood {
		return Event{}, errBadPayload
	}
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	return event, nil
}

// own marks a call as one that a hook of the host's saw.
func (h *Host) own(call *hook.Call) {
	call.Source, call.Observer = h.Name, events.ByHook
	if call.Occurrence == "" {
		call.Occurrence = hook.NewSession() // A hook tells of a call once.
	}
}

// drill is all that runs before a call.
func (k Hook) drill(call hook.Call, stdout io.Writer) error {
	s, _ := k.Recorder.InForce()
	if !k.Drill(s).Refuses(call.Name, call.Tool) {
		return nil
	}
	if err := k.Host.Hooks.Reply(stdout, Reply{Deny, refusal.DrillText}); err != nil {
		return err
	}
	// With no id, the host's own account of the call would make a second row.
	if call.ID != "" {
		k.Host.own(&call)
		call.Finding = hook.DrillFinding
		k.Recorder.Record(call)
	}
	return nil
}
