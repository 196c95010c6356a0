// Package stdio relays an MCP server that runs as a child process, byte for byte.
package stdio

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/agent-tripwire/tripwire/hook/relay"
	"github.com/agent-tripwire/tripwire/hook/relay/process"
)

// Wrap is a relay in front of a command, on this process's standard streams.
type Wrap struct {
	relay.Options
	Command []string
	// Successor is a command that calls [Wrap.Resume]. It is left running if the
	// server exits while one of its descendants still holds a stream.
	Successor []string
	Warn      func(error)
}

// Run returns once the server has exited and the rows are stored. The error is that of starting it.
func (w Wrap) Run() (process.Exit, error) {
	// Stderr is relayed only so that its reader sees it end when the server closes it.
	server, err := process.Start(w.Command, process.Relayed{In: true, Out: true, Err: process.IsPipe(os.Stderr)})
	if err != nil {
		return process.Exit{}, err
	}
	c := w.connect(server.Out)
	defer c.conversation.Close()
	go c.forward(server.Streams)
	go server.EndIfAbandoned()

	exit := server.Wait()
	if server.Outlived() {
		state, err := c.snapshot()
		if err == nil {
			err = server.HandOver(w.Successor, state)
		}
		if err != nil {
			w.Warn(fmt.Errorf("cannot go on relaying for what the server left running: %w", err))
		}
	}
	return exit, nil
}

// Resume carries on where Run left off, until the streams have ended.
func (w Wrap) Resume() error {
	streams, state, err := process.Resume()
	if err != nil {
		return err
	}
	c := w.connect(streams.Out)
	defer c.conversation.Close()
	if c.conversation.Restore(c.channel, state) != nil {
		c.conversation.LoseSight()
	}
	c.forward(streams)
	return nil
}

func (w Wrap) connect(client io.Writer) *Connection {
	program := process.Name(w.Command[0])
	return NewConnection(relay.NewConversation(w.Options, program), &relay.Channel{Session: relay.HostSession()}, client)
}

// forward returns once each stream has ended, each in its own time.
func (c *Connection) forward(streams process.Streams) {
	var stdin, stderr sync.WaitGroup
	stdin.Go(func() {
		defer streams.In.Close()
		c.ForwardRequests(streams.In, streams.In)
	})
	if streams.Err != nil {
		stderr.Go(func() { streams.Err.Copy(func([]byte) {}) })
	}
	c.ForwardReplies(streams.Out)
	if c.conversation.Drill().On() {
		stdin.Wait() // The drill may yet have calls to answer.
	}
	_ = streams.Out.Close()
	stdin.Wait()
	stderr.Wait()
}
