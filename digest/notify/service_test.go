package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/settings"
)

// standIn takes the place of a hosted service: whatever the URL, the connection goes to s.
func standIn(t *testing.T, s *server) {
	secure := httptest.NewTLSServer(s)
	original := http.DefaultTransport
	http.DefaultTransport = &http.Transport{
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", secure.Listener.Addr().String())
		},
	}
	t.Cleanup(func() { http.DefaultTransport = original; secure.Close() })
}

func lines(path string) func(string) string {
	return func(body string) string {
		var all []string
		gjson.Get(body, path).ForEach(func(_, line gjson.Result) bool { all = append(all, line.Str); return true })
		return strings.Join(all, "\n")
	}
}

func TestChatServices(t *testing.T) {
	const uuid = "11111111-4444-4444-8444-cccccccccccc"
	form := func(key string) func(string) string {
		return func(body string) string { values, _ := url.ParseQuery(body); return values.Get(key) }
	}
	for name, service := range map[string]struct {
		url, accepted string
		message       func(body string) string
		limit         int
		ending        string
	}{
		"slack":      {"slack://hook:T00000000-B00000000-" + secret + "0000000000000@webhook", "ok", lines("attachments.#.text"), 4000, "`"},
		"discord":    {"discord://" + secret + "@1234", "", lines("content"), 2000, "\n```"},
		"telegram":   {"telegram://1234:" + secret + "@telegram?chats=1&parsemode=MarkdownV2", `{"ok":true}`, lines("text"), 4096, "</pre>"},
		"googlechat": {"googlechat://chat.invalid/v1/spaces/a/messages?key=k&token=" + secret, "{}", lines("text"), 4096, "\n```"},
		"pushover":   {"pushover://shoutrrr:" + secret + "@user", "{}", form("message"), 1024, ""},
		"zulip":      {"zulip://bot%40a:" + secret + "@zulip.invalid/?stream=a&topic=b", "{}", form("content"), 10000, "\n```"},
		"teams": {
			"teams://" + uuid + "@" + uuid + "/" + strings.Repeat("a", 32) + "/" + uuid + "/" + secret + "?host=a.webhook.office.com",
			"1", lines("sections.#.text"), 28000, "`",
		},
	} {
		t.Run(name, func(t *testing.T) {
			receiver := newServer(t, drop, reply(502, "<html>"+secret), reply(200, service.accepted))
			standIn(t, receiver)
			inbox, to := newInbox(t), settings.Destination{Name: name, URL: settings.Secret(service.url)}
			inbox.Settings.Burst.Count = 1000 // Some services carry an urgent title apart.
			for i := range 200 {
				refuse(t, inbox, fmt.Sprintf("_https://a%d.com/%s", i, strings.Repeat(":x", 25)))
			}
			for range 2 {
				err := deliverOnSchedule(t.Context(), inbox, to)
				if err == nil || strings.Contains(err.Error(), secret) || inbox.Reached(digest.Destination(name)) != 0 {
					t.Fatalf("a failed send gave %v", err)
				}
			}
			mustDeliver(t, inbox, to)
			got := receiver.received()
			message := service.message(got[len(got)-1])
			if len(got) != 3 || len(message) > service.limit || strings.Contains(message, "://") || !strings.Contains(message, " more calls") ||
				!strings.HasPrefix(message, "TRIPWIRE: 200 refused calls on build-3.example.com") || !strings.HasSuffix(message, headOf(t, inbox)+service.ending) {
				t.Errorf("request %d has %d bytes:\n%s", len(got), len(message), message)
			}
		})
	}
}

