package hosttest

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/early"
	"github.com/agent-tripwire/tripwire/hook/install"
)

// Package early knows the event before a call by its name alone, and skips all work on it but the drill.
func onlyBeforeCallEndsEarly(m *Machine) {
	before := gjson.Get("{"+fmt.Sprintf(m.BeforeCall, m.Shell)+"}", "hook_event_name").Str
	if !early.IsBeforeCall(before) {
		m.T.Errorf("%q is not known as an event before a call", before)
	}
	call := install.Call{Program: install.Program{Path: "tripwire", Home: m.Settings.Home}, Args: []string{"hook", m.Host.Name}}
	for _, file := range m.Host.Wire(install.Site{Hook: call}).Files {
		hooks, ok := file.Parts[0].(install.Hooks)
		if !ok {
			continue
		}
		var ours install.Claims
		text, err := hooks.Add("", &ours)
		m.Check(err)
		found, missing, err := hooks.Find(text, &ours)
		if err != nil || len(found) == 0 || len(missing) > 0 {
			m.T.Errorf("%s lacks %q: %v", file.Path, missing, err)
		}
		for _, hook := range found {
			if name := hook.Event.Name; hook.Old || early.IsBeforeCall(name) != (name == before) {
				m.T.Errorf("%s is wired as %+v, and ends early: %t", name, hook, early.IsBeforeCall(name))
			}
		}
	}
}
