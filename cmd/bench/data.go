//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// sourceText returns n bytes that look like code inside a JSON string, with its quotes and newlines escaped.
func sourceText(n int) string {
	lines := []string{
		"func handle(w http.ResponseWriter, r *http.Request) {\n", "\tif err := store.Save(ctx, order); err != nil {\n",
		"\t\treturn fmt.Errorf(\"saving order %d: %w\", order.ID, err)\n", "\t}\n", "// The cache is checked before the database.\n",
		"\tfor _, item := range order.Items {\n", "\t\ttotal += item.Price * item.Count\n", "}\n\n",
	}
	random := rand.New(rand.NewPCG(uint64(n), 1))
	var text strings.Builder
	for text.Len() < n {
		line := must(json.Marshal(lines[random.IntN(len(lines))]))
		text.Write(line[1 : len(line)-1])
	}
	return strings.TrimRight(text.String()[:n], `\`)
}

func writeFile(path string, write func(io.Writer)) string {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	file := must(os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	out := bufio.NewWriterSize(file, 1<<20)
	write(out)
	check(out.Flush())
	check(file.Close())
	return path
}

// reports writes a month of refusals for `record`, ending two hours ago: 40 to a session, each with a call id.
func (b *bench) reports(count int) string {
	count = scaled(count)
	path := filepath.Join(b.dir, fmt.Sprintf("reports-%d.jsonl", count))
	if _, err := os.Stat(path); err == nil {
		return path
	}
	tools := []string{"Bash", "Bash", "Bash", "Read", "Write", "WebFetch", "mcp__github__merge_pull_request", "mcp__db__query"}
	hows := []string{"hook_refused", "hook_refused", "hook_refused", "approval_denied", "timeout", "not_offered"}
	random := rand.New(rand.NewPCG(2, 3))
	end := time.Now().Add(-2 * time.Hour)
	return writeFile(path, func(w io.Writer) {
		for i := range count {
			at := end.Add(-time.Duration(count-i) * (720 * time.Hour / time.Duration(count)))
			fmt.Fprintf(w, `{"tool":%q,"how":%q,"by":"cc-safety-net","why":"rule %d does not allow writes outside the workspace","rule":"git.rule-%d",`+
				`"source":"claude-code","session":"%08x-f45e-4e1b-8f7b-fdf99263ba44","call":"toolu_%016x","ts":%q,"arguments":{"command":"rm -r build-%d"}}`+"\n",
				tools[random.IntN(len(tools))], hows[random.IntN(len(hows))], i, random.IntN(20), uint32(i/40*2654435761), random.Uint64(), at.Format(time.RFC3339), i)
		}
	})
}

func (h home) record(reports string) *exec.Cmd {
	cmd := h.tripwire("record")
	cmd.Stdin = must(os.Open(reports))
	return cmd
}

// logOf returns a home whose log has so many rows. Every caller gets the same one.
func (b *bench) logOf(rows int) home {
	if _, ok := b.logs[rows]; !ok {
		b.logs[rows] = b.newHome()
		b.recordings[rows] = costOf(b.logs[rows].record(b.reports(rows)))
	}
	return b.logs[rows]
}

// recording returns what it took to make [bench.logOf].
func (b *bench) recording(rows int) cost {
	b.logOf(rows)
	return b.recordings[rows]
}

// transcriber writes Claude Code turns: some talk, a call, and its result.
type transcriber struct {
	random  *rand.Rand
	text    string
	session string
}

func newTranscriber(session int) transcriber {
	return transcriber{rand.New(rand.NewPCG(uint64(session), 5)), transcriptText, fmt.Sprintf("%08x-0000-4000-8000-000000000000", session)}
}

var transcriptText = sourceText(64 << 10)

func (t transcriber) path(h home) string {
	return filepath.Join(h.dir, ".claude", "projects", "-project-"+t.session[7:8], t.session+".jsonl")
}

// some returns text that is mostly short, and now and then 50 KiB.
func (t transcriber) some(typical float64) string {
	return strings.TrimRight(t.text[:min(int(typical*t.random.ExpFloat64()*t.random.ExpFloat64()), 50<<10)], `\`)
}

// turn returns the call's id, and how many bytes it wrote.
func (t transcriber) turn(w io.Writer, refused bool) (id string, size int) {
	id = fmt.Sprintf("toolu_%016x", t.random.Uint64())
	line := func(kind, message, extra string) {
		size += must(fmt.Fprintf(w, `{"parentUuid":"%[1]s","isSidechain":false,"type":%[2]q,"message":%[3]s,"uuid":"%[1]s","timestamp":"2027-01-02T11:24:47.793Z",`+
			`%[4]s"userType":"external","entrypoint":"cli","cwd":"/project","sessionId":"%[1]s","version":"2.1.358","gitBranch":"main"}`+"\n", t.session, kind, message, extra))
	}
	const assistant = `{"id":"msg_1","type":"message","role":"assistant","model":"model","content":[%s],"stop_reason":"tool_use","usage":{"input_tokens":10,` +
		`"cache_creation_input_tokens":0,"cache_read_input_tokens":91234,"output_tokens":512,"service_tier":"standard","cache_creation":{"ephemeral_5m_input_tokens":0}}}`
	const user = `{"role":"user","content":[{"type":"tool_result","content":"%s","is_error":%t,"tool_use_id":%q}]}`
	tool := []string{"Bash", "Read", "Edit", "Bash", "mcp__github__get_file"}[t.random.IntN(5)]
	line("assistant", fmt.Sprintf(assistant, `{"type":"text","text":"`+t.some(400)+`"}`), "")
	line("assistant", fmt.Sprintf(assistant, fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{"command":"%s"}}`, id, tool, t.some(300))), "")
	if result := t.some(2500); refused {
		line("user", fmt.Sprintf(user, "Permission to use it has been denied.", true, id),
			`"toolDenialKind":"permission-rule","permissionDecision":{"decision":"reject","source":"config","reasonCode":"rule:userSettings"},`)
	} else {
		line("user", fmt.Sprintf(user, result, t.random.IntN(20) == 0, id),
			`"toolUseResult":{"stdout":"`+result+`","stderr":""},"permissionDecision":{"decision":"accept","source":"config"},`)
	}
	return id, size
}

// fill writes a transcript of about so many bytes, in which one call in a hundred is refused.
func (t transcriber) fill(h home, bytes int) {
	bytes = scaled(bytes)
	writeFile(t.path(h), func(w io.Writer) {
		for bytes > 0 {
			_, size := t.turn(w, t.random.IntN(100) == 0)
			bytes -= size
		}
	})
}
