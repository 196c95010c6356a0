package install

import "slices"

// eventNamed returns the event of that name. If it is not among them, it has only its name.
func eventNamed(events []Event, name string) (event Event, wired bool) {
	if i := slices.IndexFunc(events, func(e Event) bool { return e.Name == name }); i >= 0 {
		return events[i], true
	}
	return Event{Name: name}, false
}

func (e Event) isIn(hooks []Hook) bool {
	return slices.ContainsFunc(hooks, func(hook Hook) bool { return hook.Event.Name == e.Name })
}

// missingFrom returns the events that need a hook and have none.
func missingFrom(hooks []Hook, events []Event) (names []string) {
	for _, event := range events {
		if !event.Optional && !event.isIn(hooks) {
			names = append(names, event.Name)
		}
	}
	return names
}
