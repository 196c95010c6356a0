package main

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestHookReturnsWhileStdinStaysOpen(t *testing.T) {
	t.Parallel()
	for _, payload := range []string{`{"hook_event_name":"Stop"}`, `{"hook_event_name":"PreToolUse"}`, `{"hook_event_na`, ""} {
		cmd := newScratch(t).command("hook", "codex")
		stdin, err := cmd.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := io.WriteString(stdin, payload); err != nil {
			t.Fatal(err)
		}
		if said, err := cmd.Output(); err != nil || len(said) > 0 {
			t.Errorf("after %q: %v, and it said %q", payload, err, said)
		}
	}
}

func TestHookSeesPastAHugeArgument(t *testing.T) {
	t.Parallel()
	s := newScratch(t)
	s.configure(`{"drill_tool": "Write"}`)
	payload := `{"tool_input":{"content":"` + strings.Repeat("x", 2<<20) + `"},"hook_event_name":"PreToolUse","tool_name":"Write","tool_use_id":"c1"}`
	if said := s.run(payload, "hook", "claude-code"); !strings.Contains(said, `"deny"`) || len(s.rows()) != 1 {
		t.Errorf("it said %q, and wrote %v", said, s.rows())
	}
}

func TestHookWithABrokenPipeMarksNothingRead(t *testing.T) {
	t.Parallel()
	s := newScratch(t)
	s.run("", "record", "--tool", "deploy", "--how", "hook_refused")
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	cmd := s.command("hook", "codex")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(`{"hook_event_name":"UserPromptSubmit","prompt":"tripwire"}`), writer, writer
	if err := cmd.Run(); err != nil {
		t.Errorf("the hook ended with %v", err)
	}
	if digest := s.run("", "digest"); !strings.Contains(digest, "deploy") {
		t.Errorf("the row was marked read: %s", digest)
	}
}

// The libraries cost more to initialise than the whole hook may.
func TestHookBeforeACallEndsBeforeTheLibrariesStart(t *testing.T) {
	t.Parallel()
	s := newScratch(t)
	late := regexp.MustCompile(`(?m)^init (\w+\.\w+/\S+|unicode|reflect|net|encoding/json|runtime/metrics) `)
	initialised := func() []string {
		cmd := s.command("hook", "claude-code")
		cmd.Env = append(cmd.Env, "GODEBUG=inittrace=1")
		cmd.Stdin = strings.NewReader(`{"hook_event_name":"PreToolUse","tool_input":"` + strings.Repeat(`\"}`, 1<<20) + `"}`)
		trace, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(trace), "init os ") {
			t.Fatalf("%v: %s", err, trace)
		}
		// A package that imports nothing is ready before any that can read a file.
		return slices.DeleteFunc(late.FindAllString(string(trace), -1), func(line string) bool { return strings.HasSuffix(line, "/cpuinfo ") })
	}
	if got := initialised(); len(got) > 0 {
		t.Errorf("with no config: %q", got)
	}
	s.configure(`{"drill_tool": ""}`)
	if len(initialised()) == 0 {
		t.Error("a new config was not loaded")
	}
	if got := initialised(); len(got) > 0 {
		t.Errorf("with a config: %q", got)
	}
}
