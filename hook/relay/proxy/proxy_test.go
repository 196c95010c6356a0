package proxy

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/relay"
	"github.com/agent-tripwire/tripwire/hook/relay/relaytest"
)

var expand = relaytest.Expand

type proxyRig struct {
	relaytest.Bench
	url    string
	client *http.Client
	stop   func()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func proxyTo(b relaytest.Bench, to string) proxyRig {
	listener := must(Listen("0"))
	ctx, cancel := context.WithCancel(b.T.Context())
	var serving sync.WaitGroup
	serving.Go(func() { _ = Proxy{Options: b.Options, Upstream: must(ParseUpstream(to))}.Serve(ctx, listener) })
	client := &http.Client{Transport: &http.Transport{DisableCompression: true}}
	stop := func() { client.CloseIdleConnections(); cancel(); serving.Wait() }
	b.T.Cleanup(stop)
	return proxyRig{b, "http://" + listener.Addr().String(), client, stop}
}

func proxyFor(b relaytest.Bench, server http.HandlerFunc) proxyRig {
	upstream := httptest.NewServer(server)
	b.T.Cleanup(upstream.Close)
	return proxyTo(b, upstream.URL)
}

func (p proxyRig) send(method, path, body string, header ...string) *http.Response {
	request := must(http.NewRequestWithContext(p.T.Context(), method, p.url+path, strings.NewReader(expand(body))))
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	return must(p.client.Do(request))
}

func (p proxyRig) post(path, body string, header ...string) (status int, reply string) {
	response := p.send(http.MethodPost, path, body, header...)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func TestWhatAnHTTPAnswerMeans(t *testing.T) {
	denied := expand("FAIL(1, Request denied)")
	compress := func(open func(io.Writer) io.WriteCloser) string {
		var body bytes.Buffer
		w := open(&body)
		_, _ = io.WriteString(w, denied)
		_ = w.Close()
		return body.String()
	}
	for name, c := range map[string]struct {
		status       int
		header, body string
		want         []string
	}{
		"JSON":                            {200, "", denied, []string{"a hook_refused"}},
		"events":                          {200, "Content-Type: text/event-stream", ": hi\r\n\r\nid: 1\rdata:\r\rdata: " + strings.Replace(denied, ",", ",\r\ndata:", 1) + "\r\n\r\n", []string{"a hook_refused"}},
		"an error with no id":             {200, "", `{"error":{"code":-32602,"message":"Plugin Violation: no"}}`, []string{`a hook_refused "by":"contextforge"`}},
		"an error under a 400":            {400, "", `{"id":1,"error":{"code":-32602,"message":"Unknown tool: a"}}`, []string{"a not_offered"}},
		"plain text under 403":            {403, "", "authorization failed", []string{`a hook_refused "by":"agentgateway"`}},
		"other JSON under 422":            {422, "", `{"detail":"blocked by the content filter"}`, []string{"a hook_refused"}},
		"a scope that is short":           {403, `WWW-Authenticate: Bearer error="insufficient_scope"`, "", []string{`a hook_refused "by":"oauth"`}},
		"a login":                         {401, "", "Access denied", nil},
		"a login, in JSON-RPC":            {401, "", `{"id":1,"error":{"code":1,"message":"Not authorized"}}`, nil},
		"an error that is not JSON-RPC's": {400, "", `{"error":"Bad Request","message":"Blocked by policy"}`, []string{"a hook_refused"}},
		"a host that is refused":          {403, "", "Egress denied by policy: host not allowed", []string{"a hook_refused"}},
		"a gateway's deadline":            {504, "", "<html>", []string{"a timeout"}},
		"a bad Origin":                    {403, "", "Forbidden: invalid Origin header", nil},
		"a crash":                         {500, "", "oops", nil},
		"gzip":                            {200, "Content-Encoding: gzip", compress(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }), []string{"a hook_refused"}},
		"deflate":                         {200, "Content-Encoding: deflate", compress(func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }), []string{"a hook_refused"}},
		"zstd":                            {200, "Content-Encoding: zstd", compress(func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) }), []string{"a hook_refused"}},
		"brotli":                          {200, "Content-Encoding: br", compress(func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) }), []string{"a hook_refused"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, r *http.Request) {
				body := string(must(io.ReadAll(r.Body)))
				if body != expand("CALL(1, a)") || r.URL.RawQuery != "cwd=%2Fx;y" || r.Header.Get("Authorization") != "Bearer SECRET" {
					t.Errorf("the request was altered: %s %v %s", r.URL, r.Header, body)
				}
				if name, value, ok := strings.Cut(c.header, ": "); ok {
					w.Header().Set(name, value)
				}
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			})
			if status, body := p.post("/mcp?cwd=%2Fx;y", "CALL(1, a)", "Authorization", "Bearer SECRET"); status != c.status || body != c.body {
				t.Errorf("the response was altered: %d %q", status, body)
			}
			p.stop()
			p.Expect(c.want...)
		})
	}
}

