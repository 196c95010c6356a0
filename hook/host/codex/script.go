package codex

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// scriptRefusals reads the output of a script, which is how most of Codex's
// models call tools. An inner call that never ran has no line of its own, so
// its row takes the script's id.
func scriptRefusals(script request, output gjson.Result, sandboxed bool) []hook.Call {
	var calls []hook.Call
	add := func(tool string, found refusal.Finding) {
		call := script.Call
		if len(calls) > 0 {
			call.ID += "." + strconv.Itoa(len(calls))
		}
		nameCall(&call, tool)
		call.ArgumentsComputed = true
		// The script that a wait is for may lie far back.
		call.Finding, call.ArgumentsLost = found, call.ArgumentsLost || script.Name == waitTool
		calls = append(calls, call)
	}
	thrown := func(text string) {
		if tool, found := script.thrown(text); found.How != "" {
			add(tool, found)
		}
	}
	if waitedInDialog(output.Str) && len(script.items) == 0 && slices.Equal(script.tools(), []string{patchTool}) {
		add(patchTool, host.Declined)
	}
	parts := output.Get("#.text").Array()
	var shown []string
	for i, part := range parts {
		printed, caught := gjson.Parse(part.Str), script.caughtIn(part.Str)
		switch text, isError := strings.CutPrefix(part.Str, "Script error:\n"); {
		case isError && i == len(parts)-1 && strings.HasPrefix(parts[0].Str, "Script failed\n"):
			// It may have been printed, and then thrown again.
			if !slices.ContainsFunc(shown, func(earlier string) bool { return strings.Contains(text, earlier) }) {
				thrown(text)
			}
		case len(caught) > 0:
			for _, text := range caught {
				thrown(text)
			}
			shown = append(shown, caught...)
		case sandboxed && printed.IsObject() && printed.Get("chunk_id").Exists():
			if blamesOwnPath(script.Arguments, printed.Get("output").Str, printed.Get("exit_code").Int() > 0) {
				add(shellTool, stoppedBySandbox)
			}
		case sandboxed && !gjson.Valid(part.Str) && blamesOwnPath(script.Arguments, part.Str, false):
			add(shellTool, stoppedBySandbox)
		}
	}
	return calls
}

// thrown classes an error that an inner call threw, unless that call has a row already.
func (r request) thrown(text string) (tool string, found refusal.Finding) {
	if missing, ok := strings.CutPrefix(text, "TypeError: tools."); ok {
		if name, _, ok := strings.Cut(missing, " is not a function"); ok && name == identifierAt(name) {
			return name, host.NotOffered
		}
	}
	found = findingOf(text)
	hasItem := slices.ContainsFunc(r.items, func(inner item) bool { return inner.declined })
	switch {
	case strings.Contains(r.Arguments, text): // The script's own words.
	case strings.HasPrefix(found.Reason, strings.TrimSuffix(refusal.DrillText, ".")): // The hook recorded it, by its inner id.
	case hasItem && found.How != events.Timeout && found.By != host.BlockedEarly.By && found.By != "exec-policy":
	default:
		return r.toolThatThrew(text), found
	}
	return "", refusal.Finding{}
}

func (r request) toolThatThrew(text string) string {
	const naming = ". Tool: "
	tools := r.tools()
	if at := strings.LastIndex(text, naming); at >= 0 && strings.HasPrefix(text, "Tool call blocked") {
		if name := text[at+len(naming):]; slices.Contains(tools, name) {
			return name
		}
	}
	if strings.HasPrefix(text, "Command blocked") {
		tools = slices.DeleteFunc(tools, func(tool string) bool { return tool != shellTool && tool != patchTool })
	}
	switch {
	case strings.HasPrefix(text, shellTool):
		return shellTool
	case strings.HasPrefix(text, "patch "):
		return patchTool
	case len(tools) == 1 && (tools[0] == shellTool || tools[0] == patchTool):
		return tools[0]
	default:
		return scriptTool
	}
}

// tools returns those that the script calls by name.
func (r request) tools() []string {
	var tools []string
	for _, rest := range strings.Split(r.Arguments, "tools.")[1:] {
		if name := identifierAt(rest); strings.HasPrefix(rest[len(name):], "(") {
			tools = append(tools, name)
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}

func identifierAt(text string) string {
	rest := strings.TrimLeftFunc(text, func(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) })
	return text[:len(text)-len(rest)]
}
