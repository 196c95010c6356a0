package notify

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/settings"
)

// mailServer offers only AUTH LOGIN, as Microsoft 365 does.
type mailServer struct {
	net.Listener

	mu       sync.Mutex
	refusals map[string]string // The answer to a recipient, if it is not 250.
	boxes    map[string][]string
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func newMailServer(t *testing.T) *mailServer {
	s := &mailServer{Listener: listen(t), refusals: map[string]string{}, boxes: map[string][]string{}}
	go func() {
		for conn, err := s.Accept(); err == nil; conn, err = s.Accept() {
			s.serve(textproto.NewConn(conn))
		}
	}()
	return s
}

func (s *mailServer) serve(conn *textproto.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer conn.Close()
	ask := func(prompt string) string {
		_ = conn.PrintfLine("%s", prompt)
		line, _ := conn.ReadLine()
		return line
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for answer, to := "220 ready", ""; ; {
		command := ask(answer)
		answer = "250 ok"
		switch verb, _, _ := strings.Cut(command, " "); verb {
		case "EHLO":
			answer = "250-hello\r\n250 AUTH LOGIN XOAUTH2"
		case "AUTH":
			answer = "535 not " + secret
			if command == "AUTH LOGIN" && ask("334 "+encode("Username:")) == encode("me") && ask("334 "+encode("Password:")) == encode(secret) {
				answer = "235 welcome"
			}
		case "RCPT":
			to = strings.TrimSuffix(strings.TrimPrefix(command, "RCPT TO:<"), ">")
			if refusal := s.refusals[to]; refusal != "" {
				answer = refusal
			}
		case "DATA":
			_ = conn.PrintfLine("354 go on")
			data, _ := conn.ReadDotBytes()
			s.boxes[to] = append(s.boxes[to], string(data))
		case "QUIT", "":
			return
		}
	}
}

func (s *mailServer) refuse(to, answer string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[to] = answer
}

func (s *mailServer) box(to string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.boxes[to])
}

func mailTo(server net.Listener, password, query string) settings.Destination {
	return settings.Destination{Name: "mail", URL: settings.Secret("smtp://me:" + password + "@" + server.Addr().String() + "/?from=a@a.invalid&" + query)}
}

func TestMail(t *testing.T) {
	server, inbox := newMailServer(t), newInbox(t)
	refuse(t, inbox, "send_sms")
	err := deliverOnSchedule(t.Context(), inbox, mailTo(server, "wrong", "to=b@a.invalid"))
	if err == nil || !strings.Contains(err.Error(), "password (535)") || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v", err)
	}
	mustDeliver(t, inbox, mailTo(server, secret, "to=b+x@a.invalid"))
	if got := server.box("b+x@a.invalid")[0]; !strings.Contains(got, "Subject: TRIPWIRE: 1 refused call on build-3") ||
		!strings.Contains(got, "send_sms") || strings.Contains(got, "Importance") {
		t.Errorf("got %s", got)
	}
}

func TestUrgentMail(t *testing.T) {
	server := newMailServer(t)
	message := Message{Title: "urgent: é\r\nBcc: c", Body: "Look", Level: digest.UrgentMessage}
	if err := Announce(t.Context(), newInbox(t), mailTo(server, secret, "to=b@a.invalid&subject=chores&auth=Login"), message); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"\nSubject: =?utf-8?q?urgent:_=C3=A9_Bcc:_c?=\n", "\nImportance: high\n", "\nX-Priority: 1\n"} {
		if got := server.box("b@a.invalid")[0]; !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestEachRecipientGetsEachMessageOnce(t *testing.T) {
	server, inbox := newMailServer(t), newInbox(t)
	to := mailTo(server, secret, "to=dead@a,full@a,good@a")
	server.refuse("dead@a", "550 no such user")
	server.refuse("full@a", "452 over quota")
	for _, tool := range []string{"send_sms", "place_call"} {
		refuse(t, inbox, tool)
		for range 2 {
			if deliverOnSchedule(t.Context(), inbox, to) == nil {
				t.Error("no failure was reported")
			}
		}
	}
	server.refuse("full@a", "")
	mustDeliver(t, inbox, to)
	for _, address := range []string{"good@a", "full@a"} {
		if box := server.box(address); len(box) != 2 || !strings.Contains(box[0], "send_sms") || strings.Contains(box[1], "send_sms") {
			t.Errorf("%s got %q", address, box)
		}
	}
	want := []string{"dead@a has missed 2 messages: the mail server did not accept the recipient (550)"}
	if got := StateOf(inbox.Settings, to).Missed; !slices.Equal(got, want) {
		t.Errorf("status has %q", got)
	}
	to = mailTo(server, secret, "to=good@a")
	if err := Announce(t.Context(), inbox, to, Message{Title: "a drill"}); err != nil {
		t.Error(err)
	}
	if state := StateOf(inbox.Settings, to); state.Failing || len(state.Missed) > 0 {
		t.Errorf("with the address taken out, status has %+v", state)
	}
}

func TestAStoppedMailClosesItsSocket(t *testing.T) {
	silent, inbox := listen(t), newInbox(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	result := make(chan error, 1)
	go func() { result <- Announce(ctx, inbox, mailTo(silent, secret, "to=b@a.invalid"), Message{}) }()
	conn, err := silent.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	stop()
	_, _ = io.Copy(io.Discard, conn)
	if err := <-result; !errors.Is(err, errStopped) {
		t.Errorf("got %v", err)
	}
}
