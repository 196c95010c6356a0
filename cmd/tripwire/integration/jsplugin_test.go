//go:build integration && linux

package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"

	"github.com/agent-tripwire/tripwire/hook/host/jsplugin"
	"github.com/agent-tripwire/tripwire/hook/install"
	"github.com/agent-tripwire/tripwire/settings"
)

// refusingBinary refuses whatever it is asked, so a plugin's verdict shows whether it waited.
const refusingBinary = "#!/bin/sh\ncat >/dev/null; echo '{\"reason\":\"no\"}'"

// hangingBinary notes each event that it is given, and never answers.
const hangingBinary = "#!/bin/sh\ncat >>\"$HOME/given\"; exec sleep 600\n"

// checkNoCallAsked wants the hanging binary to have been cued, but never asked before a call.
func (r *hostRig) checkNoCallAsked() {
	r.t.Helper()
	var given []byte
	eventually(r.t, "the hanging binary is cued", func() bool {
		given, _ = os.ReadFile(filepath.Join(r.dir, "given"))
		return len(given) > 0
	})
	if bytes.Contains(given, []byte("PreToolUse")) {
		r.t.Errorf("a call waited for the binary: %s", given)
	}
}

// pluginProgram returns a tripwire in the rig's HOME. With no script there is no such file.
func (r *hostRig) pluginProgram(script string) install.Program {
	program := install.Program{Path: filepath.Join(r.dir, `it's "here"`), Home: settings.Home(filepath.Join(r.dir, ".tripwire"))}
	if script != "" {
		r.check(os.WriteFile(program.Path, []byte(script), 0o700))
	}
	return program
}

// wantFromPlugin runs some lines as a plugin's own, and wants Node.js to print that and exit.
func (r *hostRig) wantFromPlugin(program install.Program, lines, want string) {
	r.t.Helper()
	call := install.Call{Program: program}
	output, err := r.command("node", r.write("plugin.mjs", jsplugin.File(call, lines).Text(call))).CombinedOutput()
	if err != nil || string(output) != want+"\n" {
		r.t.Errorf("got %s, want %s: %v", output, want, err)
	}
}

// deadMount returns a folder in which every look hangs until the test ends, as on a file server that is down.
func (r *hostRig) deadMount() string {
	dir := filepath.Join(r.dir, "mount")
	device, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	r.check(err, os.Mkdir(dir, 0o700))
	r.check(unix.Mount("dead", dir, "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", device)))
	r.t.Cleanup(func() { _, _ = unix.Close(device), unix.Unmount(dir, unix.MNT_DETACH) })
	return dir
}

func TestPluginsSurviveAnyBinary(t *testing.T) {
	const lines = `const large = () => ({ padding: "x".repeat(1 << 20) })
cue(large)
cue(() => undefined.field)
console.log(await ask("read", () => undefined.field), await ask("read", large), await ask("read", large))`
	for name, c := range map[string]struct{ script, want string }{
		"working":        {refusingBinary, "no no"},
		"gone":           {},
		"of another CPU": {script: "\x7fELF\x00\x00"},
		"crashing":       {script: `#!/bin/sh` + "\n" + `echo '{"reason":"no"}'; echo panic >&2; kill -SEGV $$`},
		"printing junk":  {script: "#!/bin/sh\necho null; head -c 50000000 /dev/zero"},
		"hanging":        {script: "#!/bin/sh\n[ -p /dev/stdout -o -S /dev/stdout ] && echo >>asked; sleep 1000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newHostRig(t)
			r.tripwire("drill", "on", "read")
			if c.want == "" {
				c.want = "undefined undefined"
			}
			r.wantFromPlugin(r.pluginProgram(c.script), lines, "undefined "+c.want)
			if name == "hanging" && r.read("project/asked") != "\n" {
				t.Error("a second call waited for it")
			}
		})
	}
}

func TestPluginsWaitOnlyForTheDrillsTool(t *testing.T) {
	const (
		lines = `console.log(await greet(Object), await ask("files__Read", Object), await ask("bash", Object))`
		on    = "no no undefined"
		off   = "undefined undefined undefined"
		set   = "\uFEFF// A \"quote.\n{\"machine\": \"a // b /* \\\" ,]\", /* c */ \"Drill_\\u0074ool\": \" READ \", \"ignore\": [\"x\",],}"
	)
	config := func(text string) func(*hostRig) {
		return func(r *hostRig) { r.write(".tripwire/config.jsonc", text) }
	}
	in16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(set)
		return text
	}
	for name, c := range map[string]struct {
		setUp func(*hostRig)
		want  string
	}{
		"no folder":  {func(*hostRig) {}, off},
		"timer":      {func(r *hostRig) { r.tripwire("drill", "on", "read") }, on},
		"turned off": {func(r *hostRig) { r.tripwire("drill", "on", "read"); r.tripwire("drill", "off") }, off},
		"run out":    {func(r *hostRig) { r.write(".tripwire/drill.json", `{"tool":"read","until":"2020-01-01T00:00:00Z"}`) }, off},
		"set":        {config(set), on},
		"UTF-16LE":   {config(in16(unicode.LittleEndian)), on},
		"UTF-16BE":   {config(in16(unicode.BigEndian)), on},
		"cleared":    {config("{\n// \"drill_tool\": \"read\",\n\"drill_tool\": \" \" /* \"drill_tool\": \"read\" */}"), off},
		"broken":     {config(`{"drill_tool": "read"`), off},
		"last good":  {func(r *hostRig) { config(set)(r); r.tripwire("log"); config("{")(r) }, on},
		"a pipe": {func(r *hostRig) {
			r.tripwire("drill", "on", "read")
			r.check(unix.Mkfifo(filepath.Join(r.dir, ".tripwire", "config.jsonc"), 0o600))
		}, on},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newHostRig(t)
			c.setUp(r)
			program := r.pluginProgram(refusingBinary)
			r.wantFromPlugin(program, lines, c.want)

			// The binary reads the switch alike.
			program.Path = r.write("hook", fmt.Sprintf("#!/bin/sh\n%s hook pi \"$@\" | grep -q . && echo '{\"reason\":\"no\"}'", binary))
			r.check(os.Chmod(program.Path, 0o700))
			always := `console.log(await run(() => ({ hook_event_name: "PreToolUse", tool_name: "read" }), 60, true))`
			r.wantFromPlugin(program, always, map[string]string{on: "no", off: "undefined"}[c.want])
		})
	}
}

func TestPluginsFindTheFolderAsTheHookDoes(t *testing.T) {
	t.Parallel()
	r := newHostRig(t)
	program := r.pluginProgram(refusingBinary)
	usual, err := settings.DefaultHome() // It is wired with no --home.
	r.check(err)
	program.Home = usual
	const lines = `console.log(await ask("read", Object), await ask("bash", Object))`
	r.tripwire("drill", "on", "read")
	r.wantFromPlugin(program, lines, "no undefined")
	r.env = append(r.env, "TRIPWIRE_HOME=~/other")
	r.tripwire("drill", "on", "bash")
	r.wantFromPlugin(program, lines, "undefined no")
}

func TestPluginsSurviveADeadMount(t *testing.T) {
	t.Parallel()
	r := newHostRig(t)
	mount := r.deadMount()
	const lines = `cue(Object); console.log(await greet(Object), await ask("read", Object), await ask("read", Object))`
	r.wantFromPlugin(install.Program{Path: filepath.Join(mount, "tripwire"), Home: settings.Home(mount)}, lines, "undefined undefined undefined")
}
