package codex

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/sandbox"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// script is a call that runs JavaScript, which is how most of Codex's models call tools.
type script struct {
	request
	source
	said     string
	refusals []host.Call
}

// readScript reads what a script printed.
func (d *decoder) readScript(asked request, output gjson.Result) {
	if asked.Name == waitTool {
		notice := "running with cell ID " + gjson.Get(asked.Arguments, "cell_id").String() + `\n`
		starter, found := d.starterOf(notice, func(r request) bool { return r.Name == scriptTool })
		asked.Arguments, asked.ArgumentsLost = starter.Arguments, starter.ArgumentsLost || !found
	}
	parts := []string{output.Str}
	if output.IsArray() {
		parts = nil
		for _, part := range output.ForEach {
			parts = append(parts, part.Get("text").Str)
		}
	}
	s := &script{request: asked, source: source(asked.Arguments), said: strings.Join(parts, "\n")}
	if waitedInDialog(output.Str) && len(s.items) == 0 {
		if slices.Equal(s.tools(), []string{patchTool}) {
			s.refuse(patchTool, s.Arguments, host.Declined)
		} else if all := joined(s.commands()); all.escalates && !d.writesItems {
			s.refuse(shellTool, s.argumentsThatThrew(shellTool, ""), host.Declined)
		}
	}
	results, commands := s.readParts(parts), s.commandsAndPolls(d.polledBy)
	succeeded := s.readResults(d.currentTurn(), commands, results)
	for _, call := range s.refusals {
		d.report(call)
	}
	if !d.WantsAll {
		return
	}
	for _, ended := range s.items {
		// It was told of before the refusal, which it may have gone around.
		if len(s.refusals) > 0 && ended.isInner() && ended.tool != serverTool && !ended.declined() {
			d.report(d.innerCall(ended))
		}
	}
	if d.writesItems {
		succeeded = nil // Their items have told of them.
	}
	for i, ran := range succeeded {
		call := host.Call{Call: s.Call, Succeeded: true, Approved: d.currentTurn().askedAboutCommand(ran)}
		call.ID, call.Arguments = s.ID+".ran"+strconv.Itoa(i), ran.arguments()
		nameCall(&call.Call, shellTool)
		d.report(call)
	}
	if len(succeeded)+len(s.refusals)+len(s.items) == 0 {
		d.report(host.Call{Call: s.Call})
	}
}

// refuse adds an inner call. One that never ran has no line of its own, so its row takes the script's id.
func (s *script) refuse(tool, arguments string, found refusal.Finding) {
	call := host.Call{Call: s.Call, Said: s.said}
	if len(s.refusals) > 0 {
		call.ID += "." + strconv.Itoa(len(s.refusals))
	}
	nameCall(&call.Call, tool)
	call.Arguments, call.ArgumentsComputed, call.Finding = arguments, true, found
	s.refusals = append(s.refusals, call)
}

// readParts adds the errors that inner calls threw, and returns all else as the results of commands.
func (s *script) readParts(parts []string) (results []sandbox.Result) {
	var shown []string
	for i := 1; i < len(parts); i++ { // The first is Codex's header.
		caught := s.caughtIn(parts[i])
		text, isError := strings.CutPrefix(parts[i], "Script error:\n")
		if isError && i == len(parts)-1 && strings.HasPrefix(parts[0], "Script failed\n") {
			// It may have been printed, and then thrown again.
			if !slices.ContainsFunc(shown, func(earlier string) bool { return strings.Contains(text, earlier) }) {
				s.threw(text)
			}
		}
		for _, text := range caught {
			s.threw(text)
		}
		shown = append(shown, caught...)
		if printed := resultsIn(text); len(caught) == 0 || printed[0].Ended {
			results = append(results, printed...)
		}
	}
	return results
}

