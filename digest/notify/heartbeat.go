package notify

import (
	"context"
	"fmt"
	"net/http"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Heartbeat requests heartbeat_url, if one is set. Call it after a pass that
// succeeded. It stays silent, and says why, if a refusal could not get through now.
func Heartbeat(ctx context.Context, inbox digest.Inbox) error {
	s := inbox.Settings
	if s.HeartbeatURL == "" {
		return nil
	}
	if err := inbox.Log().Check(); err != nil {
		return fmt.Errorf("no heartbeat: the log cannot be written: %w", err)
	}
	for _, warning := range inbox.Log().Warnings() {
		if warning.Lasting {
			return fmt.Errorf("no heartbeat: %s", warning)
		}
	}
	for _, to := range s.Notify {
		if state := StateOf(s, to); state.Failing {
			return fmt.Errorf("no heartbeat: destination %s: %s", events.Name(to.Name), state.LastError)
		}
	}
	address, err := webAddress(s.Home, s.HeartbeatURL)
	if err == nil {
		_, err = request(ctx, http.MethodGet, address.String(), nil, nil)
	}
	if err != nil {
		return fmt.Errorf("heartbeat_url: %w", err)
	}
	return nil
}
