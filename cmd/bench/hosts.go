//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	emptyProgram = "package main\n\nfunc main() {}\n"
	// A host must be able to write all of its payload, so any hook has to read it.
	readingProgram = `package main

import "os"

var buffer [64 << 10]byte

func main() {
	for err := error(nil); err == nil; {
		_, err = os.Stdin.Read(buffer[:])
	}
}
`
	pythonLoop = `import glob, json, sys
for path in glob.glob(sys.argv[1]):
    for line in open(path, "rb"):
        json.loads(line)
`
)

// buildProgram builds a baseline as tripwire is built, and returns its path.
func (b *bench) buildProgram(name, source string) string {
	program := filepath.Join(b.dir, name)
	check(os.WriteFile(program+".go", []byte(source), 0o600))
	build(program, program+".go")
	return program
}

func (b *bench) hook() {
	small, large := b.newHome(), b.logOf(million)
	payload := func(t transcriber, h home, event, rest string) string {
		return fmt.Sprintf(`{"session_id":%q,"transcript_path":%q,"hook_event_name":%q,%s}`, t.session, t.path(h), event, rest)
	}

	before := func(content string) string {
		return payload(newTranscriber(0), small, "PreToolUse", fmt.Sprintf(`"tool_name":"Write","tool_input":{"content":%q},"tool_use_id":"toolu_1"`, content))
	}
	configured := b.newHome()
	writeFile(filepath.Join(configured.dir, ".tripwire", "config.jsonc"), func(w io.Writer) {
		fmt.Fprint(w, `{"ignore": ["TodoWrite"], "notify": [{"name": "phone", "url": "env:NTFY_URL"}]}`)
	})
	const line = "\tif err := step(ctx, name); err != nil {\n\t\treturn fmt.Errorf(\"step %s: %w\", name, err)\n\t}\n"
	empty, reading := b.buildProgram("empty", emptyProgram), b.buildProgram("reading", readingProgram)
	for _, c := range []struct {
		what              string
		home              home
		payload, baseline string
	}{
		{"no config", small, before(line), empty},
		{"with a config", configured, before(line), empty},
		{"of 50 KB", configured, before(strings.Repeat(line, 50e3/len(line))), empty},
		{"of 1 MB, beside a program that only reads it", configured, before(strings.Repeat(line, 1e6/len(line))), reading},
	} {
		compare(501,
			func() time.Duration { return cpuTime(withInput(c.home.tripwire("hook", "claude-code"), c.payload)) },
			func() time.Duration { return cpuTime(withInput(c.home.command(c.baseline), c.payload)) },
		).atMost("`hook` before a call, "+c.what+", CPU", 1.6)
	}

	for session, refused := range []bool{false, true} {
		after := func(h home, transcriptBytes int) func() time.Duration {
			t := newTranscriber(session)
			t.fill(h, transcriptBytes)
			return func() time.Duration {
				var id string
				writeFile(t.path(h), func(w io.Writer) { id, _ = t.turn(w, refused) })
				batch := payload(t, h, "PostToolBatch", fmt.Sprintf(`"tool_calls":[{"tool_name":"Bash","tool_use_id":%q}]`, id))
				return wallTime(withInput(h.tripwire("hook", "claude-code"), batch))
			}
		}
		what := map[bool]string{false: "an allowed", true: "a refused"}[refused]
		compare(51, after(large, 100<<20), after(small, 1)).atMost("`hook` after "+what+" call, 100 MB and a million rows", 1.3)
	}
}

func (b *bench) scan() {
	const sessions = 500
	h := b.newHome()
	for session := range sessions {
		newTranscriber(session).fill(h, 1e9/sessions)
	}
	afresh := func() { check(os.RemoveAll(filepath.Join(h.dir, ".tripwire"))) }
	compare(3,
		func() time.Duration { afresh(); return wallTime(h.tripwire("scan")) },
		func() time.Duration {
			return wallTime(h.command(python, "-c", pythonLoop, ".claude/projects/*/*.jsonl"))
		},
	).fasterBy("`scan` of 1 GB", 3)
	afresh()
	memoryAtMost("`scan` of 1 GB, memory", peakMemory(h.tripwire("scan")), 64)

	b.scanBesideSearch(cmp.Or(*transcripts, h.dir))

	tiny := b.newHome()
	for session := range sessions {
		newTranscriber(session).fill(tiny, 1)
	}
	compare(21,
		func() time.Duration { return wallTime(h.tripwire("scan")) },
		func() time.Duration { return wallTime(tiny.tripwire("scan")) },
	).atMost("`scan` again, beside as many tiny files", 1.3)
}

// searchPattern finds the lines that can hold a refusal, in Claude Code's, Codex's and Gemini's transcripts.
const searchPattern = `"is_error":true|function_call_output|toolCalls`

// scanBesideSearch holds a first scan of the transcripts in a user's home against a mere search of them.
func (b *bench) scanBesideSearch(userHome string) {
	h := b.newHome()
	search := []string{"--count", "--hidden", "--no-ignore", searchPattern}
	for _, folder := range []string{".claude/projects", ".codex/sessions", ".gemini/tmp"} {
		path := must(filepath.Abs(filepath.Join(userHome, folder)))
		if _, err := os.Stat(path); err == nil {
			search = append(search, path)
			check(os.MkdirAll(filepath.Join(h.dir, filepath.Dir(folder)), 0o700))
			check(os.Symlink(path, filepath.Join(h.dir, folder)))
		}
	}
	compare(7,
		func() time.Duration {
			check(os.RemoveAll(filepath.Join(h.dir, ".tripwire")))
			return cpuTime(h.tripwire("scan"))
		},
		func() time.Duration { return cpuTime(h.command("rg", search...)) },
	).atMost("First `scan` beside `rg -c`, CPU", 2)
}
