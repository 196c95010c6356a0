package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// TestMain puts the real main on PATH as "tripwire", for scripts and for tests that run it.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"tripwire": main}) }

// TestScripts runs one script per behaviour, each in a scratch HOME.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("..", "..", "testdata", "script"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			for _, variable := range scratchEnv(env.WorkDir) {
				name, value, _ := strings.Cut(variable, "=")
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is the script command `exits CODE PROGRAM ARG...`.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit code %d, want %s", got, args[0])
	}
}

func scratchEnv(dir string) []string {
	return []string{
		"HOME=" + dir, "USERPROFILE=" + dir, "TZ=UTC", "GORACE=atexit_sleep_ms=0",
		"PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
		"GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), // Under -cover, a binary without it warns on stderr.
	}
}

// scratch is a scratch HOME, for tests that a script cannot express.
type scratch struct {
	t   *testing.T
	dir string
}

func newScratch(t *testing.T) scratch { return scratch{t, t.TempDir()} }

func (s scratch) path(elem ...string) string {
	return filepath.Join(s.dir, ".tripwire", filepath.Join(elem...))
}

func (s scratch) configure(config string) {
	s.t.Helper()
	if err := errors.Join(os.MkdirAll(s.path(), 0o700), os.WriteFile(s.path("config.jsonc"), []byte(config), 0o600)); err != nil {
		s.t.Fatal(err)
	}
}

func (s scratch) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), "tripwire", args...)
	cmd.Dir, cmd.Env = s.dir, scratchEnv(s.dir)
	return cmd
}

// run returns stdout, and fails the test unless the command succeeds.
func (s scratch) run(stdin string, args ...string) string {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("tripwire %s: %v\n%s%s", strings.Join(args, " "), err, stdout, &stderr)
	}
	return string(stdout)
}

func (s scratch) rows() []events.Row {
	s.t.Helper()
	var rows []events.Row
	for line := range strings.Lines(s.run("", "log", "--json")) {
		var row events.Row
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			s.t.Fatalf("%v: %s", err, line)
		}
		rows = append(rows, row)
	}
	return rows
}
