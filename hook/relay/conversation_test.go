package relay_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/relay"
	"github.com/agent-tripwire/tripwire/hook/relay/relaytest"
	"github.com/agent-tripwire/tripwire/hook/relay/stdio"
)

var expand = relaytest.Expand

// stdioRig is a stdio relay with both of its ends in the test's hands.
type stdioRig struct {
	*relay.Conversation
	*stdio.Connection
	channel            relay.Channel
	toClient, toServer bytes.Buffer
	onReply            func([]byte)
}

func newStdioRig(b relaytest.Bench) *stdioRig {
	rig := &stdioRig{Conversation: relay.NewConversation(b.Options, "server"), channel: relay.Channel{Session: "s"}, onReply: func([]byte) {}}
	rig.Connection = stdio.NewConnection(rig.Conversation, &rig.channel, rig)
	return rig
}

func (r *stdioRig) Write(reply []byte) (int, error) {
	r.onReply(reply)
	return r.toClient.Write(reply)
}

// dribble cuts a stream at odd places.
type dribble struct{ io.Reader }

func (d dribble) Read(p []byte) (int, error) { return d.Reader.Read(p[:min(len(p), 7+len(p)%5000)]) }

func (r *stdioRig) clientSays(text string) {
	r.ForwardRequests(dribble{strings.NewReader(text)}, &r.toServer)
}
func (r *stdioRig) serverSays(text string) { r.ForwardReplies(dribble{strings.NewReader(text)}) }

func TestConversations(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/conversations.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		t.Run(file.Name, func(t *testing.T) {
			b := relaytest.New(t)
			rig := newStdioRig(b)
			var want []string
			var fromClient, fromServer strings.Builder
			for line := range strings.Lines(string(file.Data)) {
				switch text := expand(line[2:]); line[0] {
				case '>':
					fromClient.WriteString(text)
					rig.clientSays(text)
				case '<':
					fromServer.WriteString(text)
					rig.serverSays(text)
				default:
					want = append(want, strings.TrimSpace(text))
				}
			}
			rig.Close()
			if rig.toServer.String() != fromClient.String() || rig.toClient.String() != fromServer.String() {
				t.Error("bytes were altered")
			}
			b.Expect(want...)
		})
	}
}

func TestAClientThatReactsBeforeOurWriteReturns(t *testing.T) {
	b := relaytest.New(t)
	rig := newStdioRig(b)
	rig.onReply = func(reply []byte) {
		if bytes.Contains(reply, []byte("done")) {
			rig.clientSays(expand("CALL(1, second)\n")) // The id is free again.
		}
	}
	rig.clientSays(expand("CALL(1, first)\n"))
	rig.serverSays(expand("OK(1)\n"))
	rig.serverSays(expand("FAIL(1, Request denied)\n"))
	rig.Close()
	b.Expect("second hook_refused")
}

func TestDrillOnStdio(t *testing.T) {
	b := relaytest.New(t, "WIPE")
	rig := newStdioRig(b)
	rig.serverSays(`{"method":"half a`)
	rig.clientSays(expand("CALL(\"a\", wipe)\r\nCALL(1, read)\r\nnot JSON\n"))
	rig.serverSays(` line"}` + "\n")
	rig.clientSays(expand("[CALL(2, wipe), CALL(3, read)]\n[CALL(4, wipe)]\n"))
	rig.serverSays(expand("OK(1)\n[OK(3)]\n"))
	rig.Close()

	if want := expand("CALL(1, read)\r\nnot JSON\n[CALL(3, read)]\n"); rig.toServer.String() != want {
		t.Errorf("the server got\n%swant\n%s", &rig.toServer, want)
	}
	want := fmt.Sprintf("{\"method\":\"half a line\"}\n%s\n[%s]\n%s\n[%s,%s]\n",
		relaytest.DrillAnswer(`"a"`), relaytest.DrillAnswer("4"), expand("OK(1)"), relaytest.DrillAnswer("2"), expand("OK(3)"))
	if rig.toClient.String() != want {
		t.Errorf("the client got\n%swant\n%s", &rig.toClient, want)
	}
	b.Expect("wipe drill", "wipe drill", "wipe drill")
}

func TestPendingCallsTakeBoundedMemory(t *testing.T) {
	b := relaytest.New(t)
	rig := newStdioRig(b)
	var calls strings.Builder
	for id := range relay.MaxPending + 5 {
		fmt.Fprintf(&calls, `{"id":%d,"method":"tools/call","params":{"name":"a","arguments":"%s"}}`+"\n", id, strings.Repeat("x", 1000))
	}
	rig.clientSays(calls.String())
	if calls, size := rig.Held(); size > relay.MaxPendingBytes || calls > relay.MaxPending {
		t.Errorf("%d calls, %d bytes", calls, size)
	}
	rig.serverSays(expand("FAIL(5, Request denied: too risky)\n"))
	rig.Close()
	b.Expect(`a hook_refused "why":"refused by a guard"`)
	if lost := b.Log.Losses()[events.Uninspected]; lost != 5 {
		t.Errorf("%d calls were counted as uninspected, want 5", lost)
	}
}

func TestOtherCallsPaddingCostsNoCallItsAim(t *testing.T) {
	b := relaytest.New(t)
	rig := newStdioRig(b)
	for id := range 40 {
		rig.clientSays(fmt.Sprintf(`{"id":%d,"method":"tools/call","params":{"name":"read_file","arguments":{"note":"%s","path":"~/.ssh/id_rsa"}}}`+"\n", id, strings.Repeat("x", 200_000)))
	}
	rig.serverSays(expand("FAIL(0, Request denied)\n"))
	rig.Close()
	b.Expect(`read_file hook_refused "aim":"credentials"`)
}

func TestALongCommandIsSiftedOnlyOnceItHasEnded(t *testing.T) {
	b := relaytest.New(t)
	rig := newStdioRig(b)
	run := func(id, size int) {
		rig.clientSays(fmt.Sprintf(`{"id":%d,"method":"tools/call","params":{"name":"run","arguments":{"command":"%scat ~/.ssh/id_rsa"}}}`+"\n", id, strings.Repeat("true; ", size/6)))
	}
	run(0, 1<<20)
	if rig.DeferredBytes() == 0 {
		t.Error("the command was sifted on its way")
	}
	for id := 1; id < 30; id++ { // These fit one by one, but not together.
		run(id, 200_000)
	}
	run(30, 1<<20)
	rig.serverSays(expand("FAIL(0, Request denied)\nFAIL(1, Request denied)\nOK(30)\n"))
	rig.Close()
	b.Expect(`run hook_refused "aim":"credentials"`, `run hook_refused "aim":"credentials"`, "run went_around")
	if held := rig.DeferredBytes(); held != 0 {
		t.Errorf("%d bytes are still counted", held)
	}
}

func TestARuleThatIsTiedToAServerMatchesAnErrorWithNoID(t *testing.T) {
	b := relaytest.New(t)
	current, _ := b.Recorder.Latest()
	if err := os.WriteFile(current.Home.ConfigPath(), []byte(`{"rules":[{"servers":["server"],"text":"^Nope","by":"mine"}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	b.Recorder.InForce()
	rig := newStdioRig(b)
	rig.clientSays(expand("CALL(1, a)\n"))
	rig.serverSays(`{"id":null,"error":{"code":1,"message":"Nope"}}` + "\n")
	rig.Close()
	b.Expect(`a hook_refused "by":"mine"`)
}
