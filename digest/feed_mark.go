package digest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	// markTimeout outlasts the deadline of the slowest send.
	markTimeout = 45 * time.Second
	// staleAfter is the age past which a warning of something past is not news to
	// a new destination or model. The owner hears it however old it is.
	staleAfter = 7 * 24 * time.Hour
)

// hold locks the mark, and loads it if another process has moved it.
func (f *Feed) hold(ctx context.Context, in Inbox) (release func(), err error) {
	if f.reader == "" {
		return func() {}, nil
	}
	release, err = store.Lock(ctx, in.markPath(f.reader, ".lock"), markTimeout)
	if errors.Is(err, store.ErrBusy) || ctx.Err() != nil && err != nil {
		return nil, err
	}
	if err != nil {
		release = func() {} // A folder that is not writable must not silence the alarm.
	}
	f.load(in)
	return release, nil
}

func (f *Feed) load(in Inbox) {
	text := in.markText(f.reader)
	if f.loaded && bytes.Equal(text, f.stored) {
		return
	}
	mark, found := parseMark(text)
	f.stored = text
	if f.loaded && !found {
		return // The mark in memory is better than none.
	}
	f.mark, f.loaded, f.engine, f.rushed = mark, true, nil, false
	if text != nil || f.reader == Owner {
		return
	}
	for _, warning := range in.Log().Warnings() {
		if !warning.Lasting && time.Since(warning.Raised) > staleAfter {
			f.mark.Warned = append(f.mark.Warned, warning.ID)
		}
	}
}

// save stores the mark unless it is the same, and with withBaseline the engine too.
func (f *Feed) save(in Inbox, withBaseline bool) error {
	if f.reader == "" {
		return nil
	}
	text, err := json.Marshal(f.mark)
	text = append(text, '\n')
	if err == nil && !bytes.Equal(text, f.stored) {
		err = store.Replace(in.markPath(f.reader, ".json"), text)
	}
	key := "mark " + string(f.reader)
	if err != nil {
		f.warnUnsaved(in, key, err)
		return &UnsavedError{err}
	}
	in.Log().Withdraw(key)
	f.stored, f.unsaved = text, false
	if withBaseline && f.assessed && f.engine != nil {
		in.saveBaseline(f.reader, f.engine, f.mark.Position)
		f.assessed = false
	}
	return nil
}

// warnUnsaved tells every reader, or at least this one if no warning can be stored either.
func (f *Feed) warnUnsaved(in Inbox, key string, cause error) {
	warning := events.Warning{
		Key:  key,
		What: fmt.Sprintf("the mark of reader %s cannot be saved (%s), so rows may be told again", f.reader, store.Cause(cause)),
		Fix:  "free some space, or mend " + in.markPath(f.reader, ".json") + " and its folder",
	}
	if in.Log().Warn(warning) != nil && !f.unsaved {
		f.mark.Held.note(Note{WarningNote, warning.String()})
	}
	f.unsaved = true
}

// UnsavedError means that the rows were delivered, but the mark could not be stored.
type UnsavedError struct{ Cause error }

func (e *UnsavedError) Error() string {
	return "cannot mark the rows as read, so they may come again: " + store.Cause(e.Cause) + "; free some space, or mend the permissions of the log's folder"
}

func (e *UnsavedError) Unwrap() error { return e.Cause }