// hosted has a URL for each service that is sent to over HTTP, and an answer that it takes for success.
var hosted = map[string]struct{ url, accepted string }{
	"bark":       {"bark://:" + secret + "@bark.invalid/?sound=silence", `{"code":200}`},
	"discord":    {"discord://" + secret + "@1234", ""},
	"generic":    {"generic+https://hook.invalid/" + secret + "?template=json", ""},
	"googlechat": {"googlechat://chat.invalid/v1/spaces/a/messages?key=k&token=" + secret, "{}"},
	"gotify":     {"gotify://gotify.invalid/A" + secret + "000?priority=1&title=chores", "{}"},
	"ifttt":      {"ifttt://" + secret + "/?events=alarm", ""},
	"join":       {"join://shoutrrr:" + secret + "@join/?devices=a", `{"success":true}`},
	"lark":       {"lark://open.larksuite.com/" + secret, `{"code":0}`},
	"matrix":     {"matrix://:" + secret + "@matrix.invalid/?rooms=!a:b", "{}"},
	"mattermost": {"mattermost://chat.invalid/" + secret, "ok"},
	"notifiarr":  {"notifiarr://" + secret, "{}"},
	"ntfy":       {"ntfy://ntfy.invalid/" + secret + "?priority=min&delay=1h&title=chores", "{}"},
	"opsgenie":   {"opsgenie://ops.invalid/" + secret + "?priority=P5&alias=chores", "{}"},
	"pagerduty":  {"pagerduty:///0123456789abcdef0123456789abcdef?severity=info&dedup_key=chores", "{}"},
	"pushover":   {"pushover://shoutrrr:" + secret + "@user/?priority=-2", "{}"},
	"rocketchat": {"rocketchat://chat.invalid/a/" + secret, `{"success":true}`},
	"signal":     {"signal://signal.invalid:443/+15550100/+15550101", "{}"},
	"slack":      {"slack://hook:T00000000-B00000000-" + secret + "0000000000000@webhook", "ok"},
	"teams":      {"teams+https://prod-1.westus.logic.azure.com:443/workflows/a/triggers/manual/paths/invoke?sig=" + secret, ""},
	"telegram":   {"telegram://1234:" + secret + "@telegram?chats=1&notification=no", `{"ok":true}`},
	"wecom":      {"wecom://" + secret, `{"errcode":0}`},
	"zulip":      {"zulip://bot%40a:" + secret + "@zulip.invalid/?stream=a&topic=b", "{}"},
}

func TestEveryServiceTakesOnly2xxAndKeepsAPause(t *testing.T) {
	for name, service := range hosted {
		t.Run(name, func(t *testing.T) {
			ok := reply(200, service.accepted)
			receiver := newServer(t, reply(302, service.accepted), reply(304, ""), reply(429, secret, "Retry-After", "600"), ok, ok)
			standIn(t, receiver)
			inbox, to := newInbox(t), settings.Destination{Name: name, URL: settings.Secret(service.url)}
			refuse(t, inbox, "Bash")
			for _, want := range []string{"answered 302", "answered 304", "answered 429", "429 Too Many Requests, and asked for a pause"} {
				if err := deliverOnSchedule(t.Context(), inbox, to); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
					t.Fatalf("got %v, want %q", err, want)
				}
			}
			if got := len(receiver.received()); got != 3 {
				t.Fatalf("it got %d requests", got)
			}
			// An edit of the config ends the pause.
			config, later := inbox.Settings.Home.ConfigPath(), time.Now().Add(time.Second)
			if err := errors.Join(os.WriteFile(config, nil, 0o600), os.Chtimes(config, later, later)); err != nil {
				t.Fatal(err)
			}
			mustDeliver(t, inbox, to)
		})
	}
}

