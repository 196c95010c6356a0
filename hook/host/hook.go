package host

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/settings"
)

// readingPatience bounds the reading that a host waits for; Codex gives some
// hooks one second. What is left over falls to the next hook or scan.
const readingPatience = 750 * time.Millisecond

// Hook is one run of a host's hook.
type Hook struct {
	Host     *Host
	Recorder *hook.Recorder
	Drill    func(*settings.Settings) hook.Drill
	// Command answers /tripwire. Nothing may count as read unless show succeeded.
	Command func(ctx context.Context, verb Verb, show func(text string) error) error
}

// reply is what a hook prints. Each host reads its own few fields.
type reply struct {
	Decision string     `json:"decision,omitempty"`
	Reason   string     `json:"reason,omitempty"`
	Action   string     `json:"action,omitempty"`
	Message  string     `json:"message,omitempty"`
	Notice   string     `json:"systemMessage,omitempty"`
	Specific eventReply `json:"hookSpecificOutput,omitzero"`
}

type eventReply struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
}

func (r reply) write(stdout io.Writer) error { return json.NewEncoder(stdout).Encode(r) }

// Run handles one payload. It writes to stdout only for the drill and for
// /tripwire. Its error is worth a warning, and never a failure.
func (k Hook) Run(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	p, err := awaitPayload(stdin)
	if errors.Is(err, errNoPayload) {
		return err
	}
	if err == nil && p.text(eventField) == k.Host.beforeCall {
		return k.drill(p, stdout)
	}
	found := newBatch(k.Recorder)
	k.Host.noteHeard(found.settings)
	if err != nil {
		k.Host.notUnderstood(k.Recorder, func() int { return 1 })
		return err
	}
	k.Host.catchUp(ctx, found, k.Host, p)
	found.commit()

	if verb, ok := k.Host.commandOf(p); ok {
		err = k.command(ctx, verb, stdout)
	} else if p.text(eventField) == "SessionStart" {
		if drill := k.Drill(found.settings); drill.On() {
			err = reply{Notice: "tripwire: " + drill.Notice}.write(stdout)
		}
	}
	return errors.Join(append(found.troubles, err)...)
}

// drill is all that runs before a call.
func (k Hook) drill(p *payload, stdout io.Writer) error {
	s, _ := k.Recorder.InForce()
	drill := k.Drill(s)
	if !drill.On() {
		return nil
	}
	call := k.Host.callOf(p)
	if !drill.Refuses(call.Name, call.Tool) {
		return nil
	}
	if err := k.Host.denial.write(stdout); err != nil {
		return err
	}
	// With no id, the host's own account of the call would make a second row.
	if call.ID != "" {
		call.Source, call.Finding = k.Host.Name, hook.DrillFinding
		k.Recorder.Record(call)
	}
	return nil
}

// readSession reads the new bytes of a session's transcripts, as long as a waiting host allows.
func readSession(ctx context.Context, found *batch, h *Host, p *payload) {
	ctx, cancel := context.WithTimeout(ctx, readingPatience)
	defer cancel()
	found.read(ctx, h, h.transcriptsOf(p))
}

// transcriptsOf returns the paths that a payload points at. Some may not exist.
func (h *Host) transcriptsOf(p *payload) []string {
	paths := []string{p.text(transcriptField), p.text(agentTranscriptField)}
	if h.family != nil && paths[0] != "" {
		subagents, _ := h.list(h.family(p)) // A scan names what cannot be listed.
		for _, subagent := range subagents {
			paths = append(paths, subagent.path)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
}

// describedCall is the call that a payload describes in the fields common to all hosts.
func describedCall(p *payload) hook.Call {
	call := hook.Call{
		Name: p.text(toolField), Session: p.text(sessionField), Agent: p.text(agentTypeField), ID: p.text(callIDField),
	}
	call.Server, call.Tool = splitName(call.Name)
	call.Arguments, call.ArgumentsLost = string(p.Raw(inputField)), p.Clipped(inputField)
	return call
}
