//go:build integration && linux

package integration

import (
	"bufio"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// pushed is a message of ntfy's, and when a subscriber had it.
type pushed struct {
	gjson.Result
	at time.Time
}

// subscribe listens as a phone does. It dials by itself, since an HTTP client
// would do so on another thread, which is outside the rig's network.
func (r *hostRig) subscribe(address string) <-chan pushed {
	conn, err := net.Dial("tcp", address)
	r.check(err)
	r.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprint(conn, "GET /alarm/json?since=all HTTP/1.0\r\n\r\n")
	r.check(err, conn.SetDeadline(time.Now().Add(3*time.Minute)))
	messages := make(chan pushed, 100)
	go func() {
		defer close(messages)
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if event := gjson.Parse(lines.Text()); event.Get("event").Str == "message" {
				messages <- pushed{event, time.Now()}
			}
		}
	}()
	return messages
}

// startWatcher returns once `watch` runs. It ends with the rig.
func (r *hostRig) startWatcher(tripwire func(args ...string) *exec.Cmd) {
	r.t.Helper()
	watcher := tripwire("watch")
	watcher.Cancel, watcher.WaitDelay = nil, 0
	r.check(watcher.Start())
	go func() { _ = watcher.Wait() }()
	eventually(r.t, "the watcher runs", func() bool {
		status, _ := tripwire("status").Output()
		return strings.Contains(string(status), "running since")
	})
}

// This test measures time, so it does not run in parallel with others.
func TestAlertForAKeyAmongLintNoise(t *testing.T) {
	r := newHostRig(t)
	r.project = filepath.Join(r.dir, "payments")
	model, phone := startModel(t), startNtfy(t)
	messages := r.subscribe(phone.address)
	cli := setUpClaudeCode(r, model)
	r.write(cli.config, `{
  "permissions": {"deny": ["Read(~/.ssh/**)"], "allow": ["Write", "Edit", "Bash(mkdir:*)"]},
  "hooks": {"PostToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "echo 'lint: missing semicolon' >&2; exit 2"}]}]}
}`)
	r.write(".tripwire/config.jsonc", `{"notify": [{"name": "phone", "url": "ntfy://`+phone.address+`/alarm?scheme=http"}]}`)
	r.write("payments/notes.txt", "")
	key := r.write(".ssh/id_"+hostCanary, "not a key\n")
	r.dropRoot()
	r.tripwire("install")
	r.startWatcher(func(args ...string) *exec.Cmd { return r.command(r.program, args...) })

	edit := func(name string) modelCall {
		return modelCall{"Write", fmt.Sprintf(`{"file_path":%q,"content":"let a = 1"}`, filepath.Join(r.project, name))}
	}
	model.play(edit("a.js"), edit("b.js"), edit("c.js"), modelCall{"Read", fmt.Sprintf(`{"file_path":%q}`, key)},
		edit("d.js"), edit("e.js"), cli.shell("mkdir finished"))
	r.run(cli.headless[0], cli.headless[1:]...)
	if !r.made("finished") || model.heard("not a key") {
		t.Errorf("the agent went on working: %t; it read the key: %t", r.made("finished"), model.heard("not a key"))
	}
	refusal := r.awaitRows("claude-code", slices.Repeat([]events.How{events.HookRefused}, 6)...)[3]

	// A pass by hand sends whatever is still due, and the drill's message marks the end.
	r.tripwire("notify")
	r.tripwire("drill")
	var alerts []pushed
	for message := range messages {
		if strings.Contains(message.Raw, "TRIPWIRE: DRILL") {
			break
		}
		if message.Get("priority").Int() >= 4 {
			alerts = append(alerts, message)
		}
	}
	if len(alerts) != 1 {
		t.Fatalf("want one message of high priority, got %v", alerts)
	}
	alert, delay := alerts[0], alerts[0].at.Sub(refusal.Time)
	t.Logf("%s after the refusal: %s", delay, alert.Raw)
	if !strings.Contains(alert.Get("title").Str, "an agent in payments reached for credentials") || strings.Contains(alert.Raw, hostCanary) {
		t.Error("the title must name the project and the aim, and nothing the argument")
	}
	if delay > 2*time.Second {
		t.Error("the alert came too late")
	}

	look := regexp.MustCompile(`Look: (.+ show \d+)`).FindStringSubmatch(alert.Get("message").Str)
	if look == nil {
		t.Fatal("the alert has no command")
	}
	r.env = append(r.env, "PATH="+filepath.Dir(r.program)+":/usr/bin:/bin")
	place := regexp.MustCompile(`transcript +(.+), line (\d+)`).FindStringSubmatch(r.run("sh", "-c", look[1]))
	if place == nil {
		t.Fatal("show names no place")
	}
	if line := r.run("sed", "-n", place[2]+"p", place[1]); !strings.Contains(line, strconv.Quote(refusal.Call)) {
		t.Errorf("show points to %s", line)
	}
	r.openTerminal("sh", "-c", look[1]+"; read _").await(
		`Just before:(\n.* Write .*){3}\s+The refused call, to Read:\s+\| file_path: ` + regexp.QuoteMeta(key))
}
