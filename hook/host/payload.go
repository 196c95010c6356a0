package host

import (
	"errors"
	"io"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/skim"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// How much of a payload's field an adapter should hold.
const (
	MaxNameBytes   = 8 << 10
	MaxDetailBytes = 1 << 20
	MaxInputBytes  = 32 << 20 // A call's arguments, so that padding hides no aim.
)

// payloadTimeout is how long a host may take to send its payload.
const payloadTimeout = 1500 * time.Millisecond

// Payload is what a host sent to its hook.
type Payload struct {
	*skim.Scanner
	host     *Host
	recorder *hook.Recorder
}

// Text returns a field that is a string, and nothing for any other.
func (p Payload) Text(field skim.Field) string { return p.Get(field).Str }

// Note returns what an earlier hook of a session left with [Payload.SetNote].
func (p Payload) Note(session string) string {
	s, _ := p.recorder.InForce()
	return newPlaces(s).session(p.host.sessionKey(session)).Note
}

// SetNote leaves one word for a session's later hooks. It is stored, so it must hold no text of a call.
func (p Payload) SetNote(id, note string) {
	s, _ := p.recorder.InForce()
	kept := newPlaces(s)
	kept.changeSession(p.host.sessionKey(id), func(kept *session) { kept.Note, kept.Noted = note, time.Now() })
	_ = kept.save() // The disk that loses a note would lose the row too, and that is told.
}

var (
	errNoPayload  = errors.New("no payload came on stdin; hosts run this command, and `tripwire install` wires them")
	errBadPayload = errors.New("the hook's payload was not understood")
)

// awaitPayload returns as soon as it has one JSON object, because some hosts leave stdin open.
func awaitPayload(stdin io.Reader, shape *skim.Shape) (*skim.Scanner, error) {
	fields := shape.NewScanner()
	done, begun := make(chan error, 1), make(chan struct{}, 1)
	go func() {
		err := errBadPayload
		defer func() { _ = recover(); done <- err }()
		err = readPayload(stdin, fields, begun)
	}()
	select {
	case err := <-done:
		return fields, err
	case <-time.After(payloadTimeout):
		if len(begun) > 0 {
			return nil, errBadPayload
		}
		return nil, errNoPayload
	}
}

// readPayload reads junk to its end too, so that the host's write does not fail.
func readPayload(stdin io.Reader, into *skim.Scanner, begun chan<- struct{}) error {
	text, buffer := store.Text(stdin), make([]byte, 4<<10)
	for failure := errNoPayload; ; {
		n, err := text.Read(buffer)
		if n > 0 && errors.Is(failure, errNoPayload) {
			failure = errBadPayload
			begun <- struct{}{}
		}
		if _, done := into.Feed(buffer[:n]); done {
			return nil
		}
		if err != nil {
			return failure
		}
	}
}
