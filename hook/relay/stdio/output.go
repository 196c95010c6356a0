package stdio

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/agent-tripwire/tripwire/hook/relay"
)

// clientOutput is the stream to the client. The drill's replies go into it only
// between the server's lines, and into the server's array if they are of its batch.
type clientOutput struct {
	mu      sync.Mutex
	to      io.Writer
	midLine bool
	owed    []owedReply
	held    []byte // The start of a line that may be such an array.
}

type owedReply struct {
	relay.Drilled
	alone bool // It waits for nothing from the server.
}

func (o *clientOutput) owe(d relay.Drilled) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.owed = append(o.owed, owedReply{d, !d.AwaitsServer()})
	_ = o.sendDue() // The other direction meets the same error.
}

func (o *clientOutput) write(chunk []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.owed) == 0 {
		return o.send(chunk)
	}
	for piece := range bytes.Lines(chunk) {
		if !o.midLine && len(o.owed) > 0 {
			o.held = append(o.held, piece...)
			if !endsLine(piece) && len(o.held) < relay.MaxHeldBytes {
				continue
			}
			piece, o.held = o.withOwed(o.held), nil
		}
		if err := o.send(piece); err != nil {
			return err
		}
		if err := o.sendDue(); err != nil {
			return err
		}
	}
	return nil
}

// withOwed adds our replies to a line, if it answers the rest of their batch.
func (o *clientOutput) withOwed(theirs []byte) []byte {
	for i, owed := range o.owed {
		answered, inArray := owed.AnsweredBy(theirs)
		switch {
		case !answered:
			continue
		case inArray && endsLine(theirs):
			o.owed = slices.Delete(o.owed, i, i+1)
			return append(owed.Merge(theirs), '\n')
		}
		o.owed[i].alone = true // The server answers one by one, and so must we.
		break
	}
	return theirs
}

// sendDue sends the replies that wait for nothing from the server.
func (o *clientOutput) sendDue() (err error) {
	o.owed = slices.DeleteFunc(o.owed, func(d owedReply) bool {
		due := !o.midLine && d.alone && err == nil
		if due {
			err = o.send(append(d.Reply(), '\n'))
		}
		return due
	})
	return err
}

func (o *clientOutput) send(data []byte) error {
	o.midLine = !endsLine(data)
	_, err := o.to.Write(data)
	return err
}

// flush sends a last line that had no newline.
func (o *clientOutput) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.held) > 0 {
		_ = o.send(o.held)
		o.held = nil
	}
}
