package notify

import (
	"context"
	"strconv"
	"strings"

	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/telegram"
	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/digest"
)

// openTelegram stands in for shoutrrr's own send, which reports success when
// Telegram cannot be reached, or answers with anything but JSON.
func openTelegram(text string) (transport, error) {
	bot, err := parseURL[*telegram.Service](text)
	if err != nil {
		return transport{}, err
	}
	config := bot.Config
	return transport{dialect: dialectOf("telegram"), recipients: config.Chats, send: func(ctx context.Context, chat string, m Message) error {
		reply, err := postJSON(ctx, "https://api.telegram.org/bot"+config.Token+"/sendMessage", nil, telegramPayload(config, chat, m))
		if err == nil && !gjson.GetBytes(reply, "ok").Bool() {
			return errUnstated
		}
		return err
	}}, nil
}

func telegramPayload(config *telegram.Config, chat string, m Message) telegram.SendMessagePayload {
	id, thread, _ := strings.Cut(chat, ":")
	payload := telegram.SendMessagePayload{ID: id, ParseMode: "HTML", DisablePreview: true}
	if number, err := strconv.Atoi(thread); err == nil {
		payload.MessageThreadID = &number
	}
	heading := escapeTags(m.Title)
	switch {
	case m.Level == digest.UrgentMessage:
		heading = "<b>" + heading + "</b>"
	case config.Title != "":
		heading = "<b>" + escapeTags(config.Title) + "</b>\n" + heading
	}
	payload.Text = heading + "\n" + m.Body
	payload.DisableNotification = !config.Notification && m.Level != digest.UrgentMessage
	return payload
}