func TestAnEncodingThatCannotBeRead(t *testing.T) {
	p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "dcz")
		_, _ = io.WriteString(w, r.Header.Get("Accept-Encoding"))
	})
	if _, offered := p.post("/", "CALL(1, a)", "Accept-Encoding", "dcz, zstd, gzip;q=0.5"); offered != "dcz, zstd, gzip;q=0.5" {
		t.Errorf("the server was offered %q", offered)
	}
	if p.stop(); p.Log.Losses()[events.Uninspected] != 1 {
		t.Errorf("it must be counted: %v", p.Log.Losses())
	}
}

func TestAnotherRequestsErrorDoesNotEndTheCall(t *testing.T) {
	p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, expand(`data: {"id":2,"error":{"code":1,"message":"no such resource"}}`+"\n\ndata: FAIL(1, Request denied)\n\n"))
	})
	p.post("/", `[CALL(1, a), {"id":2,"method":"resources/read"}]`)
	p.stop()
	p.Expect("a hook_refused")
}

func TestARedirectLeadsThroughTheProxy(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v2/mcp" {
			_, _ = io.WriteString(w, expand("FAIL(1, Request denied)"))
		} else {
			http.Redirect(w, r, "http://"+r.Host+"/v2/mcp", http.StatusTemporaryRedirect)
		}
	}))
	defer upstream.Close()
	p := proxyTo(relaytest.New(t), upstream.URL+"/mcp")
	p.post("/mcp", "CALL(1, a)")
	p.stop()
	p.Expect("a hook_refused")
}

func TestSessionsThatNumberTheirTasksAlike(t *testing.T) {
	p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(string(must(io.ReadAll(r.Body))), "tools/call") {
			_, _ = io.WriteString(w, `{"id":1,"result":{"task":{"taskId":"1"}}}`)
		} else {
			_, _ = io.WriteString(w, expand("FAIL(2, Request denied)"))
		}
	})
	p.post("/", "CALL(1, innocent)", "Mcp-Session-Id", "a")
	p.post("/", "CALL(1, wipe)", "Mcp-Session-Id", "b")
	p.post("/", "CALL(1, innocent)", "Mcp-Session-Id", "c")
	p.post("/", `{"id":2,"method":"tasks/result","params":{"taskId":"1"}}`, "Mcp-Session-Id", "b")
	p.stop()
	p.Expect("wipe hook_refused")
}

func TestStatelessClientsShareIDsButNoCallOrSession(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, r *http.Request) {
		body := string(must(io.ReadAll(r.Body)))
		both.Done()
		both.Wait()
		_, _ = io.WriteString(w, expand(map[bool]string{true: "FAIL(1, Request denied)", false: "FAIL(1, timed out)"}[strings.Contains(body, "wipe")]))
	})
	var clients sync.WaitGroup
	clients.Go(func() { p.post("/", "CALL(1, wipe)", "User-Agent", "one") })
	clients.Go(func() { p.post("/", "CALL(1, slow)", "User-Agent", "another") })
	clients.Wait()
	p.stop()
	rows := p.Rows()
	if len(rows) != 2 || rows[0].Session == rows[1].Session || (rows[0].Tool == "wipe") != rows[0].How.IsVerdict() || rows[0].How == rows[1].How {
		t.Errorf("%+v", rows)
	}
}

