package relay

import (
	"cmp"
	"io"
	"os"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/aim"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// hostFacts is where hosts tell a server about themselves. With the host's own
// ids, its row and ours are one. In each list the first that is set wins.
var hostFacts = struct {
	sessionVariables, folderVariables []string
	// These are members of a call's _meta.
	globalCallID, callID, session string
}{
	sessionVariables: []string{"CLAUDE_CODE_SESSION_ID", "COPILOT_AGENT_SESSION_ID", "QWEN_CODE_SESSION_ID"},
	folderVariables:  []string{"CLAUDE_PROJECT_DIR"},
	globalCallID:     "claudecode/toolUseId",
	callID:           "callId",    // Codex
	session:          "sessionId", // Codex
}

// HostSession returns the session of the host that started this process, or else a new one.
func HostSession() string { return cmp.Or(firstSet(hostFacts.sessionVariables), hook.NewSession()) }

// HostFolder returns where the host that started this process says that its
// session began, or else the working folder, which a host passes on.
func HostFolder() string {
	working, _ := os.Getwd()
	return cmp.Or(firstSet(hostFacts.folderVariables), working)
}

func firstSet(variables []string) (value string) {
	for _, name := range variables {
		value = cmp.Or(value, os.Getenv(name))
	}
	return value
}

func (c *Conversation) source() string { return cmp.Or(c.options.Name, c.server, c.fallback) }

// asked returns a call as the rules must see it: with its server, whose name may have come since.
func (c *Conversation) asked(call *request) refusal.Call {
	asked := call.Call
	asked.Server = c.source()
	return asked
}

// describe returns all that the recorder needs of a call but how it ended.
func (c *Conversation) describe(call *request) hook.Call {
	meta := gjson.Parse(call.meta)
	globalID := meta.Get(hostFacts.globalCallID).Str
	return hook.Call{
		Call: c.asked(call), Observer: events.ByRelay, Started: call.started,
		Source: c.source(), Session: call.session(), Folder: c.options.Folder, Aim: call.aim, Deferred: call.deferred,
		ID: cmp.Or(globalID, meta.Get(hostFacts.callID).Str), GlobalID: globalID != "",
	}
}

func (c *Conversation) newDeferred() *aim.Deferred {
	return c.options.Recorder.Aims().NewDeferred(hook.MaxDeferredBytes - c.pending.deferredBytes)
}

// forgetArguments keeps only a call's aim or, if that would take long to find, what it takes to find it later.
func (c *Conversation) forgetArguments(call *request) {
	long := c.newDeferred()
	if len(call.Arguments) > maxDetailBytes {
		_, _ = io.WriteString(long, call.Arguments)
	}
	if long.Size() > 0 {
		call.deferred = long
	} else {
		described := c.describe(call)
		call.aim = c.options.Recorder.Aims().Of(described.ForAim()).Aim
	}
	call.Arguments, call.ArgumentsLost = "", true
}

func (r *request) session() string {
	meta := gjson.Parse(r.meta)
	if session := meta.Get(hostFacts.session).Str; session != "" {
		return session
	}
	// Two programs on one machine can send the same headers.
	if client := meta.Get(`io\.modelcontextprotocol/clientInfo.name`).Str; client != "" && r.channel.Stateless {
		return SessionFor(r.channel.Session, client)
	}
	return r.channel.Session
}
