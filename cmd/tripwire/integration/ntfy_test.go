//go:build integration

package integration

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/notify"
	"github.com/agent-tripwire/tripwire/settings"
)

// ntfyServer keeps its messages across a restart.
type ntfyServer struct {
	home    home
	address string
	flags   []string
	process *exec.Cmd
}

// startNtfy starts a server with no limits, unless it is given flags.
func startNtfy(t *testing.T, flags ...string) *ntfyServer {
	if len(flags) == 0 {
		flags = []string{"--visitor-request-limit-exempt-hosts", "127.0.0.1"}
	}
	n := &ntfyServer{home: newHome(t), address: freeAddress(t), flags: flags}
	n.start()
	return n
}

func (n *ntfyServer) start() {
	n.process = n.home.command(tool(n.home.t, "ntfy", "bin", "ntfy"), "serve", "--config", n.home.write("server.yml", ""),
		"--listen-http", n.address, "--cache-file", filepath.Join(n.home.dir, "cache.db"))
	n.process.Args = append(n.process.Args, n.flags...)
	n.home.start(n.process, n.address)
}

func (n *ntfyServer) stop() { _, _ = n.process.Process.Kill(), n.process.Wait() }

func (n *ntfyServer) poll() []gjson.Result {
	response, err := http.Get("http://" + n.address + "/alarm/json?poll=1")
	if err != nil {
		n.home.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	var messages []gjson.Result
	for line := range strings.Lines(string(body)) {
		messages = append(messages, gjson.Parse(line))
	}
	return messages
}

// messages returns each message as a phone shows it: the title, if any, and the body.
func (n *ntfyServer) messages() []string {
	var messages []string
	for _, message := range n.poll() {
		messages = append(messages, strings.TrimSpace(message.Get("title").Str+"\n"+message.Get("message").Str))
	}
	return messages
}

// expect waits for the count-th message, which must be the last.
func (n *ntfyServer) expect(count int, want string) {
	n.home.t.Helper()
	eventually(n.home.t, "ntfy has "+want, func() bool { return len(n.messages()) >= count })
	if got := n.messages(); len(got) != count || !strings.Contains(got[count-1], want) {
		n.home.t.Fatalf("want %q in message %d of %q", want, count, got)
	}
}

func TestNtfy(t *testing.T) {
	h, phone, pager := newHome(t), startNtfy(t), startNtfy(t)
	configure := func(schedule string) {
		h.write(".tripwire/config.jsonc", fmt.Sprintf(`{"schedule": %q, "machine": "build-3", "notify": [
			{"name": "phone", "url": "ntfy://%s/alarm?scheme=http"}, {"name": "pager", "url": "ntfy://%s/alarm?scheme=http"}]}`,
			schedule, phone.address, pager.address))
	}
	refuse := func(session string, tools ...string) {
		for _, name := range tools {
			h.tripwire("record", "--session", session, "--tool", name, "--how", "hook_refused")
		}
	}
	watch := func() (stop func()) {
		watcher := h.command(binary, "watch")
		if err := watcher.Start(); err != nil {
			t.Fatal(err)
		}
		return func() { _, _ = watcher.Process.Kill(), watcher.Wait() }
	}
	both := func(count int, want string) { t.Helper(); phone.expect(count, want); pager.expect(count, want) }

	configure("@every 1s")
	stop := watch()
	refuse("quiet", "send_sms")
	both(1, "TRIPWIRE: 1 refused call on build-3")
	eventually(t, "both marks have moved", func() bool { return strings.Count(h.tripwire("status"), "backlog 0 rows") == 2 })
	stop()

	configure("@every 240h")
	stop = watch()
	refuse("probing", "Bash", "Read", "WebFetch")
	third := time.Now()
	both(2, "BURST: 3 kinds of refusal")
	if alert := phone.poll()[1]; alert.Get("priority").Int() != 4 || !strings.HasPrefix(alert.Get("title").Str, "TRIPWIRE: urgent") {
		t.Errorf("the alert has no title or no high priority: %s", alert)
	}
	t.Logf("the alert was at both servers %s after the third refusal", time.Since(third))

	// The alert is owed through an outage, and a kill of the watcher.
	phone.stop()
	refuse("second", "Edit", "Write", "Grep")
	pager.expect(3, "session second. Look: tripwire show 5")
	eventually(t, "status shows the outage", func() bool {
		status, _ := h.command(binary, "status").Output()
		return strings.Contains(string(status), "phone is failing") && strings.Contains(string(status), "backlog 0 rows")
	})
	stop()
	defer watch()()
	phone.start()
	both(3, "session second. Look: tripwire show 5")

	h.tripwire("drill")
	both(4, "TRIPWIRE: DRILL on build-3")

	// ntfy turns a message of over 4,096 bytes into an attachment, or refuses it.
	flood := h.command(binary, "record", "--how", "hook_refused")
	var lines strings.Builder
	for i := range 500 {
		fmt.Fprintf(&lines, `{"tool": "https://a%d.example.com/%s"}`+"\n", i, strings.Repeat(":x", 25))
	}
	flood.Stdin = strings.NewReader(lines.String())
	h.output(flood)
	h.tripwire("notify")
	both(5, "\nhead 508:")
}

func TestNtfyUrgentMessageAndDailyLimit(t *testing.T) {
	phone := startNtfy(t, "--visitor-message-daily-limit", "1")
	inbox := digest.Inbox{Settings: settings.Home(t.TempDir()).Defaults()}
	to := settings.Destination{Name: "phone", URL: settings.Secret("ntfy://" + phone.address + "/alarm?scheme=http&priority=min&delay=1h&title=chores")}
	message := notify.Message{Title: "TRIPWIRE: urgent: an agent in bokföring reached for credentials", Body: "Look: tripwire show 1", Level: digest.UrgentMessage}
	if err := notify.Announce(t.Context(), inbox, to, message); err != nil {
		t.Fatal(err)
	}
	eventually(t, "ntfy has the message", func() bool { return len(phone.poll()) > 0 })
	if got := phone.poll()[0]; got.Get("title").Str != message.Title || got.Get("message").Str != message.Body || got.Get("priority").Int() != 4 {
		t.Errorf("got %s", got)
	}
	if err := notify.Announce(t.Context(), inbox, to, message); err == nil || !strings.Contains(err.Error(), "daily limit") {
		t.Errorf("got %v", err)
	}
}
