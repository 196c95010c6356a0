//go:build linux

package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// history measures what must not grow with the number of old transcripts.
func (b *bench) history() {
	year := b.homeWithHistory(scaled(10_000))
	wallTime(year.tripwire("scan"))
	size := diskUsage(filepath.Join(year.dir, ".tripwire"))
	row("Tripwire's folder, for 10,000 transcripts", fmt.Sprintf("%.1f MB", size), "", "", "≤ 3 MB", size <= 3)

	compare(101, b.hookWithSubagents(scaled(1000)), b.hookWithSubagents(0)).atMost("`hook` with 1,000 finished subagents, CPU", 1.5)

	window := time.Duration(scaled(200)) * 100 * time.Millisecond
	costs := watchCosts(window, true, year, b.homeWithHistory(100))
	ratioOf(costs[0], costs[1]).atMost("`watch` while an agent works, 10,000 transcripts beside 100, CPU", 2)

	idle := 100 * watchCosts(3*window, false, b.homeWithHistory(scaled(50_000)))[0].Seconds() / (3 * window).Seconds()
	row("`watch` idle, 50,000 transcripts", fmt.Sprintf("%.3f%% of a core", idle), "", "", "≤ 0.1%", idle <= 0.1)

	compare(21, b.showOf(scaled(5000)), b.showOf(scaled(500))).atMost("`show`, with ten times the transcripts and rows", 1.3)
}

// homeWithHistory returns a wired home with so many transcripts of long ago, in which nothing was refused.
func (b *bench) homeWithHistory(count int) home {
	h := b.newHome()
	for session := range count {
		t := newTranscriber(session)
		age(writeFile(t.path(h), func(w io.Writer) { fmt.Fprintf(w, `{"type":"user","sessionId":%q,"cwd":"/work"}`+"\n", t.session) }))
	}
	wallTime(h.tripwire("install", "claude-code"))
	return h
}

func age(path string) {
	then := time.Now().Add(-48 * time.Hour)
	check(os.Chtimes(path, then, then))
}

func diskUsage(dir string) (megabytes float64) {
	check(filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			megabytes += float64(info.Sys().(*syscall.Stat_t).Blocks) * 512 / 1e6
		}
		return err
	}))
	return megabytes
}

// cue is the hook that follows a turn.
func (t transcriber) cue(h home) *exec.Cmd {
	return withInput(h.tripwire("hook", "claude-code"), fmt.Sprintf(`{"session_id":%q,"transcript_path":%q,"hook_event_name":"Stop"}`, t.session, t.path(h)))
}

func (b *bench) hookWithSubagents(count int) func() time.Duration {
	h, t := b.newHome(), newTranscriber(0)
	for i := range count {
		path := filepath.Join(strings.TrimSuffix(t.path(h), ".jsonl"), "subagents", fmt.Sprintf("agent-a%016x.jsonl", i))
		writeFile(path, func(w io.Writer) { t.turn(w, false) })
	}
	return func() time.Duration {
		writeFile(t.path(h), func(w io.Writer) { t.turn(w, false) })
		return cpuTime(t.cue(h))
	}
}

// watchCosts runs a watcher in each home, all at once, and returns the CPU that each took after its first sweep.
func watchCosts(window time.Duration, working bool, homes ...home) []time.Duration {
	const step = 500 * time.Millisecond
	agent, costs := newTranscriber(1e6), make([]time.Duration, len(homes))
	var watchers []*exec.Cmd
	for _, h := range homes {
		wallTime(h.tripwire("scan"))
		watcher := h.tripwire("watch")
		watcher.Stderr = nil
		check(watcher.Start())
		watchers = append(watchers, watcher)
	}
	time.Sleep(min(window, 5*time.Second))
	for i, watcher := range watchers {
		costs[i] = -cpuSoFar(watcher.Process.Pid)
	}
	for end := time.Now().Add(window); time.Now().Before(end); time.Sleep(step) {
		for _, h := range homes {
			if working {
				writeFile(agent.path(h), func(w io.Writer) { agent.turn(w, false) })
				wallTime(agent.cue(h))
			}
		}
	}
	for i, watcher := range watchers {
		costs[i] += cpuSoFar(watcher.Process.Pid)
		check(watcher.Process.Signal(syscall.SIGTERM))
		_ = watcher.Wait() // In a quick run it may not have begun to catch signals.
	}
	return costs
}

func (b *bench) showOf(sessions int) func() time.Duration {
	h := b.newHome()
	for session := range sessions {
		t := newTranscriber(session)
		writeFile(t.path(h), func(w io.Writer) { t.turn(w, false); t.turn(w, true) })
	}
	wallTime(h.tripwire("scan"))
	// Calls differ in what they cost to show, so each turn shows many.
	const shown = 10
	return func() (total time.Duration) {
		for i := range shown {
			total += wallTime(h.tripwire("show", fmt.Sprint(i*sessions/shown+1)))
		}
		return total / shown
	}
}
