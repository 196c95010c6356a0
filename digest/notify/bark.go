package notify

import (
	"context"
	"net/http"

	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/bark"
	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/digest"
)

type barkPayload struct {
	bark.PushPayload
	Level string `json:"level,omitempty"`
}

// openBark stands in for shoutrrr's own send, which cannot set a level.
func openBark(text string) (transport, error) {
	device, err := parseURL[*bark.Service](text)
	if err != nil {
		return transport{}, err
	}
	c := device.Config
	return transport{dialect: dialectOf("bark"), send: func(ctx context.Context, _ string, m Message) error {
		payload := barkPayload{PushPayload: bark.PushPayload{
			DeviceKey: c.DeviceKey, Title: c.Title, Body: m.Text(),
			Sound: c.Sound, Badge: &c.Badge, Icon: c.Icon, Group: c.Group, URL: c.URL, Category: c.Category, Copy: c.Copy,
		}}
		if m.Level == digest.UrgentMessage {
			// It breaks through a Focus. "critical" would also ring a muted phone.
			payload.Title, payload.Body, payload.Level = m.Title, m.Body, "timeSensitive"
			if payload.Sound == "silence" {
				payload.Sound = ""
			}
		}
		reply, err := postJSON(ctx, c.GetAPIURL("push"), nil, payload)
		if err == nil && gjson.GetBytes(reply, "code").Int() != http.StatusOK {
			return errUnstated
		}
		return err
	}}, nil
}
