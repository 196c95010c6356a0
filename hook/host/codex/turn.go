package codex

import (
	"cmp"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host/sandbox"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// turn is the settings that a call ran under.
type turn struct {
	id, cwd string
	sandbox.Policy
	readOnly   bool
	asksUser   bool // A person, and no reviewer, answers for an approval.
	asksAlways bool // Any command that does more than read needs one.
}

func turnOf(line string) *turn {
	context := gjson.Get(line, "payload")
	policy, approvals := context.Get("sandbox_policy"), context.Get("approval_policy").Str
	t := &turn{
		id: strings.Clone(context.Get("turn_id").Str), cwd: strings.Clone(context.Get("cwd").Str),
		asksUser:   approvals != "never" && cmp.Or(context.Get("approvals_reviewer").Str, "user") == "user",
		asksAlways: approvals == "untrusted",
	}
	t.confine(cmp.Or(policy.Get("type").Str, policy.Get("mode").Str), policy.Get("network_access").Bool())
	if profile := context.Get("permission_profile"); profile.Get("type").Str == "managed" {
		t.Confined, t.Offline = true, profile.Get("network").Str != "enabled"
		t.HidesFiles = strings.Contains(profile.Raw, `"access":"deny"`) || strings.Contains(profile.Raw, `"access":"none"`)
	}
	return t
}

// turnOfEnvironment reads what the first releases told the model, since they stored no settings.
func turnOfEnvironment(text string) *turn {
	value := func(tag, label string) string {
		for _, opening := range []string{"<" + tag + ">", label + ": "} {
			if _, rest, ok := strings.Cut(text, opening); ok {
				return strings.Clone(rest[:strings.IndexAny(rest+"\n", "<\n")])
			}
		}
		return ""
	}
	t := &turn{cwd: value("cwd", "Current working directory"), asksUser: value("approval_policy", "Approval policy") != "never"}
	t.confine(value("sandbox_mode", "Sandbox mode"), value("network_access", "Network access") == "enabled")
	return t
}

func (t *turn) confine(mode string, network bool) {
	t.readOnly = mode == "read-only"
	t.Confined = t.readOnly || mode == "workspace-write"
	t.Offline = t.Confined && !network
}

// denial is [sandbox.Policy.Denial]. A command that escalates runs outside the sandbox, whatever the turn says.
func (t *turn) denial(c command, came sandbox.Result) (found refusal.Finding, complaint string) {
	if c.escalates {
		return found, ""
	}
	return t.Denial(c.line, came)
}

// gotThrough reports whether a command ended well, with no sign that the sandbox stopped a part of it.
func (t *turn) gotThrough(c command, came sandbox.Result) bool {
	return came.Succeeded() && (!t.Confined || c.escalates || !sandbox.Mentioned(came.Output))
}

// currentTurn reads the turn's settings only once they are needed. Of a turn
// that began before this pass, it looks back for them.
func (d *decoder) currentTurn() *turn {
	if d.turn == nil && len(d.turnLine) > 0 {
		d.turn = turnOf(string(d.turnLine))
	}
	if d.turn != nil {
		return d.turn
	}
	d.turn = &turn{asksUser: true}
	for line := range d.Back(`"turn_context"`) {
		if gjson.Get(line.Text, "type").Str == "turn_context" {
			d.turn = turnOf(line.Text)
			break
		}
	}
	return d.turn
}

// askedAboutCommand reports whether a command can have run only with a person's consent.
func (t *turn) askedAboutCommand(c command) bool {
	return t.asksUser && (c.escalates || t.asksAlways && !sandbox.OnlyReads(c.line))
}

// askedAboutPatch is the same for a patch, which needs consent to write where the sandbox would not.
func (t *turn) askedAboutPatch(patch string) bool {
	if !t.asksUser || !t.Confined && !t.asksAlways {
		return false
	}
	slashed := strings.NewReplacer(`\`, "/").Replace
	for line := range strings.Lines(patch) {
		_, file, named := strings.Cut(strings.TrimSpace(line), " File: ")
		if !named || !strings.HasPrefix(line, "*** ") {
			continue
		}
		file = strings.TrimPrefix(path.Clean(slashed(file)), path.Clean(slashed(t.cwd))+"/")
		switch top, _, _ := strings.Cut(file, "/"); top {
		case "", "..", ".git", ".codex", ".agents":
			return true
		default:
			if strings.HasSuffix(top, ":") { // A drive.
				return true
			}
		}
	}
	return t.readOnly || t.asksAlways
}
