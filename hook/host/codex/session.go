package codex

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// thread is one conversation, as the head of its rollout describes it.
type thread struct {
	id string
	// session is the id that hooks and MCP servers are told. A subagent shares its parent's.
	session string
	// parent is the session that started a subagent of an older release, which has a session of its own.
	parent        string
	agent, folder string
}

func threadOf(meta gjson.Result) thread {
	t := thread{id: meta.Get("id").Str, session: meta.Get("session_id").Str, folder: meta.Get("cwd").Str}
	subagent := meta.Get("source.subagent")
	if subagent.Exists() {
		t.agent = cmp.Or(subagent.Get("thread_spawn.agent_role").Str, subagent.Str, "default")
	}
	if t.session == "" {
		t.session, t.parent = t.id, subagent.Get("thread_spawn.parent_thread_id").Str
	}
	return t
}

// readHead learns whose rollout this is. A fork's goes on with the heads of its ancestors.
func (d *decoder) readHead() {
	for text := range d.Head() {
		switch kind := gjson.Get(text, "type").Str; {
		case kind == "session_meta" && d.id == "":
			d.thread, d.opened = threadOf(gjson.Parse(strings.Clone(gjson.Get(text, "payload").Raw))), timeOf(text)
		case kind == "session_meta":
			d.ancestors = append(d.ancestors, threadOf(gjson.Parse(strings.Clone(gjson.Get(text, "payload").Raw))))
		case d.id == "" && isBareHead(text):
			d.thread, d.opened, d.bare = threadOf(gjson.Parse(strings.Clone(text))), timeOf(text), true
		case d.bare && kind == "message" && strings.Contains(text, "<environment_context>"):
			d.turn = turnOfEnvironment(gjson.Get(text, "content.0.text").Str)
			d.folder = d.turn.cwd
			return
		case d.id != "" && !d.bare:
			return
		}
	}
}

// isBareHead reports whether a line opens a rollout of the first releases, whose records have no envelope.
func isBareHead(text string) bool {
	return !gjson.Get(text, "type").Exists() && gjson.Get(text, "id").Exists() && gjson.Get(text, "timestamp").Exists()
}

func timeOf(line string) time.Time { return host.Time(gjson.Get(line, "timestamp").Str) }

// replayTime is how long a fork may take to copy its ancestors' lines, which it stamps anew.
const replayTime = time.Second

// author returns the thread that made the call in hand, and whether that is an ancestor's.
// It returns the zero thread for an ancestor that cannot be told from the others.
func (d *decoder) author() (made thread, replayed bool) {
	if len(d.ancestors) == 0 {
		return d.thread, false
	}
	began := timeInID(d.currentTurn().id)
	if began.IsZero() || timeInID(d.id).IsZero() {
		switch {
		case timeOf(d.Line.Text).Sub(d.opened) >= replayTime:
			return d.thread, false
		case len(d.ancestors) == 1:
			return d.ancestors[0], true
		default:
			return thread{}, true
		}
	}
	for i, t := range append([]thread{d.thread}, d.ancestors...) {
		if !began.Before(timeInID(t.id)) {
			return t, i > 0
		}
	}
	return thread{}, true
}

// timeInID returns when a version 7 UUID was made, and the zero time for any other id.
func timeInID(id string) time.Time {
	const uuidLength = 36
	if len(id) != uuidLength || id[14] != '7' {
		return time.Time{}
	}
	milliseconds, err := strconv.ParseInt(id[:8]+id[9:13], 16, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds)
}