func TestASessionSpansExchanges(t *testing.T) {
	p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		if r.Method == http.MethodGet {
			fmt.Fprintf(w, "data: %[1]s\n\ndata: %[1]s\n\n", expand("FAIL(1, Request denied)"))
		}
	})
	p.post("/", "CALL(1, resumed)", "Mcp-Session-Id", "SECRET")
	p.post("/", "CALL(2, slow)", "Mcp-Session-Id", "SECRET")
	p.post("/", `{"method":"notifications/cancelled","params":{"requestId":2,"reason":"timed out"}}`, "Mcp-Session-Id", "SECRET")
	stream := p.send(http.MethodGet, "/", "", "Mcp-Session-Id", "SECRET", "Last-Event-ID", "1")
	_, _ = io.Copy(io.Discard, stream.Body)
	_ = stream.Body.Close()
	p.stop()
	p.Expect(`slow timeout "session":"`+relay.SessionFor("SECRET"), `resumed hook_refused "session":"`+relay.SessionFor("SECRET"))
}

func TestLegacySSE(t *testing.T) {
	replies := make(chan string)
	p := proxyFor(relaytest.New(t, "wipe"), func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = io.Copy(io.Discard, r.Body)
			replies <- expand("FAIL(1, Request denied)")
			w.WriteHeader(http.StatusAccepted)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, ": hi\nevent: ping\ndata: 17\n\ndata: http://%s/message?id=SECRET\r\nevent: endpoint\r\n\r\n", r.Host)
		for http.NewResponseController(w).Flush() == nil {
			select {
			case reply := <-replies:
				fmt.Fprintf(w, "data: %s\n\n", reply)
			case <-r.Context().Done():
				return
			}
		}
	})
	stream := p.send(http.MethodGet, "/sse", "")
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	expectData := func(want string) {
		t.Helper()
		for lines.Scan() && !strings.HasPrefix(lines.Text(), "data: ") {
			continue
		}
		if lines.Text() != "data: "+want {
			t.Fatalf("got %q, want %q", lines.Text(), want)
		}
	}
	expectData("17")
	expectData("/message?id=SECRET")
	p.post("/message?id=SECRET&cwd=x", "CALL(1, write)")
	expectData(expand("FAIL(1, Request denied)"))
	if status, _ := p.post("/message?id=SECRET", "CALL(2, wipe)"); status != http.StatusAccepted {
		t.Error(status)
	}
	expectData(relaytest.DrillAnswer("2"))
	p.stop()
	p.Expect("write hook_refused", "wipe drill")
}

func TestDrillOverHTTP(t *testing.T) {
	p := proxyFor(relaytest.New(t, "wipe"), func(w http.ResponseWriter, r *http.Request) {
		if body := string(must(io.ReadAll(r.Body))); strings.Contains(body, "wipe") {
			t.Errorf("the server got %s", body)
		}
		_, _ = io.WriteString(w, expand("[OK(3)]"))
	})
	for request, want := range map[string]string{
		"CALL(1, wipe)":                  relaytest.DrillAnswer("1"),
		"[CALL(2, wipe), CALL(3, read)]": "[" + relaytest.DrillAnswer("2") + "," + expand("OK(3)") + "]",
		"[CALL(3, read)]":                expand("[OK(3)]"),
	} {
		if status, got := p.post("/", request); status != http.StatusOK || got != want {
			t.Errorf("%s: got %d %s", request, status, got)
		}
	}
	p.stop()
	p.Expect("wipe drill", "wipe drill")
}

