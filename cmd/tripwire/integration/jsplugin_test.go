//go:build integration && linux

package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/host/jsplugin"
	"github.com/agent-tripwire/tripwire/hook/install"
)

func TestPluginsSurviveAnyBinary(t *testing.T) {
	const lines = `const large = () => ({ padding: "x".repeat(1 << 20) })
cue(large)
cue(() => undefined.field)
console.log(await ask(() => undefined.field), await ask(large), await ask(large))`
	for name, c := range map[string]struct{ script, want string }{
		"working":        {`#!/bin/sh` + "\n" + `cat >/dev/null; echo '{"reason":"no"}'`, "no no"},
		"gone":           {},
		"of another CPU": {script: "\x7fELF\x00\x00"},
		"crashing":       {script: `#!/bin/sh` + "\n" + `echo '{"reason":"no"}'; echo panic >&2; kill -SEGV $$`},
		"printing junk":  {script: "#!/bin/sh\necho null; head -c 50000000 /dev/zero"},
		"hanging":        {script: "#!/bin/sh\n[ -p /dev/stdout -o -S /dev/stdout ] && echo >>asked; sleep 1000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newHostRig(t)
			call := install.Call{Program: install.Program{Path: filepath.Join(r.dir, `it's "here"`)}}
			if c.script != "" {
				r.check(os.WriteFile(call.Program.Path, []byte(c.script), 0o700))
			}
			output, err := r.command("node", r.write("plugin.mjs", jsplugin.File(call, lines).Text(call))).CombinedOutput()
			if c.want == "" {
				c.want = "undefined undefined"
			}
			if err != nil || string(output) != "undefined "+c.want+"\n" {
				t.Errorf("%v: %s", err, output)
			}
			if name == "hanging" && r.read("project/asked") != "\n" {
				t.Error("a second call waited for it")
			}
		})
	}
}
