//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// load is the shape of a call. The request starts with it, for the server to read.
type load struct {
	request, reply int
	refused        bool
	// command puts the request's text where its aim must be sought, and not where a file's content goes.
	command bool
}

const loadFormat = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"run","arguments":{"reply":%d,"refused":%t,`

func (l load) call(id int, padding string) []byte {
	key := map[bool]string{false: "text", true: "command"}[l.command]
	return fmt.Appendf(nil, loadFormat+`%q:"%s"}}}`+"\n", id, l.reply, l.refused, key, padding)
}

// answerer makes replies as the TypeScript SDK does, with the id last.
type answerer map[load][]byte

func (a answerer) answer(request []byte) []byte {
	var id int
	var l load
	if _, err := fmt.Sscanf(string(request[:min(len(request), 160)]), loadFormat, &id, &l.reply, &l.refused); err != nil {
		log.Panic(err)
	}
	if a[l] == nil {
		text := sourceText(l.reply - 80)
		if l.refused {
			text = "Blocked by policy: writes outside the workspace are not allowed here: " + text[70:]
		}
		start := fmt.Sprintf(`{"result":{"content":[{"type":"text","text":"%s"}],"isError":%t},"jsonrpc":"2.0","id":`, text, l.refused)
		a[l] = append(make([]byte, 0, len(start)+32), start...)
	}
	return append(strconv.AppendInt(a[l], int64(id), 10), "}\n"...)
}

func serveStdio([]string) {
	requests, answers := bufio.NewReaderSize(os.Stdin, 300<<20), answerer{}
	for {
		request, err := requests.ReadSlice('\n')
		if err != nil {
			return
		}
		must(os.Stdout.Write(answers.answer(request)))
	}
}

// stdioClient talks to a server through some relay.
type stdioClient struct {
	cmd     *exec.Cmd
	in, out *os.File
	id      int
	buffer  []byte
}

func newStdioClient(cmd *exec.Cmd) *stdioClient {
	stdin, in, err := os.Pipe()
	check(err)
	out, stdout, err := os.Pipe()
	check(err)
	_, _ = in.Fd(), out.Fd() // This makes them blocking, which keeps Go's poller out of the figures.
	cmd.Stdin, cmd.Stdout = stdin, stdout
	check(cmd.Start())
	_, _ = stdin.Close(), stdout.Close()
	return &stdioClient{cmd: cmd, in: in, out: out, buffer: make([]byte, 1<<20)}
}

// trips returns the median of count round trips.
func (c *stdioClient) trips(l load, padding string, count int) time.Duration {
	times := make([]time.Duration, count)
	for i := range times {
		c.id++
		request := l.call(c.id, padding)
		start := time.Now()
		must(c.in.Write(request))
		for n := 0; n == 0 || !bytes.HasSuffix(c.buffer[:n], []byte("\n")); {
			n = must(c.out.Read(c.buffer))
		}
		times[i] = time.Since(start)
	}
	if l.refused {
		time.Sleep(50 * time.Millisecond) // Or the writing of rows would be billed to the baseline.
	}
	return median(times)
}

func (c *stdioClient) close() {
	check(c.in.Close())
	check(c.cmd.Wait())
}

func sizeName(bytes int) string {
	return map[int]string{200: "200 B", 64 << 10: "64 KiB", 4 << 20: "4 MiB"}[bytes]
}

func (b *bench) wrap() {
	h := b.newHome()
	wrapped := func() *stdioClient { return newStdioClient(h.tripwire("wrap", "--", b.self, "-stdio-server")) }
	ours, cat := wrapped(), newStdioClient(h.command("sh", "-c", `cat | "$0" -stdio-server | cat`, b.self))
	trips := func(l load) comparison {
		padding, count := sourceText(l.request-140), max(5, min(300, 8<<20/max(l.request, l.reply)))
		return compare(21,
			func() time.Duration { return ours.trips(l, padding, count) },
			func() time.Duration { return cat.trips(l, padding, count) },
		)
	}
	for _, size := range []int{200, 64 << 10, 4 << 20} {
		what := "`wrap`, " + sizeName(size)
		trips(load{request: 200, reply: size}).atMost(what+" reply", 1.1)
		if size > 200 {
			trips(load{request: size, reply: 200}).atMost(what+" request", 1.1)
		}
		trips(load{request: 200, reply: size, refused: true}).atMost(what+" refusal", 1.5)
	}
	long := trips(load{request: 4 << 20, reply: 200, command: true})
	row("`wrap`, 4 MiB command", short(long.ours), short(long.baseline), fmt.Sprintf("%.2fx", long.ratio), "≤ 50 ms", long.ours <= 50*time.Millisecond)
	ours.close()
	cat.close()

	memory := func(what string, l load, count int) {
		c := wrapped()
		c.trips(l, sourceText(l.request-140), count)
		memoryAtMost("`wrap`, memory "+what, highWater(c.cmd.Process.Pid), 24)
		c.close()
	}
	memory("with 256 MiB each way", load{request: scaled(256 << 20), reply: scaled(256 << 20)}, 1)
	memory("after 200,000 calls", load{request: 200, reply: 200}, scaled(200_000))
	memory("after 200,000 refusals", load{request: 200, reply: 200, refused: true}, scaled(200_000))
}
