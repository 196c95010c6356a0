// Package blindspot counts each server's failures that no rule explained, and warns
// when they jump: a guard whose refusals are not recognised looks just like that.
// It stores names, hours and numbers, and no text of any call.
package blindspot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	lockTimeout = 250 * time.Millisecond
	maxServers  = 200
	maxKeys     = 2048
)

// Failure is one call that failed in words that no rule knows.
type Failure struct {
	Server   string
	Time     time.Time
	Observer events.Observer
	Key      events.CallKey // Zero if the call cannot be known again.
}

// counts is the stored state.
type counts struct {
	Servers map[string]*server `json:"servers"`
	// Keys are those of the latest calls that were counted.
	Keys []events.CallKey `json:"keys"`
}

// Count adds failures to those in home, and raises a warning in log for each server whose count jumps.
func Count(home settings.Home, log *events.Log, failures []Failure) error {
	unlock, err := store.Lock(context.Background(), home.Path("unexplained.lock"), lockTimeout)
	if err != nil {
		return err
	}
	defer unlock()
	path, now := home.Path("unexplained.json"), hourOf(time.Now())
	state, _ := store.Load[counts](path) // Counting starts afresh if it is missing or damaged.
	for name, hours := range state.add(failures, now) {
		if jump, ok := state.Servers[name].jumpIn(hours, now); ok {
			err = log.Restate(jump.warning(name))
		}
	}
	if err != nil {
		return err
	}
	return store.SaveCache(path, state)
}

// add returns the hours in which each server has new failures.
func (c *counts) add(failures []Failure, now hour) map[string][]hour {
	maps.DeleteFunc(c.Servers, func(_ string, s *server) bool { return s == nil || s.forget(now-memory) })
	if c.Servers == nil {
		c.Servers = map[string]*server{}
	}
	counted := make(map[events.CallKey]bool, len(c.Keys))
	for _, key := range c.Keys {
		counted[key] = true
	}
	slices.SortFunc(failures, func(a, b Failure) int { return a.Time.Compare(b.Time) })
	changed := map[string][]hour{}
	for _, f := range failures {
		at, s := min(hourOf(f.Time), now), c.Servers[f.Server]
		if counted[f.Key] || at < now-memory || s == nil && len(c.Servers) >= maxServers {
			continue
		}
		if f.Key != 0 {
			counted[f.Key], c.Keys = true, append(c.Keys, f.Key)
		}
		if s == nil {
			s = &server{}
			c.Servers[f.Server] = s
		}
		s.add(f, at)
		changed[f.Server] = slices.Compact(append(changed[f.Server], at))
	}
	c.Keys = c.Keys[max(len(c.Keys)-maxKeys, 0):]
	return changed
}

func (j jump) warning(server string) events.Warning {
	return events.Warning{
		Key: fmt.Sprintf("unexplained %s %d", server, j.From),
		What: fmt.Sprintf("%d calls to the server %s failed since %s in words that no rule knows, far more than usual, so refusals may be going unseen",
			j.count, server, j.From.start().Format("Jan 2 15:04")),
		Fix: "give one of its answers to `tripwire explain`, and add a rule that says whether it is a refusal",
	}
}
