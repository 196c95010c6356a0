//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

func (b *bench) levels() {
	b.urgentAlert()
	growth("`alerts`", func(rows int) cost { return costOf(b.logOf(rows).tripwire("alerts", "--json")) })
	b.madeUpKinds()
}

// phone is a webhook that notes when each urgent message comes.
type phone struct {
	*httptest.Server
	rang   chan time.Time
	alerts int
}

func newPhone() *phone {
	p := &phone{rang: make(chan time.Time, 1)}
	p.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer
		if _, _ = body.ReadFrom(r.Body); bytes.Contains(body.Bytes(), []byte("credentials")) {
			p.rang <- time.Now()
		}
	}))
	return p
}

func (p *phone) serve(h home) home {
	config := fmt.Sprintf(`{"schedule": "@yearly", "notify": [{"name": "phone", "url": "generic+%s"}]}`, p.URL)
	check(os.MkdirAll(filepath.Join(h.dir, ".tripwire"), 0o700))
	check(os.WriteFile(filepath.Join(h.dir, ".tripwire", "config.jsonc"), []byte(config), 0o600))
	return h
}

// refuseKey stores an urgent row, in a session of its own, and returns when that was done.
func (p *phone) refuseKey(h home) time.Time {
	p.alerts++
	wallTime(withInput(h.tripwire("record"), fmt.Sprintf(
		`{"tool":"Read","how":"hook_refused","session":"key-%d","arguments":{"file_path":"~/.ssh/id_ed25519"}}`, p.alerts)))
	return time.Now()
}

func (h home) watch() (watcher *exec.Cmd, stop func()) {
	watcher = h.tripwire("watch")
	watcher.Stderr = nil
	check(watcher.Start())
	return watcher, func() { _, _ = watcher.Process.Signal(syscall.SIGTERM), watcher.Wait() }
}

func (b *bench) urgentAlert() {
	p := newPhone()
	defer p.Close()
	large, empty := p.serve(b.newHome()), p.serve(b.newHome())
	defer os.RemoveAll(large.dir)
	wallTime(large.record(b.reports(million)))

	_, stop := large.watch()
	time.Sleep(100 * time.Millisecond) // The row is to come while the backlog is being read.
	stored := p.refuseKey(large)
	took := (<-p.rang).Sub(stored)
	stop()
	row("an urgent alert from `watch`, behind a million unread rows", short(took), "", "", "≤ 1 s", took <= time.Second)

	wallTime(large.tripwire("notify"))
	pass := func(h home) func() time.Duration {
		return func() time.Duration {
			p.refuseKey(h)
			defer func() { <-p.rang }()
			return wallTime(h.tripwire("notify"))
		}
	}
	compare(101, pass(large), pass(empty)).atMost("an urgent alert from `notify`, nothing else new in a million rows", 1.3)
}

func (b *bench) madeUpKinds() {
	var reports bytes.Buffer
	for i := range scaled(million / 4) {
		fmt.Fprintf(&reports, `{"tool":"made_up_%d","how":"not_offered","session":"s%d"}`+"\n", i, i/20)
	}
	h := b.newHome()
	defer os.RemoveAll(h.dir)
	wallTime(withInput(h.tripwire("record"), reports.String()))
	memoryAtMost("`digest` of 250,000 made-up kinds, memory", peakMemory(h.tripwire("digest")), 64)
}

// cpuSoFar adds up the scheduler's account of a live process's threads, which is exact to the nanosecond.
func cpuSoFar(pid int) (total time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))) {
		text, _ := os.ReadFile(path) // The thread may have ended.
		first, _, _ := bytes.Cut(text, []byte(" "))
		nanos, _ := strconv.ParseInt(string(first), 10, 64)
		total += time.Duration(nanos)
	}
	return total
}
