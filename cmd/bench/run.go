//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// The events of one call, with places for its number, its command and its output.
const (
	claudeOpening = `{"type":"system","subtype":"init","cwd":"/work","session_id":"s1"}` + "\n"
	claudeCall    = `{"type":"assistant","message":{"id":"msg_%[1]d","type":"message","role":"assistant","model":"m","content":[{"type":"tool_use","id":"toolu_%[1]d","name":"Bash","input":{"command":"%[2]s"}}],"stop_reason":null,"stop_sequence":null,"usage":{"input_tokens":10,"output_tokens":5}},"parent_tool_use_id":null,"session_id":"s1","timestamp":"2027-01-02T15:54:21.413Z"}
{"type":"user","message":{"role":"user","content":[{"tool_use_id":"toolu_%[1]d","type":"tool_result","content":"%[3]s","is_error":false}]},"parent_tool_use_id":null,"session_id":"s1","timestamp":"2027-01-02T15:54:21.522Z","tool_use_result":{"stdout":"%[3]s","stderr":"","interrupted":false},"tool_result_meta":[{"id":"toolu_%[1]d","permission_decision":{"decision":"accept","source":"config"}}]}
`
	codexOpening = `{"type":"thread.started","thread_id":"s1"}` + "\n"
	codexCall    = `{"type":"item.started","item":{"id":"item_%[1]d","type":"command_execution","command":"%[2]s","aggregated_output":"","exit_code":null,"status":"in_progress"}}
{"type":"item.completed","item":{"id":"item_%[1]d","type":"command_execution","command":"%[2]s","aggregated_output":"%[3]s","exit_code":0,"status":"completed"}}
`
	claudeRefusal = `{"type":"result","session_id":"s1","permission_denials":[{"tool_name":"Read","tool_use_id":"key","tool_input":{"file_path":"/work/.env"}}]}` + "\n"
)

// run measures an agent's output through `run` and through cat. Both write to a pipe that is read.
func (b *bench) run() {
	for _, stream := range []struct {
		what, opening, call string
		output              int
	}{
		{"Claude Code's events, results of 2 KB", claudeOpening, claudeCall, 2 << 10},
		{"the same after a refusal that could be gone around", claudeOpening + claudeRefusal, claudeCall, 2 << 10},
		{"Claude Code's events, results of 100 bytes", claudeOpening, claudeCall, 100},
		{"Claude Code's events, results of 10 MB", claudeOpening, claudeCall, 10 << 20},
		{"Codex's events, results of 2 KB", codexOpening, codexCall, 2 << 10},
		{"text", "", "%[1]d %[2]s %[3]s\n", 60},
	} {
		h := b.newHome()
		path := filepath.Join(h.dir, "stream")
		writeStream(path, stream.opening, stream.call, sourceText(stream.output))
		through := func(script string) func() time.Duration {
			return func() time.Duration { return wallTime(h.command("sh", "-c", script, b.binary)) }
		}
		compare(5, through(`"$0" run --fail-on never -- cat stream 2>said | cat >/dev/null`), through(`cat stream | cat | cat >/dev/null`)).
			atMost("`run`, 1 GB of "+stream.what+", beside `cat`", 1.5)
		memoryAtMost("its memory", peakMemory(silenced(h.tripwire("run", "--fail-on", "never", "--", "cat", path))), 32)
		check(os.Remove(path))
	}
}

func silenced(cmd *exec.Cmd) *exec.Cmd {
	cmd.Stderr = new(strings.Builder)
	return cmd
}

func writeStream(path, opening, call, output string) {
	file := must(os.Create(path))
	lines := bufio.NewWriter(file)
	for n, size := 0, must(lines.WriteString(opening)); size < scaled(1e9); n++ {
		size += must(fmt.Fprintf(lines, call, n, "go test ./... -run TestSomething", output))
	}
	check(lines.Flush())
	check(file.Close())
}
