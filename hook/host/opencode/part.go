package opencode

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/sqlite"
)

// abandonedAfter is when a call that is still under way is taken for one whose host was killed.
const abandonedAfter = 30 * 24 * time.Hour

// decoder reads the table of parts, in which a call is one row that is updated in place.
type decoder struct {
	*sqlite.Database
	sessions map[string]session
}

func newDecoder(db *sqlite.Database) func(sqlite.Row) {
	return (&decoder{db, map[string]session{}}).readPart
}

func (d *decoder) readPart(row sqlite.Row) {
	data := row.Text("data")
	switch gjson.Get(data, "type").Str {
	case "":
		d.NotUnderstood()
	case "tool":
		d.readCall(row, partOf(data))
	}
}

func (d *decoder) readCall(row sqlite.Row, p part) {
	in := d.session(row.Text("session_id"))
	d.InSession(in.root)
	switch p.status {
	case "pending", "running":
		if time.Since(time.UnixMilli(row.Int("time_updated"))) < abandonedAfter {
			d.Unfinished()
		}
		return
	case "completed", "error":
	default:
		d.NotUnderstood()
		return
	}
	var call host.Call
	call.Name, call.Arguments, call.ID = p.tool, p.input.Raw, p.callID
	call.Server, call.Tool = splitName(p.tool)
	call.Session, call.Agent, call.Folder = in.root, in.agent, in.folder
	call.Time = time.UnixMilli(cmp.Or(p.time.Get("end").Int(), row.Int("time_updated")))
	call.Started = time.UnixMilli(cmp.Or(p.time.Get("start").Int(), call.Time.UnixMilli()))
	// A fork copies a call under new ids of the host's, and keeps the model's id and the times.
	call.GlobalID, call.Occurrence, call.UnseenID = true, call.Time.UTC().Format(time.RFC3339Nano), call.Server != ""
	call.Approved = p.metadata.Get("approval.source").Str == "manual" // Only Kilo says.
	p.judge(&call, in)
	if d.WantsAll || call.Finding.How != "" || call.Answer.Failed || call.Answer.Text != "" {
		d.Report(call)
	}
}

// part is one call.
type part struct {
	tool, callID, status  string
	input, metadata, time gjson.Result
	// text is its output, or its error.
	text string
}

func partOf(data string) (p part) {
	values := gjson.GetMany(data, "tool", "callID", "state")
	p.tool, p.callID = values[0].Str, values[1].Str
	values[2].ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "status":
			p.status = value.Str
		case "input":
			p.input = value
		case "metadata":
			p.metadata = value
		case "time":
			p.time = value
		case "output", "error":
			p.text = value.Str
		}
		return true
	})
	return p
}

// ownNames are the built-in tools that have an underscore, as an MCP tool does.
var ownNames = []string{
	"apply_patch", "plan_enter", "plan_exit", "repo_clone", "repo_overview",
	"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource",
	"codebase_search", "semantic_search", "agent_manager", "background_process", "interactive_terminal", "kilo_local_recall",
}

// splitName takes SERVER_TOOL apart. Nothing else says where the server's name ends.
func splitName(name string) (server, tool string) {
	if server, tool, found := strings.Cut(name, "_"); found && !slices.Contains(ownNames, name) {
		return server, tool
	}
	return "", name
}

// session is where a call was made.
type session struct {
	root     string // Its own id or, for a subagent, that of the session that a person started.
	agent    string
	folder   string
	headless bool
}

func (d *decoder) session(id string) session {
	const maxKept, maxDepth = 1024, 64
	if known, ok := d.sessions[id]; ok {
		return known
	}
	found := session{root: id}
	for range maxDepth {
		row := d.First(`SELECT * FROM session WHERE id = ?`, found.root)
		found.folder = cmp.Or(row.Text("directory"), found.folder)
		// `run` has nobody to answer the model's questions, and forbids them.
		found.headless = gjson.Get(row.Text("permission"), `#(permission=="question").action`).Str == "deny"
		if row.Text("parent_id") == "" {
			break
		}
		found.root, found.agent = row.Text("parent_id"), cmp.Or(found.agent, row.Text("agent"), "subagent")
	}
	if len(d.sessions) == maxKept {
		clear(d.sessions)
	}
	d.sessions[id] = found
	return found
}
