package host

import (
	"errors"
	"io"
	"time"

	"github.com/agent-tripwire/tripwire/hook/skim"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// How much of a payload or a call is held.
const (
	maxNameBytes     = 8 << 10
	maxArgumentBytes = 256 << 10
	maxDetailBytes   = 1 << 20
)

// payloadPatience is how long a host may take to send its payload.
const payloadPatience = 1500 * time.Millisecond

// The parts of a hook's payload that are looked at. The hosts agree on most names.
var (
	payloadShape skim.Shape

	eventField           = payloadShape.Whole(maxNameBytes, "hook_event_name")
	sessionField         = payloadShape.Whole(maxNameBytes, "session_id")
	transcriptField      = payloadShape.Whole(maxNameBytes, "transcript_path")
	agentTranscriptField = payloadShape.Whole(maxNameBytes, "agent_transcript_path")
	agentIDField         = payloadShape.Whole(maxNameBytes, "agent_id")
	agentTypeField       = payloadShape.Whole(maxNameBytes, "agent_type")
	toolField            = payloadShape.Condensed(maxNameBytes, "tool_name")
	callIDField          = payloadShape.Whole(maxNameBytes, "tool_use_id")
	inputField           = payloadShape.Whole(maxArgumentBytes, "tool_input")
	promptField          = payloadShape.Condensed(maxNameBytes, "prompt")
)

// payload is what a host sent to its hook.
type payload struct{ *skim.Scanner }

func (p *payload) text(field skim.Field) string { return p.Get(field).Str }

var (
	errNoPayload  = errors.New("no payload came on stdin; hosts run this command, and `tripwire install` wires them")
	errBadPayload = errors.New("the hook's payload was not understood")
)

// awaitPayload returns as soon as it has one JSON object, because some hosts leave stdin open.
func awaitPayload(stdin io.Reader) (*payload, error) {
	type result struct {
		payload *payload
		err     error
	}
	done, begun := make(chan result, 1), make(chan struct{}, 1)
	go func() {
		read := result{err: errBadPayload}
		defer func() { _ = recover(); done <- read }()
		read.payload, read.err = readPayload(stdin, begun)
	}()
	select {
	case read := <-done:
		return read.payload, read.err
	case <-time.After(payloadPatience):
		if len(begun) > 0 {
			return nil, errBadPayload
		}
		return nil, errNoPayload
	}
}

// readPayload reads junk to its end too, so that the host's write does not fail.
func readPayload(stdin io.Reader, begun chan<- struct{}) (*payload, error) {
	p, text, buffer := &payload{payloadShape.NewScanner()}, store.Text(stdin), make([]byte, 4<<10)
	for failure := errNoPayload; ; {
		n, err := text.Read(buffer)
		if n > 0 && errors.Is(failure, errNoPayload) {
			failure = errBadPayload
			begun <- struct{}{}
		}
		if _, done := p.Feed(buffer[:n]); done && p.text(eventField) != "" {
			return p, nil
		} else if done || err != nil {
			return nil, failure
		}
	}
}
