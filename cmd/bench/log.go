//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const million = 1_000_000

func (b *bench) log() {
	b.backlog()
	b.nothingNew()
	b.futureRow()
	b.growth()
}

func (h home) forgetMarks() home {
	check(os.RemoveAll(filepath.Join(h.dir, ".tripwire", ".events.jsonl.state", "marks")))
	return h
}

func (b *bench) backlog() {
	h := b.logOf(million)
	loop := func() time.Duration {
		return wallTime(h.command(python, "-c", pythonLoop, ".tripwire/events*.jsonl"))
	}
	compare(5, func() time.Duration { return wallTime(h.forgetMarks().tripwire("digest")) }, loop).fasterBy("`digest` of a million rows", 2)
	memoryAtMost("`digest` of a million rows, memory", peakMemory(h.forgetMarks().tripwire("digest")), 48)
	compare(1, func() time.Duration {
		fresh := b.newHome()
		defer os.RemoveAll(fresh.dir)
		return wallTime(fresh.record(b.reports(million)))
	}, loop).atMost("`record` of a million rows", 10)
}

func (b *bench) nothingNew() {
	large, empty := b.logOf(million), b.newHome()
	for _, verb := range []string{"digest", "peek", "status", "log --since 1h"} {
		run := func(h home) func() time.Duration {
			return func() time.Duration {
				cmd := h.tripwire(strings.Fields(verb)...)
				cmd.Stderr = nil
				return wallTime(cmd)
			}
		}
		compare(101, run(large), run(empty)).atMost("`"+verb+"`, nothing new in a million rows", 1.3)
	}
	ask := func(h home) func() time.Duration {
		return func() time.Duration {
			cmd, start := h.tripwire("mcp"), time.Now()
			in, out := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
			check(cmd.Start())
			fmt.Fprintln(in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
			must(out.ReadString('\n'))
			fmt.Fprintln(in, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"tripwire_digest"}}`)
			must(out.ReadString('\n'))
			defer func() { _, _ = in.Close(), cmd.Wait() }()
			return time.Since(start)
		}
	}
	compare(51, ask(large), ask(empty)).atMost("`tripwire_digest`, nothing new in a million rows", 1.3)
}

// futureRow holds a log that begins with a row from a wrong clock against one that does not.
func (b *bench) futureRow() {
	since := func(ts string) func() time.Duration {
		h := b.newHome()
		wallTime(h.tripwire("record", "--tool", "Bash", "--how", "timeout", "--ts", ts))
		wallTime(h.record(b.reports(million / 10)))
		return func() time.Duration {
			cmd := h.tripwire("log", "--since", "1h")
			cmd.Stderr = nil
			return wallTime(cmd)
		}
	}
	compare(101, since("2099-01-01T00:00:00Z"), since("2020-01-01T00:00:00Z")).atMost("`log --since 1h` after a row dated in the future", 1.3)
}

func (b *bench) growth() {
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "{}")
	}))
	defer collector.Close()
	var scratch home
	for _, c := range []struct {
		what string
		on   func(rows int) *exec.Cmd
	}{
		{"`record`", func(rows int) *exec.Cmd {
			check(os.RemoveAll(scratch.dir))
			scratch = b.newHome()
			return scratch.record(b.reports(rows))
		}},
		{"`log`", func(rows int) *exec.Cmd { return b.logOf(rows).tripwire("log") }},
		{"`verify`", func(rows int) *exec.Cmd { return b.logOf(rows).tripwire("verify") }},
		{"OTLP backlog", func(rows int) *exec.Cmd {
			h := b.logOf(rows).forgetMarks()
			config := fmt.Sprintf(`{"notify": [{"name": "fleet", "otlp": %q}]}`, collector.URL)
			check(os.WriteFile(filepath.Join(h.dir, ".tripwire", "config.jsonc"), []byte(config), 0o600))
			return h.tripwire("notify")
		}},
	} {
		growsLinearly(c.what, c.on)
	}
}

// growsLinearly holds a command on a million rows against itself on a tenth of them.
func growsLinearly(what string, on func(rows int) *exec.Cmd) {
	run := func(rows int) func() time.Duration { return func() time.Duration { return wallTime(on(rows)) } }
	// Ten times is linear; the rest allows for noise.
	compare(1, run(million), run(million/10)).atMost(what+", ten times the rows", 12)
	large, small := peakMemory(on(million)), peakMemory(on(million/10))
	row(what+", memory", fmt.Sprintf("%.1f MiB", large), fmt.Sprintf("%.1f MiB", small), fmt.Sprintf("%.2fx", large/small), "flat: ≤ 1.5x", large/small <= 1.5)
}
