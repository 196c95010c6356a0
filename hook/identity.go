package hook

import (
	"strings"
	"time"
	"unicode"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// assumedLength is that of a call whose start is not known.
const assumedLength = 2 * time.Minute

// identity is what tells one call from another, and finds other observers' rows for it.
type identity struct {
	// key is the same whenever one observer sees the call again, and for a random
	// id, whoever sees it. It is zero for a call that cannot be seen again.
	key events.CallKey
	// idKeys are set if the id may repeat. They are the keys of the id alone, within
	// the session and across sessions. If the log knows neither, no row has the id.
	idKeys [2]events.CallKey
	// alias is the one of idKeys that the log should learn, unless it is key itself.
	alias events.CallKey

	global, unseenID bool
	serverTool       string
	started          time.Time
}

// identify takes the names from the row, where they hold no arguments.
func identify(call *Call, row *events.Row) identity {
	id := identity{global: call.GlobalID, unseenID: call.UnseenID, started: call.Started}
	if call.UnseenID {
		id.serverTool = strings.Clone(events.Name(toolName(call.Tool, isDoubtful(row.How))))
	}
	// A request that was written down only with its result says nothing of the start.
	if id.started.IsZero() || call.UnseenID && !id.started.Before(row.Time) {
		id.started = row.Time.Add(-assumedLength)
	}
	if row.Call == "" {
		return id
	}
	scope, otherScope := "session "+row.Session, "global"
	if call.GlobalID {
		scope, otherScope = otherScope, scope
	}
	// A call that got through may have another row too, as when a hook then objects to it.
	if row.How == events.WentAround {
		scope, otherScope = "around "+scope, "around "+otherScope
	}
	id.key = events.KeyOf(scope, row.Call)
	if isRandom(row.Call) {
		return id
	}
	id.idKeys = [2]events.CallKey{id.key, events.KeyOf(otherScope, row.Call)}
	switch {
	case call.Observer == events.ByRelay:
		id.alias, id.key = id.key, 0
	case call.Occurrence != "":
		id.alias, id.key = id.key, events.KeyOf(scope, row.Call+"\x00"+call.Occurrence)
	}
	return id
}

// IDMayRepeat reports whether another call, of any session, could have this one's id.
func (c *Call) IDMayRepeat() bool { return !isRandom(c.StoredID()) }

// isRandom reports whether an id plainly cannot repeat: it is a UUID, or ends in
// a long jumble where a name or a counter would stand. To say no in error costs
// only a little time.
func isRandom(id string) bool {
	const uuidLength, minHex, minJumble = 36, 12, 20
	if uuid := id[max(len(id)-uuidLength, 0):]; len(uuid) == uuidLength && strings.Count(uuid, "-") == 4 && isHex(strings.ReplaceAll(uuid, "-", "")) {
		return true
	}
	end := id[strings.LastIndexFunc(id, func(c rune) bool { return classOf(c) == 0 })+1:]
	if isHex(end) {
		return len(end) >= minHex
	}
	changes := 0
	for i := 1; i < len(end); i++ {
		if classOf(rune(end[i])) != classOf(rune(end[i-1])) {
			changes++
		}
	}
	// A name in camel case changes less often, and has few digits before its counter.
	digitInside := strings.ContainsAny(strings.TrimRight(end, digits), digits)
	return len(end) >= minJumble && (digitInside && changes >= 4 || 2*changes >= len(end))
}

const digits = "0123456789"

// isHex also wants a letter, since a counter may be padded with zeros.
func isHex(text string) bool {
	return strings.Trim(text, digits+"abcdef") == "" && strings.Trim(text, digits) != ""
}

// classOf returns '0' for a digit, 'A' for a capital, 'a' for a small letter, and otherwise 0.
func classOf(c rune) rune {
	switch {
	case unicode.IsDigit(c):
		return '0'
	case unicode.IsUpper(c):
		return 'A'
	case unicode.IsLower(c):
		return 'a'
	default:
		return 0
	}
}
