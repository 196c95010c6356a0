//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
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
	digest := compare(5, func() time.Duration { return wallTime(h.forgetMarks().tripwire("digest")) }, loop)
	digest.fasterBy("`digest` of a million rows", 2)
	memoryAtMost("`digest` of a million rows, memory", peakMemory(h.forgetMarks().tripwire("digest")), 48)
	ratioOf(b.recording(million).wall, digest.baseline).atMost("`record` of a million rows", 10)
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
	growth("`record`", b.recording)
	growth("`log`", func(rows int) cost { return costOf(b.logOf(rows).tripwire("log")) })
	growth("`verify`", func(rows int) cost { return costOf(b.logOf(rows).tripwire("verify")) })
	growth("OTLP backlog", func(rows int) cost {
		h := b.logOf(rows).forgetMarks()
		config := fmt.Sprintf(`{"notify": [{"name": "fleet", "otlp": %q}]}`, collector.URL)
		check(os.WriteFile(filepath.Join(h.dir, ".tripwire", "config.jsonc"), []byte(config), 0o600))
		return costOf(h.tripwire("notify"))
	})
}
