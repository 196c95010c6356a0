package notify

import (
	"github.com/nicholas-fedor/shoutrrr/pkg/services/incident/opsgenie"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/incident/pagerduty"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/gotify"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/ntfy"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/pushover"
	"github.com/nicholas-fedor/shoutrrr/pkg/types"
)

const (
	gotifyHigh   = 8 // From here up, Android shows it over other apps.
	pushoverHigh = 1 // It sounds during quiet hours.
)

// raisePriority sets a service up for an urgent message. What the URL says is
// for ordinary ones: it stands only where it is louder.
func raisePriority(located types.Service) {
	switch located := located.(type) {
	case *ntfy.Service:
		located.Config.Priority = max(located.Config.Priority, ntfy.PriorityHigh)
		located.Config.Delay = ""
	case *gotify.Service:
		located.Config.Priority = max(located.Config.Priority, gotifyHigh)
	case *pushover.Service:
		located.Config.Priority = pushoverHigh // shoutrrr sends anything higher as normal.
	case *pagerduty.Service:
		// Under a fixed key, it would join an open incident and page nobody.
		located.Config.Severity, located.Config.Action, located.Config.DedupKey = "critical", "trigger", ""
	case *opsgenie.Service:
		located.Config.Priority, located.Config.Alias = "P1", ""
	}
}
