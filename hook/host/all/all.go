// Package all lists the agent hosts. A new host is one folder and one line here.
package all

import (
	"os"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/claude"
	"github.com/agent-tripwire/tripwire/hook/host/codex"
	"github.com/agent-tripwire/tripwire/hook/host/copilot"
	"github.com/agent-tripwire/tripwire/hook/host/cursor"
	"github.com/agent-tripwire/tripwire/hook/host/gemini"
	"github.com/agent-tripwire/tripwire/hook/host/hermes"
	"github.com/agent-tripwire/tripwire/hook/host/openclaw"
	"github.com/agent-tripwire/tripwire/hook/host/opencode"
	"github.com/agent-tripwire/tripwire/hook/host/pi"
	"github.com/agent-tripwire/tripwire/hook/host/qwen"
)

// Hosts returns every host.
func Hosts() []*host.Host {
	return []*host.Host{
		claude.Host,
		codex.Host,
		gemini.Host,
		hermes.Host,
		copilot.Host,
		qwen.Host,
		cursor.Host,
		opencode.Host,
		opencode.Kilo,
		openclaw.Host,
		pi.Host,
	}
}

// Names returns the name of every host.
func Names() []string {
	var names []string
	for _, h := range Hosts() {
		names = append(names, h.Name)
	}
	return names
}

// Named returns the host of that name, in any letter case.
func Named(name string) (*host.Host, bool) {
	for _, h := range Hosts() {
		if strings.EqualFold(h.Name, name) {
			return h, true
		}
	}
	return nil, false
}

// AgentAbove reports whether an agent's shell tool started this process, and returns its host's name.
func AgentAbove() (name string, ok bool) {
	for _, h := range Hosts() {
		if h.IsAbove() {
			return h.Name, true
		}
	}
	// Hosts that have no adapter often follow this convention.
	return "agent", os.Getenv("AI_AGENT") != ""
}

// FolderVariables returns the names of the environment variables that move some hosts' folders.
func FolderVariables(hosts []*host.Host) []string {
	var names []string
	for _, h := range hosts {
		for _, name := range h.Variables() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
