package notify

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// secret is in every test destination's URL, and must be in no error.
const secret = "s3cr3tT0k3n"

func newInbox(t *testing.T, to ...settings.Destination) digest.Inbox {
	s := settings.Home(t.TempDir()).Defaults()
	s.Machine, s.Notify = "build-3.example.com", to
	return digest.Inbox{Settings: s}
}

func refuse(t *testing.T, inbox digest.Inbox, tools ...string) {
	t.Helper()
	entries := make([]events.Entry, len(tools))
	for i, tool := range tools {
		entries[i].Row = events.Row{
			ID: events.ByRecord.ID(0), Time: time.Now(), Machine: inbox.Settings.Machine, Source: "test",
			Session: "s1", Tool: tool, How: events.HookRefused, Why: "blocked by policy",
		}
	}
	if _, err := inbox.Log().Append(entries...); err != nil {
		t.Fatal(err)
	}
}

// server answers its requests with each of answers in turn, and then with 200.
type server struct {
	*httptest.Server

	mu      sync.Mutex
	answers []http.HandlerFunc
	bodies  []string
}

func newServer(t *testing.T, answers ...http.HandlerFunc) *server {
	s := &server{answers: answers}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	answer := reply(http.StatusOK, "{}")
	s.mu.Lock()
	if s.bodies = append(s.bodies, string(body)); len(s.answers) > 0 {
		answer, s.answers = s.answers[0], s.answers[1:]
	}
	s.mu.Unlock()
	answer(w, r)
}

func (s *server) received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

func reply(code int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func drop(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func (s *server) webhook() settings.Destination {
	return settings.Destination{Name: "webhook", URL: settings.Secret("generic+" + s.URL + "/" + secret)}
}

func (s *server) ntfy() settings.Destination {
	return settings.Destination{Name: "ntfy", URL: settings.Secret("ntfy://" + s.Listener.Addr().String() + "/" + secret + "?scheme=http")}
}

func (s *server) otlp() settings.Destination {
	return settings.Destination{Name: "otlp", OTLP: settings.Secret(s.URL + "/" + secret)}
}

// forEachKind runs the contract that every HTTP destination keeps.
func forEachKind(t *testing.T, test func(t *testing.T, kind func(*server) settings.Destination)) {
	for name, kind := range map[string]func(*server) settings.Destination{"webhook": (*server).webhook, "ntfy": (*server).ntfy, "otlp": (*server).otlp} {
		t.Run(name, func(t *testing.T) { test(t, kind) })
	}
}

func deliverOnSchedule(ctx context.Context, inbox digest.Inbox, to settings.Destination) error {
	return Deliver(ctx, inbox, to, digest.NewFeed(digest.Destination(to.Name)), digest.OnSchedule)
}

func mustDeliver(t *testing.T, inbox digest.Inbox, to settings.Destination) {
	t.Helper()
	if err := deliverOnSchedule(t.Context(), inbox, to); err != nil {
		t.Fatal(err)
	}
}
