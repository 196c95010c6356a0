// Package aim says what kind of thing a tool call reached for, from the tool's
// name and arguments alone. It runs nothing, and reads neither the disk nor the
// environment.
//
// Start with [New] and [Classifier.Of]. A call is followed through its layers:
// the tool's arguments, shell commands, programs, inline scripts. Each layer
// only finds which files and hosts are touched, and how. The files in tables/
// say what that means.
package aim

import (
	"io"
	"strings"
	"sync"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// Call is one tool call.
type Call struct {
	Tool, Server string
	// Arguments is JSON, or plain text such as a command, a patch or a script.
	// It may be of any size, and cut short.
	Arguments string
	// Folder is the project, and Cwd is where the call ran. Each stands in for the other.
	Folder, Cwd string
}

// Finding is what a call reached for. It is zero if there was nothing to go by.
type Finding struct {
	Aim events.Aim
	// Cause is in the tables' own words, never the call's.
	Cause string
	// Targets are the files and hosts behind an aim that is sensitive, destroy or outside.
	Targets Targets
}

// Classifier judges calls. It is safe for concurrent use.
type Classifier struct {
	home       string
	own        settings.Aims
	tables     func() *tables
	vocabulary func() map[string]bool
}

// New returns a classifier for the user whose home folder is home. It knows the
// user's own aims and tripwire's folder from s, and loads nothing until it is used.
func New(s *settings.Settings, home string) *Classifier {
	c := &Classifier{home: cleanPath(home), own: s.Aims}
	c.tables = sync.OnceValue(func() *tables { return builtin().with(s, c.home) })
	c.vocabulary = sync.OnceValue(func() map[string]bool { return vocabularyOf(c.own) })
	return c
}

// Of returns what call reached for. Where several aims apply, the highest wins.
func (c *Classifier) Of(call Call) Finding { return c.follow(call).finding() }

// Reaches reports whether call, if it succeeded, got at one of targets. To list,
// test, use or name a file is not to reach it.
func (c *Classifier) Reaches(call Call, targets Targets) bool {
	return len(targets) > 0 && targets.reachedBy(c.follow(call).touched)
}

// BringsOutsideText reports whether the result of call can hold text from
// outside the project: the web, mail, issues, an MCP server, a file elsewhere.
func (c *Classifier) BringsOutsideText(call Call) bool {
	return call.Server != "" || strings.HasPrefix(call.Tool, "mcp_") || c.follow(call).outsideText
}

func (c *Classifier) follow(call Call) *trace {
	if len(call.Arguments) > wholeLimit {
		condenser := c.condenserFor(call)
		// Hiding the reader's WriteTo keeps it from copying the whole text at once.
		_, _ = io.Copy(condenser, struct{ io.Reader }{strings.NewReader(call.Arguments)})
		call.Arguments = condenser.String()
	}
	t := c.newTrace(call)
	if text := strings.TrimSpace(call.Arguments); text != "" && text != "null" {
		t.tool(call.Server, call.Tool, fieldsOf(text))
	}
	return t
}
