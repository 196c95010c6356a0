package process

import (
	"os"
	"syscall"
	"time"
)

const (
	hostCheckInterval = time.Second
	// abandonedTimeout is how long a child whose host has gone can take to exit by itself.
	abandonedTimeout = 30 * time.Second
	terminateTimeout = 10 * time.Second
)

// EndIfAbandoned ends a child that goes on running long after its host has
// gone, and returns once the child has exited. In and Out must be relayed.
//
// A host that has closed the streams may still be waiting for the exit, and a
// parent that has exited may have been only a launcher. It takes both.
func (c *Child) EndIfAbandoned() {
	select {
	case <-c.In.closed:
	case <-c.Out.broken:
	case <-c.exited:
	}
	endWhenGone(c.hostIsGone, c.exited, func(sig os.Signal) { _ = c.process.Signal(sig) })
}

func endWhenGone(gone func() bool, exited <-chan struct{}, send func(os.Signal)) {
	for !gone() {
		if closedWithin(exited, hostCheckInterval) {
			return
		}
	}
	if closedWithin(exited, abandonedTimeout) {
		return
	}
	send(syscall.SIGTERM)
	if !closedWithin(exited, terminateTimeout) {
		send(os.Kill)
	}
	<-exited
}
