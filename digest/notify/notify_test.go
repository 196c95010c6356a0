package notify

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

func TestMarkMovesOnlyOnSuccess(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind func(*server) settings.Destination) {
		receiver := newServer(t, reply(500, "no such token: "+secret), drop, reply(302, "", "Location", "/login"))
		to := kind(receiver)
		inbox := newInbox(t, to)
		refuse(t, inbox, "send_sms")
		for _, want := range []string{"it answered 500", "the connection was dropped", "it redirects elsewhere"} {
			err := deliverOnSchedule(t.Context(), inbox, to)
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
				t.Fatalf("got %v, want %q", err, want)
			}
			if inbox.Reached(digest.Destination(to.Name)) != 0 || !StateOf(inbox.Settings, to).Failing {
				t.Fatalf("after %q the mark has moved, or the failure was not kept", want)
			}
		}
		mustDeliver(t, inbox, to)
		mustDeliver(t, inbox, to)
		got := receiver.received()
		if len(got) != 4 || inbox.Reached(digest.Destination(to.Name)) != 1 || StateOf(inbox.Settings, to).Failing {
			t.Fatalf("want four requests and a moved mark; got %q", got)
		}
		for _, want := range []string{"send_sms", "build-3.example.com", headOf(t, inbox)} {
			if !strings.Contains(got[3], want) {
				t.Errorf("no %q in %s", want, got[3])
			}
		}
	})
}

func headOf(t *testing.T, inbox digest.Inbox) string {
	d, err := inbox.Peek()
	if err != nil {
		t.Fatal(err)
	}
	return d.Head.String()
}

func TestPassesAtOnceSendOnce(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind func(*server) settings.Destination) {
		receiver := newServer(t)
		inbox := newInbox(t, kind(receiver))
		refuse(t, inbox, "Bash")
		var passes sync.WaitGroup
		for range 6 {
			passes.Go(func() {
				if failures := Pass(t.Context(), inbox, digest.Cron, io.Discard); len(failures) > 0 {
					t.Error(failures)
				}
			})
		}
		passes.Wait()
		if got := receiver.received(); len(got) != 1 {
			t.Errorf("got %q", got)
		}
	})
}

func TestEachLossIsToldOnce(t *testing.T) {
	rewrite := func(change func([]byte) []byte) func(*testing.T, digest.Inbox) {
		return func(t *testing.T, inbox digest.Inbox) {
			data, err := os.ReadFile(inbox.Settings.LogPath())
			if err = errors.Join(err, os.WriteFile(inbox.Settings.LogPath(), change(data), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
	}
	losses := map[string]func(*testing.T, digest.Inbox){
		"was edited":           rewrite(func(data []byte) []byte { return bytes.Replace(data, []byte("Bash"), []byte("Grep"), 1) }),
		"removed: the log was": rewrite(func([]byte) []byte { return nil }),
		"could not be written": func(_ *testing.T, inbox digest.Inbox) { inbox.Log().Lose(events.Unwritten, 2) },
		"removed by retention": func(t *testing.T, inbox digest.Inbox) {
			inbox.Settings.Retention = settings.Retention{MaxFileMB: 1, MaxFiles: 2}
			for range 7 {
				refuse(t, inbox, strings.Fields(strings.Repeat(strings.Repeat("x", 80)+" ", 1000))...)
			}
		},
	}
	for warning, lose := range losses {
		t.Run(warning, func(t *testing.T) {
			text, rows := newServer(t), newServer(t)
			inbox := newInbox(t, text.webhook(), rows.otlp())
			refuse(t, inbox, "Bash", "Read")
			lose(t, inbox)
			for range 2 {
				if failures := Pass(t.Context(), inbox, digest.Cron, io.Discard); len(failures) > 0 {
					t.Fatal(failures)
				}
				refuse(t, inbox, "Write")
			}
			for _, receiver := range []*server{text, rows} {
				if all := strings.Join(receiver.received(), "\n"); strings.Count(all, warning) != 1 || !strings.Contains(all, "Write") {
					t.Errorf("want one warning, and the row after it; got %.2000s", all)
				}
			}
		})
	}
}

func TestHangingDestinationDelaysNoOther(t *testing.T) {
	heard := make(chan struct{})
	slow := newServer(t, func(http.ResponseWriter, *http.Request) { <-heard })
	quick := newServer(t, func(http.ResponseWriter, *http.Request) { close(heard) })
	inbox := newInbox(t, slow.webhook(), quick.otlp())
	refuse(t, inbox, "Bash")
	if failures := Pass(t.Context(), inbox, digest.Cron, io.Discard); len(failures) > 0 {
		t.Error(failures)
	}
}

func TestSendHasADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hanging := messenger{transport: transport{send: func(ctx context.Context, _ string, _ Message) error { <-ctx.Done(); return ctx.Err() }}}
		start := time.Now()
		if err := hanging.announce(t.Context(), digest.Inbox{}, Message{}); !errors.Is(err, errTooSlow) || time.Since(start) != sendDeadline {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}

func TestHeartbeatOnlyAfterAHealthyPass(t *testing.T) {
	monitor, receiver := newServer(t), newServer(t, reply(503, ""))
	inbox := newInbox(t, receiver.webhook())
	inbox.Settings.HeartbeatURL = settings.Secret(monitor.URL + "/" + secret)
	pass := func(when string, healthy bool) {
		t.Helper()
		before := len(monitor.received())
		failures := Pass(t.Context(), inbox, digest.Cron, io.Discard)
		if pinged := len(monitor.received()) > before; pinged != healthy || (len(failures) == 0) != healthy {
			t.Errorf("%s: pinged is %v, and the failures are %v", when, pinged, failures)
		}
	}
	pass("with nothing new", true)
	refuse(t, inbox, "Bash")
	pass("with the destination down", false)
	pass("with it up again", true)

	inbox.Settings.Notify[0].URL = "env:TRIPWIRE_TEST_UNSET"
	pass("with its secret gone, though nothing is new", false)
	inbox.Settings.Notify[0] = receiver.webhook()
	pass("with that mended", true)

	inbox.Settings.Notify, inbox.Settings.EventsFile = nil, t.TempDir()
	pass("with a log that cannot be written", false)
}

func TestBadSettingsAreNamedWithoutTheSecret(t *testing.T) {
	for want, to := range map[string]settings.Destination{
		`did you mean "slack"?`:  {URL: "slak://" + secret},
		"names no known service": {URL: "logger://"},
		"put generic+ before":    {URL: "http://127.0.0.1/" + secret},
		"not valid":              {URL: "slack://" + secret},
		"is not valid for":       {URL: "ntfy://[" + secret},
		"starts with https://":   {OTLP: secret + ":4318"},
		"was not found":          {Command: settings.Command{"./send --token " + secret}},
	} {
		to.Name = "broken"
		err := deliverOnSchedule(t.Context(), newInbox(t), to)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
