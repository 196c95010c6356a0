package relay

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/aim"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// Conversation follows tool calls from request to end, in every revision of
// MCP. It is safe for concurrent use, and must be closed.
//
// The exported methods take mu, and so do clientSent, serverSent, landmarks,
// endIfRefused and a scanner's NewSpill, which are called back. All other methods need it held.
type Conversation struct {
	options  Options
	drill    *drillSwitch
	queue    *hook.Queue
	fallback string

	mu      sync.Mutex
	server  string // The name that the server gave itself.
	pending pending
}

// NewConversation starts a Conversation. Its rows' source is fallback, unless
// the options or the server give a name.
func NewConversation(options Options, fallback string) *Conversation {
	c := &Conversation{options: options, queue: options.Recorder.NewQueue(), fallback: fallback}
	latest, _ := options.Recorder.Latest()
	c.drill = newDrillSwitch(func() hook.Drill {
		current, _ := options.Recorder.InForce()
		return options.Drill(current)
	}, func() homeVersion { return versionOf(latest.Home) })
	go func() {
		// Compile the rules while the server starts, and not on the first call.
		c.drill.state()
		c.rules().MayRefuse(refusal.Call{}, "")
	}()
	return c
}

// rules needs no mutex, and never touches the disk.
func (c *Conversation) rules() *refusal.Engine {
	_, rules := c.options.Recorder.Latest()
	return rules
}

func (c *Conversation) clientSent(ch *Channel, m message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch method := m.text(methodField); {
	case method == "":
		c.answerQuestion(ch, m)
	case method == "notifications/cancelled":
		c.cancelCall(ch, m)
	case !m.Has(idField) || method == "subscriptions/listen": // No reply is to come.
	case method == "tools/call":
		call := newCall(ch, m)
		c.noteResponses(call, m)
		c.await(call)
	case strings.HasPrefix(method, "tasks/"):
		c.askAboutTask(ch, m, method)
	default:
		c.await(newRequest(ch, m))
	}
}

func (c *Conversation) serverSent(ch *Channel, m message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m.text(methodField) {
	case "":
		c.readReply(ch, m)
	case "elicitation/create":
		c.askQuestion(ch, m)
	case "notifications/cancelled":
		c.withdrawQuestion(ch, m)
	case "notifications/tasks", "notifications/tasks/status":
		c.readTaskState(c.task(ch, m.text(notifiedTask.id)), m, notifiedTask)
	}
}

func newRequest(ch *Channel, m message) *request {
	return &request{key: key{clientRequest, ch.Scope, m.id(idField)}, channel: ch}
}

func newCall(ch *Channel, m message) *request {
	call := newRequest(ch, m)
	call.isCall, call.Tool, call.meta = true, m.text(toolField), string(m.Raw(metaField))
	// Past the limit they serve only for their aim, and cannot mask a reason.
	long, isLong := m.TakeSpill(argumentsField).(*aim.Deferred)
	switch call.ArgumentsLost = isLong; {
	case !isLong:
		call.Arguments = string(m.Raw(argumentsField))
	case long.Size() == 0:
		call.Arguments = long.String()
	default:
		call.deferred = long
	}
	return call
}

func (c *Conversation) await(r *request) {
	r.started = time.Now()
	if r.channel.Exchange && r.key.kind == clientRequest {
		r.channel.calls = append(r.channel.calls, r.key)
	}
	for _, old := range c.pending.add(r, c.forgetArguments) {
		if old.isCall && time.Since(old.started) < abandonedAfter {
			c.LoseSight()
		}
		c.drop(old)
	}
}

// takeNamed takes the request that a cancellation or an answer names.
func (c *Conversation) takeNamed(kind kind, ch *Channel, id string) *request {
	if r := c.pending.take(key{kind, ch.Scope, id}); r != nil || !ch.Stateless {
		return r
	}
	var named []*request
	for r := range c.pending.all {
		if r.key.kind == kind && r.key.id == id && r.channel.Stateless && r.channel.Session == ch.Session {
			named = append(named, r)
		}
	}
	if len(named) > 1 {
		c.LoseSight() // Clients that look alike use that id, and nothing says whose this is.
	}
	if len(named) != 1 {
		return nil
	}
	return c.pending.take(named[0].key)
}

// landmarks are the words to keep from the middle of a long reply. Its id may
// come last, so they are those of every open call.
func (c *Conversation) landmarks() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var words []string
	for r := range c.pending.all {
		if r.isCall {
			words = append(words, c.rules().Landmarks(c.asked(r))...)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// Busy reports whether any request still waits for its reply.
func (c *Conversation) Busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for r := range c.pending.all {
		if r.key.kind == clientRequest {
			return true
		}
	}
	return false
}

// Close ends what is still open, and returns once the rows are stored.
func (c *Conversation) Close() {
	c.mu.Lock()
	for r := range c.pending.all {
		c.endUnfetched(c.pending.take(r.key))
	}
	c.mu.Unlock()
	c.queue.Close()
}