func TestUrgentMessagesAreLoudWhateverTheURLSays(t *testing.T) {
	const title = "urgent: an agent in ＠here[.]com"
	for name, want := range map[string][]string{
		"ntfy":      {"Priority: High", "Title: " + title},
		"gotify":    {`"priority":8`, `"title":"` + title},
		"pushover":  {"priority=1", "title=" + url.QueryEscape(title)},
		"bark":      {`"level":"timeSensitive"`, `"title":"` + title},
		"pagerduty": {`"severity":"critical"`, `"summary":"` + title},
		"opsgenie":  {`"priority":"P1"`, `"message":"` + title},
		"telegram":  {`"disable_notification":false`, title},
		"slack":     {`"text":"` + title},
		"teams":     {`"color":"Attention"`, `"type":"AdaptiveCard"`, `"text":"` + title},
		"generic":   {"Tripwire-Level: urgent", `{"message":"` + title},
	} {
		t.Run(name, func(t *testing.T) {
			var sent strings.Builder
			receiver := newServer(t, func(w http.ResponseWriter, r *http.Request) {
				_ = r.Header.Write(&sent)
				reply(202, hosted[name].accepted)(w, r)
			})
			standIn(t, receiver)
			message := Message{Title: "urgent: an agent in\r\n@here.com", Body: "Look: tripwire show 1", Level: digest.UrgentMessage}
			if err := Announce(t.Context(), newInbox(t), settings.Destination{Name: name, URL: settings.Secret(hosted[name].url)}, message); err != nil {
				t.Fatal(err)
			}
			got := sent.String() + strings.Join(strings.Fields(receiver.received()[0]), " ")
			got = strings.ReplaceAll(got, `": `, `":`)
			for _, text := range want {
				if !strings.Contains(got, text) {
					t.Errorf("no %s in\n%s", text, got)
				}
			}
			if quiet := regexp.MustCompile("chores|silence|Delay").FindString(got); quiet != "" {
				t.Errorf("%s is in\n%s", quiet, got)
			}
		})
	}
}

func TestFailuresThatOnlyTheReplyShows(t *testing.T) {
	for name, test := range map[string]struct {
		answer http.HandlerFunc
		want   string
	}{
		"join":       {reply(200, `{"success":false}`), "did not accept"},
		"rocketchat": {reply(200, `{"success":false}`), "did not accept"},
		"bark":       {reply(200, "<html>"), "did not accept"},
		"ntfy":       {reply(429, `{"code":42908,"http":429}`), "daily limit"},
	} {
		t.Run(name, func(t *testing.T) {
			standIn(t, newServer(t, test.answer))
			err := Announce(t.Context(), newInbox(t), settings.Destination{Name: name, URL: settings.Secret(hosted[name].url)}, Message{Title: "a", Body: "b"})
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestTeamsWorkflowURLsAreSentToAsTheyAre(t *testing.T) {
	const query = "/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=" + secret
	for _, address := range []string{
		"https://prod-1.westus.logic.azure.com:443/workflows/a" + query,
		"https://default1.2.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows/a" + query,
	} {
		for _, written := range []string{"teams+" + address, "teams://?host=" + url.QueryEscape(address)} {
			t.Run("", func(t *testing.T) {
				got := make(chan string, 1)
				standIn(t, newServer(t, func(_ http.ResponseWriter, r *http.Request) { got <- "https://" + r.Host + r.RequestURI }))
				if err := Announce(t.Context(), newInbox(t), settings.Destination{Name: "teams", URL: settings.Secret(written)}, Message{}); err != nil {
					t.Fatal(err)
				}
				if sentTo := <-got; sentTo != address {
					t.Errorf("%s was sent to %s", written, sentTo)
				}
			})
		}
	}
}

func TestAStoppedSendClosesItsConnection(t *testing.T) {
	for name, service := range hosted {
		t.Run(name, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			closed := make(chan struct{})
			standIn(t, newServer(t, func(w http.ResponseWriter, r *http.Request) {
				stop()
				<-r.Context().Done()
				close(closed)
				drop(w, r) // A return would answer 200, which the closing client might still read.
			}))
			err := Announce(ctx, newInbox(t), settings.Destination{Name: name, URL: settings.Secret(service.url)}, Message{Title: "a", Body: "b"})
			if !errors.Is(err, errStopped) {
				t.Fatal(err)
			}
			<-closed
		})
	}
}

func TestCertificateChecksFollowTheURL(t *testing.T) {
	secure := httptest.NewUnstartedServer(newServer(t))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	for _, address := range []string{"ntfy://%s/a?disabletlsverification=%s", "gotify://%s/A00000000000000?insecureskipverify=%s"} {
		for _, skip := range []string{"yes", "no"} {
			to := settings.Destination{Name: "own", URL: settings.Secret(fmt.Sprintf(address, secure.Listener.Addr(), skip))}
			if err := Announce(t.Context(), newInbox(t), to, Message{Title: "a"}); (err == nil) != (skip == "yes") {
				t.Errorf("%s with %s: %v", address, skip, err)
			}
		}
	}
}
