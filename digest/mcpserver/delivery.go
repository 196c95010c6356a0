package mcpserver

import (
	"context"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
)

// deliveries moves a mark only once the reply that holds its rows has been written.
type deliveries struct {
	pending sync.WaitGroup
	closed  chan struct{} // No more replies will be written.
}

// start returns the digest at once, and holds the mark until written says how the reply fared.
func (ds *deliveries) start(ctx context.Context, inbox digest.Inbox, reader digest.Reader, written <-chan error) (*digest.Digest, error) {
	ready, failed := make(chan *digest.Digest), make(chan error, 1)
	ds.pending.Go(func() {
		failed <- inbox.Deliver(ctx, reader, func(d *digest.Digest) error {
			cancelled, quiet := ctx.Err(), d.Quiet()
			ready <- d
			if cancelled != nil || quiet {
				return cancelled
			}
			return ds.await(written)
		})
	})
	select {
	case d := <-ready:
		return d, nil
	case err := <-failed:
		return nil, err
	}
}

func (ds *deliveries) await(written <-chan error) error {
	select {
	case err := <-written:
		return err
	case <-time.After(replyTimeout):
	case <-ds.closed:
	}
	if len(written) > 0 { // The last reply went out just before the close.
		return <-written
	}
	return errNotWritten
}

// finish lets a mark that is moving get there before the process exits.
func (ds *deliveries) finish() {
	close(ds.closed)
	ds.pending.Wait()
}
