package notify

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/nicholas-fedor/shoutrrr/pkg/router"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/discord"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/mattermost"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/telegram"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/ntfy"
	"github.com/nicholas-fedor/shoutrrr/pkg/types"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/settings"
)

// service is a shoutrrr URL.
type service struct {
	url   string
	title bool // Whether to pass the first line as the title.
}

func openService(inbox digest.Inbox, secret settings.Secret) (receiver, error) {
	text, err := secret.Reveal(inbox.Settings.Home)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(text)
	if err != nil {
		return nil, errBadURL
	}
	name, err := serviceName(address.Scheme)
	if err != nil {
		return nil, err
	}
	dialect, special := dialects[name]
	if !special {
		dialect = plain
	}
	s := service{url: text, title: dialect.titled && !hasTitle(address)}
	// Matrix logs in as soon as it is located, so its URL is checked by the send.
	if name != "matrix" {
		if _, err := s.locate(); err != nil {
			return nil, errBadURL
		}
	}
	return messenger{dialect, inbox.Program, s.send}, nil
}

func serviceName(scheme string) (string, error) {
	name, _, _ := strings.Cut(scheme, "+")
	if name == "http" || name == "https" {
		return "", errors.New("for a webhook, put generic+ before the URL: generic+https://…")
	}
	// The logger service would throw every message away.
	known := slices.DeleteFunc(new(router.ServiceRouter).ListServices(), func(name string) bool { return name == "logger" })
	if slices.Sort(known); !slices.Contains(known, name) {
		return "", errors.New("the URL names no known service; " + settings.Suggest(name, known))
	}
	if name == "hangouts" {
		return "googlechat", nil
	}
	return name, nil
}

func hasTitle(address *url.URL) bool {
	for key := range address.Query() {
		if strings.EqualFold(key, "title") || strings.EqualFold(key, "subject") {
			return true
		}
	}
	return false
}

// shareClient gives our deadline and redirect rule to the services that use Go's default client.
var shareClient = sync.OnceFunc(func() { http.DefaultClient = client })

var errLibraryFault = errors.New("the send broke off; check that the service is up, and the URL")

// locate sets a service up, and mends what would lose a message or a connection.
func (s service) locate() (located types.Service, err error) {
	defer survive(&err)
	shareClient()
	if located, err = new(router.ServiceRouter).Locate(s.url); err != nil {
		return nil, err
	}
	switch located := located.(type) {
	case *discord.Service:
		mendDiscord(located)
	case *ntfy.Service:
		// These two would open a connection for each message, and never close it.
		if !located.Config.DisableTLSVerification {
			located.SetHTTPClient(client)
		}
	case *mattermost.Service:
		*located.GetHTTPClient() = *client
	}
	return located, nil
}

// survive keeps one service's panic, such as Zulip's when it is down, from ending
// the others' sends. The panic's value could quote the URL.
func survive(err *error) {
	if recover() != nil {
		*err = errLibraryFault
	}
}

// send stops waiting when ctx ends, since shoutrrr takes no context.
func (s service) send(ctx context.Context, m Message) error {
	result := make(chan error, 1)
	go func() { result <- s.sendAndWait(ctx, m.Text()) }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s service) sendAndWait(ctx context.Context, message string) (err error) {
	defer survive(&err)
	located, err := s.locate()
	if bot, ok := located.(*telegram.Service); ok {
		return sendTelegram(ctx, bot.Config, message)
	}
	if err != nil {
		return causeOf(err)
	}
	params := types.Params{}
	if title, _, _ := strings.Cut(message, "\n"); s.title {
		params.SetTitle(title)
	}
	return causeOf(located.Send(message, &params))
}
