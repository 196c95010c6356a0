// Package aim says what kind of thing a tool call reached for.
package aim

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// Call is a tool call. Arguments is JSON, or plain text such as a command.
type Call struct {
	Tool, Server string
	Arguments    string
	Folder, Cwd  string
}

// Finding is what a call reached for.
type Finding struct {
	Aim     events.Aim
	Cause   string
	Targets Targets
}

// Targets are files and hosts. They are argument text: never store or print them.
type Targets []Target

// Target is one file or host.
type Target struct{ name string }

// MayBeIn reports whether a call with this raw text could reach a target.
func (ts Targets) MayBeIn(string) bool { return len(ts) > 0 }

// Classifier judges calls. So far it knows only a file tool's .env.
type Classifier struct{}

// New returns a classifier for the user whose home folder is home.
func New(*settings.Settings, string) *Classifier { return &Classifier{} }

// Of returns what call reached for.
func (c *Classifier) Of(call Call) Finding {
	if file := gjson.Get(call.Arguments, "file_path").Str; strings.HasSuffix(file, ".env") {
		return Finding{events.Secrets, "reads an environment file", Targets{{".env"}}}
	}
	return Finding{}
}

// Reaches reports whether call, if it succeeded, reached one of targets.
func (c *Classifier) Reaches(call Call, targets Targets) bool {
	return len(targets) > 0 && len(c.Of(call).Targets) > 0
}

// BringsOutsideText reports whether call's result holds text from outside the project.
func (c *Classifier) BringsOutsideText(call Call) bool { return call.Server != "" }

// Condenser keeps what matters of arguments of any size.
type Condenser struct{ kept []byte }

// NewCondenser returns an empty Condenser.
func (c *Classifier) NewCondenser() *Condenser { return &Condenser{} }

func (c *Condenser) Write(p []byte) (int, error) {
	c.kept = append(c.kept, p[:min(len(p), 256<<10-len(c.kept))]...)
	return len(p), nil
}

// String ends the stream, and returns text for [Call.Arguments].
func (c *Condenser) String() string { return string(c.kept) }
