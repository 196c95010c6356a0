package notify

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nicholas-fedor/shoutrrr/pkg/router"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/discord"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/matrix"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/mattermost"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/gotify"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/ifttt"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/ntfy"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/pushbullet"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/specialized/generic"
	"github.com/nicholas-fedor/shoutrrr/pkg/types"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/settings"
)

// openURL picks the transport for a URL. shoutrrr sends to most services; those
// with a file of their own here say there why it cannot.
func openURL(home settings.Home, secret settings.Secret) (transport, error) {
	text, err := secret.Reveal(home)
	if err != nil {
		return transport{}, err
	}
	address, err := url.Parse(text)
	if err != nil {
		return transport{}, errBadURL
	}
	name, err := serviceName(address.Scheme)
	if err != nil {
		return transport{}, err
	}
	switch workflow := workflowURL(address); {
	case name == "smtp":
		return openMail(address)
	case name == "telegram":
		return openTelegram(text)
	case name == "bark":
		return openBark(text)
	case name == "teams" && workflow != "":
		return openWorkflow(workflow)
	default:
		return openService(name, text, address)
	}
}

func serviceName(scheme string) (string, error) {
	name, _, _ := strings.Cut(scheme, "+")
	if name == "http" || name == "https" {
		return "", errors.New("for a webhook, put generic+ before the URL: generic+https://…; for a Teams workflow, teams+")
	}
	// The logger service would throw every message away.
	known := slices.DeleteFunc(new(router.ServiceRouter).ListServices(), func(name string) bool { return name == "logger" })
	slices.Sort(known)
	if !slices.Contains(known, name) {
		return "", errors.New("the URL names no known service; " + settings.Suggest(name, known))
	}
	if name == "hangouts" {
		return "googlechat", nil
	}
	return name, nil
}

// parseURL has shoutrrr read a URL whose service makes no request in doing so.
func parseURL[Service types.Service](text string) (service Service, err error) {
	err = new(interceptor).run(func() error {
		located, err := new(router.ServiceRouter).Locate(text)
		if err == nil {
			service = located.(Service)
		}
		return err
	})
	if err != nil {
		return service, errBadURL
	}
	return service, nil
}

// service is a URL that shoutrrr sends to.
type service struct {
	url      string
	dialect  dialect
	ownTitle bool // The URL gives ordinary messages their title.
}

func openService(name, text string, address *url.URL) (transport, error) {
	s := service{url: text, dialect: dialectOf(name)}
	for key := range address.Query() {
		s.ownTitle = s.ownTitle || strings.EqualFold(key, "title")
	}
	var located types.Service
	var err error
	if name == "matrix" {
		// Locating Matrix logs in.
		config := &matrix.Config{}
		located, err = &matrix.Service{Config: config}, config.SetURL(address)
	} else {
		located, err = parseURL[types.Service](text)
	}
	if err != nil {
		return transport{}, errBadURL
	}
	return transport{dialect: s.dialect, recipients: *recipientsOf(located), send: s.send}, nil
}

// recipientsOf returns the list that a service makes one request for each entry of.
func recipientsOf(located types.Service) *[]string {
	switch located := located.(type) {
	case *matrix.Service:
		return &located.Config.Rooms
	case *pushbullet.Service:
		return &located.Config.Targets
	case *ifttt.Service:
		return &located.Config.Events
	default:
		return new([]string)
	}
}

func (s service) send(ctx context.Context, recipient string, m Message) error {
	text, params := m.Text(), types.Params{}
	switch {
	case m.Level == digest.UrgentMessage && s.dialect.title != noTitle:
		text = m.Body // A lock screen has no room to say the title twice.
		params.SetTitle(m.Title)
	case s.dialect.title == alwaysTitled && !s.ownTitle:
		params.SetTitle(m.Title)
	}
	via := &interceptor{ctx: ctx}
	err := via.run(func() error {
		located, err := new(router.ServiceRouter).Locate(s.url)
		if err != nil {
			return err
		}
		if recipient != "" {
			*recipientsOf(located) = []string{recipient}
		}
		if m.Level == digest.UrgentMessage {
			raisePriority(located)
		}
		adapt(located, via, m.Level)
		return located.Send(text, &params)
	})
	if s.dialect.judge != nil {
		return s.dialect.judge(via.reply, err)
	}
	return err
}

// adapt turns the services that have a transport of their own to the default
// one, and mends what would lose a message.
func adapt(located types.Service, via *interceptor, level digest.Class) {
	switch located := located.(type) {
	case *ntfy.Service:
		located.SetHTTPClient(&http.Client{})
		via.skipVerify = located.Config.DisableTLSVerification
	case *gotify.Service:
		located.GetHTTPClient().Transport = nil
		via.skipVerify = located.Config.InsecureSkipVerify
	case *mattermost.Service:
		located.GetHTTPClient().Transport = nil
	case *discord.Service:
		// Split into lines, the first ten of a message are overwritten with the rest.
		located.Config.SplitLines, located.Config.JSON = false, false
		located.Sleeper = noSleep{}
	case *generic.Service:
		// A new member of the body could make a strict receiver refuse the message.
		via.header = http.Header{"Tripwire-Level": {string(level)}}
	}
}

// noSleep lets Discord's retries, which the interceptor refuses, run out at once.
type noSleep struct{}

func (noSleep) Sleep(time.Duration) {}
