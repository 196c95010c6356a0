// Package stdio relays an MCP server that runs as a child process, byte for byte.
package stdio

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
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
	conversation, channel := w.newConversation()
	defer conversation.Close()
	go forward(conversation, channel, server.Streams)
	go server.EndIfAbandoned()

	exit := server.Wait()
	if server.Outlived() {
		state, err := conversation.Snapshot(channel)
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
	conversation, channel := w.newConversation()
	defer conversation.Close()
	if conversation.Restore(channel, state) != nil {
		conversation.LoseSight()
	}
	forward(conversation, channel, streams)
	return nil
}

func (w Wrap) newConversation() (*relay.Conversation, *relay.Channel) {
	program := strings.TrimSuffix(filepath.Base(w.Command[0]), ".exe")
	return relay.NewConversation(w.Options, program), &relay.Channel{Session: relay.HostSession()}
}

// forward returns once each stream has ended, each in its own time.
func forward(conversation *relay.Conversation, channel *relay.Channel, streams process.Streams) {
	connection := NewConnection(conversation, channel, streams.Out)
	var input, errors sync.WaitGroup
	input.Go(func() {
		defer streams.In.Close()
		connection.ForwardRequests(streams.In, streams.In)
	})
	if streams.Err != nil {
		errors.Go(func() { streams.Err.Copy(func([]byte) {}) })
	}
	connection.ForwardReplies(streams.Out)
	if conversation.Drill().On() {
		input.Wait() // The drill may yet have calls to answer.
	}
	_ = streams.Out.Close()
	input.Wait()
	errors.Wait()
}