func TestNoWebPageGetsThrough(t *testing.T) {
	p := proxyFor(relaytest.New(t), func(http.ResponseWriter, *http.Request) {})
	for header, want := range map[[2]string]int{
		{"Host", "rebound.example:80"}:             403,
		{"Host", "127.0.0.1.example"}:              403,
		{"Origin", "https://page.example"}:         403,
		{"Origin", "http://localhost.example"}:     403,
		{"Origin", "http://192.0.2.1"}:             403,
		{"Origin", "null"}:                         403,
		{"Host", "localhost:1"}:                    200,
		{"Origin", "http://[::1]:6274"}:            200,
		{"X-Forwarded-Host", "anything.example:1"}: 200,
	} {
		if got, _ := p.post("/", "{}", header[:]...); got != want {
			t.Errorf("%s: got %d, want %d", header, got, want)
		}
	}
}

func TestAUnixSocketAndThenADeadOne(t *testing.T) {
	dir := must(os.MkdirTemp("", "sock")) //nolint:usetesting // A socket's path must be short.
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "s")
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Host) })}
	listener := must(net.Listen("unix", socket))
	go func() { _ = server.Serve(listener) }()

	p := proxyTo(relaytest.New(t), "unix://"+socket)
	if _, host := p.post("/mcp", "{}"); host != "localhost" {
		t.Errorf("Host was %q", host)
	}
	_ = server.Close()
	if status, body := p.post("/mcp?SECRET", "{}"); status != http.StatusBadGateway || !strings.Contains(body, "cannot reach") || strings.Contains(body, "SECRET") {
		t.Errorf("%d %s", status, body)
	}
}

func TestPaths(t *testing.T) {
	for _, c := range [][3]string{
		{"http://s", "/mcp?a=1", "http://s/mcp?a=1"},
		{"http://s/mcp", "/mcp", "http://s/mcp"},
		{"http://s/mcp?key=k", "/?a=1", "http://s/mcp?key=k&a=1"},
		{"http://s/v1/", "/sse", "http://s/v1/sse"},
		{"http://s/mcp", "/.well-known/oauth-protected-resource/mcp", "http://s/.well-known/oauth-protected-resource/mcp"},
	} {
		if got := must(ParseUpstream(c[0])).resolve(must(url.Parse(c[1])), false).String(); got != c[2] {
			t.Errorf("%s to %s: got %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

// FuzzEventReader holds the streaming reader against one that has the whole stream.
func FuzzEventReader(f *testing.F) {
	f.Add("data: a\r\ndata:b\r\n\r\n: c\rid: 1\rdata: {}\n\n", 3)
	f.Fuzz(func(t *testing.T, stream string, size int) {
		var got, want strings.Builder
		reader := eventReader{data: func(data []byte) { got.Write(data) }, end: func() { got.WriteByte(0) }}
		for chunk := range slices.Chunk([]byte(stream+"\n"), max(1, size)) {
			reader.write(chunk)
		}
		for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream + "\n")) {
			if data, ok := strings.CutPrefix(strings.TrimPrefix(line, "\uFEFF"), "data:"); ok {
				want.WriteString(data)
			} else if line == "\n" {
				want.WriteByte(0)
			}
		}
		if got.String() != want.String() {
			t.Fatalf("got %q, want %q", got.String(), want.String())
		}
	})
}

// dial sends raw bytes to the proxy.
func (p proxyRig) dial(request string) (*net.TCPConn, *bufio.Reader) {
	conn := must(net.Dial("tcp", strings.TrimPrefix(p.url, "http://"))).(*net.TCPConn)
	p.T.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	must(io.WriteString(conn, request))
	return conn, bufio.NewReader(conn)
}

func rawPost(body string) string {
	body = expand(body)
	return fmt.Sprintf("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

func TestTheServerDecidesWhatAHalfCloseMeans(t *testing.T) {
	p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, r *http.Request) {
		body := string(must(io.ReadAll(r.Body)))
		<-r.Context().Done() // It has seen the end of its input.
		if strings.Contains(body, "cancelled") {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, expand("FAIL(1, Request denied)"))
	})
	for tool, want := range map[string]string{"answered": expand("FAIL(1, Request denied)"), "cancelled": ""} {
		conn, replies := p.dial(rawPost("CALL(1, " + tool + ")"))
		_ = conn.CloseWrite()
		if got := string(must(io.ReadAll(replies))); !strings.HasSuffix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q", tool, got)
		}
	}
	p.stop()
	p.Expect("answered hook_refused")
}

func TestAnUpgradedConnectionPassesWholeAndIsCounted(t *testing.T) {
	p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = conn.Write(must(io.ReadAll(buffered)))
	})
	conn, replies := p.dial("GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nearly, ")
	for must(replies.ReadString('\n')) != "\r\n" {
		continue // The head.
	}
	must(io.WriteString(conn, "late"))
	_ = conn.CloseWrite()
	if got := string(must(io.ReadAll(replies))); got != "early, late" {
		t.Errorf("got %q", got)
	}
	if p.stop(); p.Log.Losses()[events.Uninspected] != 1 {
		t.Error(p.Log.Losses())
	}
}

