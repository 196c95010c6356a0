package codex

import (
	"cmp"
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
	writesItems   bool // Each command ends in one.
}

func threadOf(meta gjson.Result) thread {
	var t thread
	var subagent gjson.Result
	// One pass, because the members stand around long instructions.
	for key, value := range meta.ForEach {
		switch key.Str {
		case "id":
			t.id = strings.Clone(value.Str)
		case "session_id":
			t.session = strings.Clone(value.Str)
		case "cwd":
			t.folder = strings.Clone(value.Str)
		case "source":
			subagent = gjson.Get(strings.Clone(value.Raw), "subagent")
		case "history_mode":
			t.writesItems = value.Str != "legacy"
		}
	}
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
			d.thread, d.opened = threadOf(gjson.Get(text, "payload")), timeOf(text)
		case kind == "session_meta":
			d.addAncestor(threadOf(gjson.Get(text, "payload")))
		case d.id == "" && isBareHead(text):
			d.thread, d.opened, d.bare = threadOf(gjson.Parse(text)), timeOf(text), true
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