// readResults adds the commands that the sandbox stopped, and returns those that are known to have ended well.
func (s *script) readResults(under *turn, commands []command, results []sandbox.Result) (succeeded []command) {
	var judged []string
	for _, ended := range s.items {
		if ended.tool == shellTool && ended.isInner() {
			ran, came := s.complete(commandOf(ended.Result)), ended.result()
			if denied, _ := under.denial(ran, came); denied.How != "" {
				s.refuse(shellTool, ran.arguments(), denied)
			}
			judged = append(judged, came.Output)
		}
	}
	if len(commands) == 0 {
		return nil
	}
	ran, inOrder := joined(commands), len(commands) == len(results)
	for i, came := range results {
		if inOrder {
			ran = commands[i]
		}
		switch denied, complaint := under.denial(ran, came); {
		case inOrder && ran.line != "" && under.gotThrough(ran, came):
			succeeded = append(succeeded, ran)
		case denied.How == "", slices.ContainsFunc(judged, func(output string) bool { return strings.Contains(output, complaint) }):
		case ran.line == "":
			s.refuse(shellTool, s.Arguments, denied)
		default:
			s.refuse(shellTool, ran.arguments(), denied)
		}
	}
	return succeeded
}

// threw classes an error that an inner call threw, unless that call has a row already.
func (s *script) threw(text string) {
	if missing, ok := strings.CutPrefix(text, "TypeError: tools."); ok {
		if name, _, ok := strings.Cut(missing, " is not a function"); ok && name == identifierAt(name) {
			s.refuse(name, s.Arguments, host.NotOffered)
			return
		}
	}
	switch found := findingOf(text); {
	case found.How == "", s.has(text): // The script's own words.
	case strings.HasPrefix(found.Reason, strings.TrimSuffix(refusal.DrillText, ".")): // The hook recorded it, by its inner id.
	case slices.ContainsFunc(s.items, item.declined) && found.How != events.Timeout && found.By != host.BlockedEarly.By && found.By != byRule:
	default:
		tool := s.toolThatThrew(text)
		s.refuse(tool, s.argumentsThatThrew(tool, text), found)
	}
}

func (s *script) toolThatThrew(text string) string {
	tools := s.tools()
	if at := strings.LastIndex(text, toolSuffix); at >= 0 && strings.HasPrefix(text, "Tool call blocked") {
		if name := text[at+len(toolSuffix):]; slices.Contains(tools, name) {
			return name
		}
	}
	if strings.HasPrefix(text, "Command blocked") {
		isPatch := strings.HasPrefix(quotedCommand(text), "*** Begin Patch")
		tools = slices.DeleteFunc(tools, func(tool string) bool { return isPatch && tool != patchTool || !isPatch && !isShellTool(tool) })
	}
	switch {
	case strings.HasPrefix(text, shellTool):
		return shellTool
	case strings.HasPrefix(text, "patch "):
		return patchTool
	case len(tools) == 1 && (isShellTool(tools[0]) || tools[0] == patchTool):
		return tools[0]
	default:
		return scriptTool
	}
}

// argumentsThatThrew narrows the script to the call that was refused, as far as the error allows.
func (s *script) argumentsThatThrew(tool, text string) string {
	quoted, commands := quotedCommand(text), s.commands()
	switch {
	case tool == patchTool && quoted != "":
		return quoted
	case !isShellTool(tool):
		oneOfSeveral := strings.Count(s.Arguments, "tools."+tool+"(") == 1 && len(s.tools()) > 1
		for name, arguments := range s.calls {
			if name == tool && oneOfSeveral {
				return "await tools." + tool + "(" + arguments
			}
		}
		return s.Arguments
	case quoted != "":
		refused := command{line: quoted}
		if at := slices.IndexFunc(commands, func(c command) bool { return strings.Contains(quoted, c.line) }); at >= 0 {
			refused.workdir = commands[at].workdir
		}
		return refused.arguments()
	}
	// What is left is mostly an approval that was denied.
	if asked := joined(slices.DeleteFunc(commands, func(c command) bool { return !c.escalates })); asked.line != "" {
		return asked.arguments()
	}
	return s.Arguments
}