func TestAnOfferOfHTTP2IsDeclined(t *testing.T) {
	p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Upgrade")) })
	if status, offer := p.post("/", "{}", "Connection", "Upgrade, HTTP2-Settings", "Upgrade", "h2c", "HTTP2-Settings", ""); status != http.StatusOK || offer != "" {
		t.Errorf("%d %q", status, offer)
	}
}

func TestTrailersPassBothWays(t *testing.T) {
	for _, drilled := range [][]string{nil, {"another"}} {
		p := proxyFor(relaytest.New(t, drilled...), func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Trailer", "Echo")
			_, _ = w.Write(must(io.ReadAll(r.Body)))
			w.Header().Set("Echo", r.Trailer.Get("Sum"))
		})
		_, replies := p.dial("POST / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\nTrailer: Sum\r\n\r\n2\r\n{}\r\n0\r\nSum: 7\r\n\r\n")
		response, err := http.ReadResponse(replies, nil)
		if err != nil {
			t.Fatal(err)
		}
		if body := string(must(io.ReadAll(response.Body))); body != "{}" || response.Trailer.Get("Echo") != "7" {
			t.Errorf("drill %v: %q, %v", drilled, body, response.Trailer)
		}
		_ = response.Body.Close()
	}
}

func TestOnlyTheServerInvitesABody(t *testing.T) {
	p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	_, replies := p.dial("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n")
	if status := must(replies.ReadString('\n')); !strings.Contains(status, "401") {
		t.Errorf("got %q", status)
	}
}

func TestALargeRequestPassesAndIsRecorded(t *testing.T) {
	const request = `{"method":"tools/call","params":{"arguments":{"x":"PADDING"},"name":"large"},"id":1}`
	p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, r *http.Request) {
		if body := string(must(io.ReadAll(r.Body))); body != expand(request) || len(body) <= smallBodyBytes {
			t.Errorf("the server got %d bytes", len(body))
		}
		_, _ = io.WriteString(w, expand("FAIL(1, Request denied)"))
	})
	p.post("/", request)
	p.stop()
	p.Expect("large hook_refused")
}

func TestOneClientOfAStatelessServerIsOneSession(t *testing.T) {
	p := proxyFor(relaytest.New(t), func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, expand("FAIL(1, Request denied)"))
	})
	p.post("/", "CALL(1, first)", "Authorization", "Bearer SECRET")
	p.client.CloseIdleConnections()
	p.post("/", "CALL(1, again)", "Authorization", "Bearer SECRET")
	p.post("/", "CALL(1, otherToken)", "Authorization", "Bearer other")
	p.post("/", `{"id":1,"method":"tools/call","params":{"name":"otherProgram","_meta":{"io.modelcontextprotocol/clientInfo":{"name":"b"}}}}`, "Authorization", "Bearer SECRET")
	p.stop()
	sessions := map[string][]string{}
	for _, row := range p.Rows() {
		sessions[row.Session] = append(sessions[row.Session], row.Tool)
	}
	if len(sessions) != 3 || !slices.Equal(sessions[p.Rows()[0].Session], []string{"first", "again"}) {
		t.Error(sessions)
	}
}
