package codex

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agent-tripwire/tripwire/hook/host/sandbox"
)

// command is what one call gave the shell. Its line is empty if that is not known.
type command struct {
	line, workdir string
	escalates     bool // It asked for more than the sandbox allows, which takes an approval.
}

// commandOf reads the arguments of any of the shell tools, or an item.
func commandOf(arguments gjson.Result) command {
	c := command{
		line:    cmp.Or(arguments.Get("cmd").Str, arguments.Get("command").Str),
		workdir: cmp.Or(arguments.Get("workdir").Str, strings.TrimPrefix(arguments.Get("cwd").Str, "file://")),
		escalates: arguments.Get("with_escalated_permissions").Bool() ||
			mentionsEscalation(arguments.Get("sandbox_permissions").Str),
	}
	if words := arguments.Get("command"); words.IsArray() {
		c.line = lineOf(words.Array())
	}
	return c
}

func mentionsEscalation(text string) bool {
	return strings.Contains(text, "require_escalated") || strings.Contains(text, "with_additional_permissions")
}

func lineOf(words []gjson.Result) string {
	if len(words) == 3 && sandbox.IsShellCall(words[0].Str, words[1].Str) {
		return words[2].Str
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word.Str, syntax.LangBash) // Only a NUL cannot be quoted.
	}
	return strings.Join(quoted, " ")
}

// arguments returns the command as the shell tool takes it.
func (c command) arguments() string {
	data, _ := json.Marshal(map[string]string{"cmd": c.line, "workdir": c.workdir})
	return string(data)
}

// resultOf reads what the model was told of a command or a patch that ran, in any release's form.
func resultOf(text string) (sandbox.Result, bool) {
	opens := func(opening string) bool { return strings.HasPrefix(text, opening) }
	switch {
	case opens(`{"output":`):
		code := gjson.Get(text, "metadata.exit_code")
		return sandbox.Result{Output: gjson.Get(text, "output").Str, Ended: code.Exists(), Code: int(code.Int())}, code.Exists()
	case opens("failed in sandbox"):
		return sandbox.Result{Output: text, Ended: true, Code: 1, Marked: true}, true
	case opens("exec_command failed") && strings.Contains(text, `CreateProcess { message: "Codex(Sandbox(Denied`),
		opens("exec_command failed") && strings.Contains(text, ": SandboxDenied {"):
		return sandbox.Result{Output: strings.ReplaceAll(text, `\n`, "\n"), Ended: true, Code: 1, Marked: true}, true
	case opens("Command: "):
		at := strings.Index(text, "\nChunk ID: ")
		text = text[at+1:]
	case !opens("Chunk ID: ") && !opens("Exit code: ") && !opens("Wall time: "):
		return sandbox.Result{}, false
	}
	header, output, ok := strings.Cut(text, "\nOutput:")
	r := sandbox.Result{Output: output}
	for line := range strings.SplitSeq(header, "\n") {
		code, err := strconv.Atoi(strings.TrimPrefix(strings.TrimPrefix(line, "Process exited with code "), "Exit code: "))
		if err == nil {
			r.Ended, r.Code = true, code
		}
	}
	return r, ok
}
